package workloads;

/** Keeps the finalizer thread too busy, with no collection but those that garbage brings. */
public final class Finalizers {
    private static final class Connection {
        private final int closingMillis;

        Connection(int closingMillis) {
            this.closingMillis = closingMillis;
        }

        @Override
        protected void finalize() throws InterruptedException {
            if (closingMillis > 0) Thread.sleep(closingMillis);
        }
    }

    private static void dropOpen(int closingMillis) {
        Heap.sink = new Connection(closingMillis);
    }

    private static void dropClosed() {
        Heap.sink = new Connection(0);
    }

    /** Each tenth of a second it drops so many open connections, and five closed ones. */
    public static void start(int open, int closingMillis) {
        Background.repeat(100, () -> {
            for (int i = 0; i < open; i++) dropOpen(closingMillis);
            for (int i = 0; i < 5; i++) dropClosed();
            for (int i = 0; i < 2000; i++) Heap.sink = new byte[Service.payloadBytes()];
        });
    }

    /** Returns while its one finalize() is under way. */
    public static void closeLast() {
        dropOpen(60_000);
        Heap.sink = null;
        Heap.collectYoung(2);
    }
}
