package org.penstock.standin;

import java.util.*;
import org.apache.nifi.lookup.StringLookupService;

/** Finds each of its properties by name. */
public class SimpleKeyValueLookupService extends StandIn implements StringLookupService {
    @Override public Optional<String> lookup(Map<String, Object> coordinates) {
        String key = coordinates.get("key").toString();
        return Optional.ofNullable(setting(key));
    }

    @Override public Set<String> getRequiredKeys() { return Set.of("key"); }
}
