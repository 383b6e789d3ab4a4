package com.acme.shop;

import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A service whose heap fills with connections. Many lines open them: which one is to blame? */
public final class Shop {
    private static final int ORDERS_PER_REFUND = 1500; // about three seconds
    private static volatile byte[] response;

    public static void main(String[] args) throws IOException {
        Thread worker = new Thread(Shop::serve, "http-worker-1");
        worker.setDaemon(true);
        worker.start();
        System.out.println("The shop is open.");
        System.in.read();
    }

    private static void serve() {
        for (int order = 1; ; order++) {
            Catalog.browse();
            Orders.place();
            if (order % ORDERS_PER_REFUND == 0) Orders.refund();
            response = new byte[200_000];
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
        }
    }
}
