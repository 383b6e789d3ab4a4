package workloads;

import java.util.Random;
import java.util.concurrent.TimeUnit;

/** Keeps many finalizable objects for a collector to move, and allocates at a steady rate beside them. */
public final class CycleCost {
    private static final int PADDING_BYTES = 200, MEAN_BLOCK_BYTES = 1024, TICK_MILLIS = 5;
    private static Item[] kept;

    static final class Item {
        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    /** Frees the previous objects. The new ones lie among garbage, so the next cycle has reason to move them. */
    public static void renew(int objects) {
        kept = null;
        Heap.collectFully();
        System.runFinalization();
        Heap.collectFully();
        kept = new Item[objects];
        for (int i = 0; i < objects; i++) {
            kept[i] = new Item();
            Heap.sink = new byte[PADDING_BYTES];
        }
    }

    /** A late tick is not made up for, as that would be a burst. Returns the megabytes a second that it reached. */
    public static double allocateSteadily(int megabytesPerSecond, int seconds) throws InterruptedException {
        Random random = new Random(1);
        int ticks = seconds * 1000 / TICK_MILLIS;
        long blocksPerTick = ((long) megabytesPerSecond << 20) * seconds / ticks / MEAN_BLOCK_BYTES;
        long start = System.nanoTime();
        for (int tick = 0; tick < ticks; tick++) {
            long tickEnd = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(TICK_MILLIS);
            for (int i = 0; i < blocksPerTick; i++) Heap.sink = new byte[random.nextInt(2 * MEAN_BLOCK_BYTES)];
            TimeUnit.NANOSECONDS.sleep(tickEnd - System.nanoTime());
        }
        return 1e9 * megabytesPerSecond * seconds / (System.nanoTime() - start);
    }
}
