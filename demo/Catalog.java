package com.acme.shop;

/** The busiest user of connections, and an innocent one. */
final class Catalog {
    static void browse() {
        search();
        for (int i = 0; i < 3; i++) showProduct();
        recommend();
    }

    private static void search() {
        Connection.query("SELECT id FROM products");
    }

    private static void showProduct() {
        Connection.query("SELECT * FROM products");
        Connection.query("SELECT * FROM reviews");
        Connection.query("SELECT quantity FROM stock");
    }

    private static void recommend() {
        Connection.query("SELECT * FROM recommendations");
    }
}
