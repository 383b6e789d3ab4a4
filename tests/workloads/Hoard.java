package workloads;

import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Keeps great numbers of finalizable objects, made by many stacks and threads. */
public final class Hoard {
    private static final List<Item[]> kept = new ArrayList<>();

    private static final int BALLAST_BYTES = 112;

    static final class Item {
        Object ballast;

        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    /** The threads stay alive. Returns the objects made for each second of their CPU time. */
    public static double keep(int objects, int stacks, int threads) throws InterruptedException {
        CountDownLatch done = new CountDownLatch(threads);
        long[] nanos = new long[threads];
        for (int t = 0; t < threads; t++) {
            Item[] items = new Item[objects / threads];
            int index = t, bits = Integer.SIZE - Integer.numberOfLeadingZeros(stacks);
            kept.add(items);
            Thread thread = new Thread(() -> {
                for (int i = 0; i < items.length; i++) items[i] = descend((index * items.length + i) % stacks, bits);
                nanos[index] = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
                done.countDown();
                while (true) LockSupport.park();
            });
            thread.setDaemon(true);
            thread.start();
        }
        done.await();
        return objects * 1e9 / Arrays.stream(nanos).sum();
    }

    /** Each holds a block, which a collector copies along with it. */
    public static void keepAmongBallast(int objects) {
        Item[] items = new Item[objects];
        for (int i = 0; i < objects; i++) {
            items[i] = new Item();
            items[i].ballast = new byte[BALLAST_BYTES];
        }
        kept.add(items);
    }

    /** Of one of so many parts of the objects, whose regions are then worth a mixed pause. */
    public static void releaseBallast(int part, int parts) {
        for (Item[] items : kept) {
            for (int i = items.length / parts * part; i < items.length / parts * (part + 1); i++) items[i].ballast = null;
        }
    }

    private static Item descend(int stack, int bits) {
        if (bits == 0) return new Item();
        if (stack % 2 == 0) return descend(stack / 2, bits - 1);
        return descend(stack / 2, bits - 1);
    }
}
