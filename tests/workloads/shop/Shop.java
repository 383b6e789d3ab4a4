package com.acme.shop;

import java.io.IOException;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;

/** The service in the manual's examples. Its argument names the one bug that it has, if any. */
public final class Shop {
    static final Random RANDOM = new Random();
    private static final long NANOS_PER_REQUEST = 2_000_000;
    private static volatile byte[] response;

    public static void main(String[] args) throws IOException {
        Catalog.warmUp();
        System.out.println("The shop is open.");
        long start = System.nanoTime();
        for (long request = 1; ; request++) {
            serve(request, args[0]);
            LockSupport.parkNanos(start + request * NANOS_PER_REQUEST - System.nanoTime());
        }
    }

    private static void serve(long request, String bug) throws IOException {
        Catalog.show(RANDOM.nextInt());
        Orders.place(request);
        if (!bug.equals("heap") || request % 2 == 0) Orders.confirm(request);
        if (request % 50 == 0) Feeds.subscribe(request);
        if (request % 50 == 0 && !bug.equals("native")) Feeds.unsubscribe(request);
        if (request % 100 == 0 && bug.equals("files")) Invoices.count();
        response = new byte[RANDOM.nextInt(20_000)];
    }
}
