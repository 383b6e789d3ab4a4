package com.acme.shop;

import java.util.HashMap;
import java.util.Map;
import java.util.zip.Deflater;

/** Compresses each subscriber's feed. A Deflater is small in the heap and large outside it. */
final class Feeds {
    private static final Map<Long, Deflater> STREAMS = new HashMap<>();

    static void subscribe(long id) {
        STREAMS.put(id, new Deflater()); // leaks: native
    }

    static void unsubscribe(long id) {
        STREAMS.remove(id).end();
    }
}
