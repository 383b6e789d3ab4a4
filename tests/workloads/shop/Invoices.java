package com.acme.shop;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Forgets that a directory's listing must be closed. */
final class Invoices {
    static long count() throws IOException {
        return Files.list(Paths.get(".")).count(); // leaks: files
    }
}
