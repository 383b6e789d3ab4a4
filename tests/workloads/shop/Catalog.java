package com.acme.shop;

import java.util.HashMap;
import java.util.Map;

/** A full cache that keeps turning over, and is innocent. */
final class Catalog {
    private static final int PRODUCTS = 20_000;
    private static final Map<Integer, byte[]> PAGES = new HashMap<>();

    static void warmUp() {
        for (int product = 0; product < PRODUCTS; product++) show(product);
    }

    static void show(int product) {
        PAGES.put(Math.floorMod(product, PRODUCTS), new byte[Shop.RANDOM.nextInt(2000)]);
    }
}
