package workloads;

import java.util.Random;

/** Keeps a concurrent collector short of time and room, while several threads make and drop {@link Resource}s. */
public final class Storm {
    private static final int THREADS = 3, DROP_EVERY = 400, SLOTS = 40_000, LARGE_BYTES = 3 << 20;
    private static final Object[] ageing = new Object[SLOTS];
    private static volatile boolean isExhausting;

    /** Thread n owns the sites 2n and 2n + 1. It keeps objects at the first for a while, and discards at the other. */
    public static void start() {
        for (int thread = 0; thread < THREADS; thread++) {
            int keeping = 2 * thread;
            Random random = new Random(thread);
            Background.repeat(1, () -> {
                if (isExhausting) return;
                Resources.keep(keeping, 10);
                Resources.discard(keeping + 1, 10);
                if (random.nextInt(DROP_EVERY) == 0) Resources.drop(keeping);
                for (int i = 0; i < 400; i++) Heap.sink = new byte[random.nextInt(2000)];
                for (int i = 0; i < 30; i++) ageing[random.nextInt(SLOTS)] = new byte[random.nextInt(2000)];
                if (random.nextInt(200) == 0) Heap.sink = new byte[random.nextInt(LARGE_BYTES)];
            });
        }
    }

    /** Allocates faster than any collector can follow. */
    public static void burst(int megabytes) {
        for (int i = 0; i < megabytes * 16; i++) Heap.sink = new byte[64 << 10];
    }

    /**
     * Asks for more than there is, which makes Shenandoah try a full collection. It retries for as long as
     * each one frees something, so the other threads hold back.
     */
    public static boolean exhaust() {
        isExhausting = true;
        try {
            Heap.sink = new long[(int) (Runtime.getRuntime().maxMemory() * 0.95 / Long.BYTES)];
            return false;
        } catch (OutOfMemoryError expected) {
            return true;
        } finally {
            isExhausting = false;
        }
    }
}
