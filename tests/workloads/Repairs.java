package workloads;

import java.io.Closeable;
import java.io.FileInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Timer;

/** A service before and after a fix. It serves 40 requests a second, and each takes one resource. */
public final class Repairs {
    private static final int REQUESTS_PER_STEP = 4, STEP_MILLIS = 100;
    private static final Deque<Closeable> open = new ArrayDeque<>();

    /** Of every four requests, so many forget to give it back. */
    public static void serve(String kind, int forgetful) {
        Background.repeat(STEP_MILLIS, () -> {
            for (int i = 0; i < REQUESTS_PER_STEP; i++) handle(kind, i < forgetful);
        });
    }

    private static void handle(String kind, boolean forgets) {
        for (int i = 0; i < 10; i++) Heap.sink = new byte[10_000];
        try {
            open.add(acquire(kind));
            if (!forgets) open.removeLast().close();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }

    private static Closeable acquire(String kind) throws IOException {
        if (kind.equals("descriptors")) return new FileInputStream("/dev/null");
        if (kind.equals("threads")) return new Timer()::cancel;
        byte[] session = new byte[30_000];
        return () -> session[0]++;
    }
}
