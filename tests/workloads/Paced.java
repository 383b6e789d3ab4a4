package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Allocates blocks of about a kilobyte at a steady pace, as a service does, and keeps a few of them. */
public final class Paced {
    private static final int BLOCKS_PER_STEP = 1000, STEP_MILLIS = 10, KEPT_ONE_IN = 30, BLOCK_BYTES = 1008;
    /** G1 puts nothing of this size in a buffer. */
    private static final int LARGE_BYTES = 2 << 20, MILLIS_PER_LARGE = 300;
    private static final List<byte[]> leaked = new ArrayList<>(1 << 18), large = new ArrayList<>();
    private static final Random random = new Random(1);
    private static volatile long made;

    public static void start() {
        Background.repeat(STEP_MILLIS, Paced::step);
    }

    public static long made() {
        return made;
    }

    public static void keepLarge(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            large.add(new byte[LARGE_BYTES]);
            Thread.sleep(MILLIS_PER_LARGE);
        }
    }

    private static void step() {
        for (int i = 0; i < BLOCKS_PER_STEP; i++) {
            if (random.nextInt(KEPT_ONE_IN) == 0) leak();
            else Heap.sink = new byte[BLOCK_BYTES];
        }
        made += BLOCKS_PER_STEP;
    }

    private static void leak() {
        leaked.add(new byte[BLOCK_BYTES]);
    }
}
