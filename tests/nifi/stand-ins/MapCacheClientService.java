package org.penstock.standin;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.nifi.distributed.cache.client.AtomicCacheEntry;
import org.apache.nifi.distributed.cache.client.AtomicDistributedMapCacheClient;
import org.apache.nifi.distributed.cache.client.Deserializer;
import org.apache.nifi.distributed.cache.client.Serializer;

/** A map in memory, which evicts nothing. A value's bytes are its revision. */
public class MapCacheClientService extends StandIn implements AtomicDistributedMapCacheClient<ByteBuffer> {
    private final Map<ByteBuffer, ByteBuffer> entries = new ConcurrentHashMap<>();

    public <K, V> boolean putIfAbsent(K key, V value, Serializer<K> keys, Serializer<V> values) throws IOException {
        return entries.putIfAbsent(bytes(key, keys), bytes(value, values)) == null;
    }

    public <K, V> V getAndPutIfAbsent(K key, V value, Serializer<K> keys, Serializer<V> values, Deserializer<V> reader)
            throws IOException {
        return read(entries.putIfAbsent(bytes(key, keys), bytes(value, values)), reader);
    }

    public <K> boolean containsKey(K key, Serializer<K> keys) throws IOException {
        return entries.containsKey(bytes(key, keys));
    }

    public <K, V> void put(K key, V value, Serializer<K> keys, Serializer<V> values) throws IOException {
        entries.put(bytes(key, keys), bytes(value, values));
    }

    public <K, V> V get(K key, Serializer<K> keys, Deserializer<V> reader) throws IOException {
        return read(entries.get(bytes(key, keys)), reader);
    }

    public <K> boolean remove(K key, Serializer<K> keys) throws IOException {
        return entries.remove(bytes(key, keys)) != null;
    }

    public <K, V> AtomicCacheEntry<K, V, ByteBuffer> fetch(K key, Serializer<K> keys, Deserializer<V> reader)
            throws IOException {
        ByteBuffer value = entries.get(bytes(key, keys));
        return value == null ? null : new AtomicCacheEntry<>(key, read(value, reader), value);
    }

    public <K, V> boolean replace(AtomicCacheEntry<K, V, ByteBuffer> entry, Serializer<K> keys, Serializer<V> values)
            throws IOException {
        ByteBuffer key = bytes(entry.getKey(), keys), value = bytes(entry.getValue(), values);
        return entry.getRevision().map(old -> entries.replace(key, old, value))
                .orElseGet(() -> entries.putIfAbsent(key, value) == null);
    }

    public void close() {}

    private static <T> ByteBuffer bytes(T value, Serializer<T> serializer) throws IOException {
        ByteArrayOutputStream output = new ByteArrayOutputStream();
        serializer.serialize(value, output);
        return ByteBuffer.wrap(output.toByteArray());
    }

    /** NiFi's protocol gives no bytes for a missing value. */
    private static <V> V read(ByteBuffer value, Deserializer<V> reader) throws IOException {
        return reader.deserialize(value == null ? new byte[0] : value.array());
    }
}
