package com.acme.shop;

import java.util.HashMap;
import java.util.Map;

/** Keeps each order until it is confirmed. */
final class Orders {
    private static final Map<Long, byte[]> PENDING = new HashMap<>();

    static void place(long id) {
        PENDING.put(id, new byte[Shop.RANDOM.nextInt(4000)]); // leaks: heap
    }

    static void confirm(long id) {
        PENDING.remove(id);
    }
}
