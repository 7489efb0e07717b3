package org.penstock.standin;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.apache.nifi.http.HttpContextMap;

/** It has no limit, and no request expires. */
public class StandardHttpContextMap extends StandIn implements HttpContextMap {
    private final Map<String, AsyncContext> waiting = new ConcurrentHashMap<>();

    public boolean register(String id, HttpServletRequest request, HttpServletResponse response, AsyncContext context) {
        return waiting.putIfAbsent(id, context) == null;
    }

    public HttpServletResponse getResponse(String id) {
        return waiting.containsKey(id) ? (HttpServletResponse) waiting.get(id).getResponse() : null;
    }

    public void complete(String id) {
        waiting.remove(id).complete();
    }

    public long getRequestTimeout(TimeUnit unit) {
        return unit.convert(1, TimeUnit.HOURS);
    }
}
