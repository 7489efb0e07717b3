"""A private Kafka of one node, and clients of it that are not Penstock's."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from confluent_kafka import OFFSET_BEGINNING, Consumer, ConsumerGroupState, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient
from confluent_kafka.cimpl import NewTopic
from node import Failure, free_port
from rig import PATIENCE_SECONDS, SERVERS, Daemon, Keys, until

USER, PASSWORD = "penstock", "kafka-secret"
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{SERVERS}/kafka-4.4.0/lib/*"]
JAVA += ["-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
SETTINGS = """
node.id=1
process.roles=broker,controller
controller.listener.names=CONTROLLER
inter.broker.listener.name=PLAINTEXT
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=5000
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
log.retention.ms=-1
log.index.size.max.bytes=65536
log.cleaner.dedupe.buffer.size=2097152
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
"""


class Message(NamedTuple):
    value: bytes | None
    key: bytes | None
    partition: int
    headers: dict[str, Any]


class Kafka(Daemon):
    """Anyone may use `address`. With keys, `addresses` has one for each security protocol.

    `SSL` wants a client's certificate, and the two of SASL want `USER` with `PASSWORD`, by PLAIN or SCRAM.
    """

    def __init__(self, home: Path, keys: Keys | None = None) -> None:
        home.mkdir(exist_ok=True)
        protocols = ["PLAINTEXT", *(["SSL", "SASL_PLAINTEXT", "SASL_SSL"] if keys else [])]
        self.addresses = {protocol: f"127.0.0.1:{free_port()}" for protocol in protocols}
        self.address, self.data, controller = self.addresses["PLAINTEXT"], home / "data", f"127.0.0.1:{free_port()}"
        listeners = ",".join(f"{protocol}://{address}" for protocol, address in self.addresses.items())
        lines = [SETTINGS, f"log.dirs={self.data}", f"controller.quorum.voters=1@{controller}"]
        lines += [f"listeners={listeners},CONTROLLER://{controller}", f"advertised.listeners={listeners}"]
        lines += ["listener.security.protocol.map=CONTROLLER:PLAINTEXT," + ",".join(f"{it}:{it}" for it in protocols)]
        settings, users = home / "server.properties", []
        if keys:
            (home / "server.pem").write_text("".join((keys.home / name).read_text() for name in ("server.key", "server.pem")))
            lines += ["ssl.keystore.type=PEM", f"ssl.keystore.location={home}/server.pem", "ssl.client.auth=required"]
            lines += ["ssl.truststore.type=PEM", f"ssl.truststore.location={keys.home}/ca.pem"]
            lines += ["sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512"]
            modules = {"plain": f'plain.PlainLoginModule required user_{USER}="{PASSWORD}"'}
            for bits in (256, 512):
                modules[f"scram-sha-{bits}"] = "scram.ScramLoginModule required"
                users += ["--add-scram", f"SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]"]
            for listener in ("sasl_plaintext", "sasl_ssl"):
                entry = "listener.name.{}.{}.sasl.jaas.config=org.apache.kafka.common.security.{};"
                lines += [entry.format(listener, *module) for module in modules.items()]
        settings.write_text("\n".join(lines) + "\n")
        formatting = [*JAVA, "kafka.tools.StorageTool", "format", "-c", str(settings), "-t", "cGVuc3RvY2sta2Fma2EtMQ", *users]
        subprocess.run(formatting, check=True, capture_output=True)
        super().__init__([*JAVA, "kafka.Kafka", settings], int(self.address.rpartition(":")[2]), home / "kafka.log")

    def __enter__(self) -> Kafka:
        self.start()
        return self

    def settings(self, **more: Any) -> dict[str, Any]:
        """For a client. An underscore in a name is a dot."""
        return {"bootstrap.servers": self.address, "log_level": 0, **{name.replace("_", "."): more[name] for name in more}}

    def create(self, *topics: str, partitions: int = 1, settings: dict[str, str] | None = None) -> None:
        admin = AdminClient(self.settings())
        wanted = [NewTopic(topic, partitions, 1, config=settings or {}) for topic in topics]
        for outcome in admin.create_topics(wanted, request_timeout=PATIENCE_SECONDS).values():
            outcome.result()
        until("the topics", lambda: admin.list_topics(timeout=PATIENCE_SECONDS).topics.keys() >= set(topics))

    def produce(self, topic: str, messages: Iterable[bytes | dict[str, Any]], aborts: bool = False) -> None:
        """Each is a value, or the arguments of `Producer.produce`. It returns when the broker has them all."""
        errors: list[object] = []
        more = {"transactional_id": f"aborts-{topic}"} if aborts else {}
        producer = Producer(self.settings(enable_idempotence=True, partitioner="murmur2_random", **more))
        if aborts:
            producer.init_transactions(PATIENCE_SECONDS)
            producer.begin_transaction()
        for message in messages:
            arguments: dict[str, Any] = message if isinstance(message, dict) else {"value": message}
            producer.produce(topic, on_delivery=lambda error, _: errors.append(error), **arguments)
        if producer.flush(PATIENCE_SECONDS) or any(errors):
            raise Failure(f"the broker did not take the messages for {topic}: {[error for error in errors if error][:1]}")
        if aborts:
            producer.abort_transaction(PATIENCE_SECONDS)

    def read(self, topic: str, isolation: str = "read_committed") -> list[Message]:
        """All that the topic has, in each partition's order."""
        settings = self.settings(group_id="reader", isolation_level=isolation, enable_partition_eof=True, fetch_wait_max_ms=10)
        with closing(Consumer({**settings, "enable.auto.commit": False})) as consumer:
            partitions = consumer.list_topics(topic, PATIENCE_SECONDS).topics[topic].partitions
            consumer.assign([TopicPartition(topic, number, OFFSET_BEGINNING) for number in partitions])
            messages, unfinished = [], set(partitions)
            while unfinished:
                if (got := consumer.poll(PATIENCE_SECONDS)) is None:
                    raise Failure(f"the end of {topic} did not come")
                if not (error := got.error()):
                    messages.append(Message(got.value(), got.key(), got.partition() or 0, dict(got.headers() or [])))
                elif error.code() == KafkaError._PARTITION_EOF:
                    unfinished.discard(got.partition() or 0)
            return messages

    def wait(self, topic: str, count: int) -> list[Message]:
        """At least so many committed messages."""
        until(f"{count} messages in {topic}", lambda: len(self.read(topic)) >= count)
        return self.read(topic)

    def offsets(self, group: str, topic: str, partitions: int = 1) -> list[int]:
        """What the group has committed, which is negative if nothing."""
        with closing(Consumer(self.settings(group_id=group))) as consumer:
            asked = [TopicPartition(topic, number) for number in range(partitions)]
            return [partition.offset for partition in consumer.committed(asked, PATIENCE_SECONDS)]

    def members(self, group: str) -> list[Any]:
        """Those of a group that is not in a rebalance."""
        admin = AdminClient(self.settings())
        found = admin.describe_consumer_groups([group], request_timeout=PATIENCE_SECONDS)[group].result()
        return list(found.members) if found.state == ConsumerGroupState.STABLE else []
