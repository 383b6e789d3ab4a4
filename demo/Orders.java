package com.acme.shop;

/** Holds the bug. */
final class Orders {
    static void place() {
        Connection.query("SELECT * FROM customers");
        Connection.query("SELECT * FROM carts");
        Connection.query("SELECT * FROM coupons");
        try (Connection connection = Connection.open()) {
            connection.execute("BEGIN");
            connection.execute("INSERT INTO orders");
            connection.execute("COMMIT");
        }
        Connection.query("INSERT INTO outbox");
    }

    static void refund() {
        Connection connection = Connection.open(); // never committed or closed, so its finalize() waits forever
        connection.execute("BEGIN");
        connection.execute("INSERT INTO refunds");
    }
}
