package com.acme.shop;

import java.util.concurrent.CountDownLatch;

/** A database connection that closes itself if its user forgot to, as old drivers do. */
final class Connection implements AutoCloseable {
    private CountDownLatch transactionEnded = new CountDownLatch(0);

    static Connection open() {
        return new Connection();
    }

    static void query(String sql) {
        try (Connection connection = open()) {
            connection.execute(sql);
        }
    }

    void execute(String sql) {
        if (sql.equals("BEGIN")) transactionEnded = new CountDownLatch(1);
        if (sql.equals("COMMIT")) transactionEnded.countDown();
    }

    /** Lets a running transaction end first. */
    @Override
    public void close() {
        try {
            transactionEnded.await();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
        }
    }

    @Override
    protected void finalize() {
        close();
    }
}
