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

    private static final class Upload {
        final byte[] body = new byte[2000];

        @Override
        protected void finalize() throws InterruptedException {
            Thread.sleep(uploadMillis);
            Heap.sink = body;
        }
    }

    private static volatile int uploadMillis;
    private static volatile Object spare; // room for the reply

    /** Drops uploads until the queue has filled the heap, and goes on trying for so long after. */
    public static void fillHeap(int closingMillis, int lingerSeconds) throws InterruptedException {
        uploadMillis = closingMillis;
        spare = new byte[4 << 20];
        long now = System.currentTimeMillis(), fullAt = 0;
        for (long i = 0; fullAt == 0 || now < fullAt + 1000L * lingerSeconds; i++) {
            try {
                now = System.currentTimeMillis();
                Heap.sink = new Upload();
                if (i % 8 == 0) Thread.sleep(4);
            } catch (OutOfMemoryError full) {
                if (fullAt == 0) fullAt = now;
            }
        }
        spare = null;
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
