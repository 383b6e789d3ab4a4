package workloads;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Makes the collector work. */
public final class Heap {
    private static final int BLOCK_BYTES = 1008; // 1 KB with its header
    private static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    private static final List<byte[]> ballast = new ArrayList<>();
    private static Object tangle;
    static volatile Object sink;

    public static void collectFully() {
        System.gc();
    }

    /** Makes garbage until so many collections have run. They are young or mixed ones while the heap has room. */
    public static void collectYoung(int times) {
        long goal = collections() + times;
        while (collections() < goal) {
            for (int i = 0; i < 64; i++) sink = new byte[BLOCK_BYTES];
        }
    }

    public static void retain(int megabytes) {
        for (int i = 0; i < megabytes * 1024; i++) ballast.add(new byte[BLOCK_BYTES]);
    }

    /** Keeps a list in random order, which takes a collector seconds to mark. */
    public static void retainTangle(int millions) {
        Object[][] links = new Object[millions * 1_000_000][1];
        Collections.shuffle(Arrays.asList(links), new Random(1));
        for (int i = 1; i < links.length; i++) links[i - 1][0] = links[i];
        tangle = links[0];
    }

    /** Returns the milliseconds that it took. */
    public static long timeFullCollection() {
        long began = System.nanoTime();
        System.gc();
        return (System.nanoTime() - began) / 1_000_000;
    }

    public static void rest(int millis) throws InterruptedException {
        Thread.sleep(millis);
    }

    public static void release() {
        ballast.clear();
    }

    public static long collections() {
        long count = 0;
        for (GarbageCollectorMXBean collector : COLLECTORS) count += collector.getCollectionCount();
        return count;
    }

    /** The JVM's own count of the objects in its finalizer queue. */
    public static int queueLength() {
        return ManagementFactory.getMemoryMXBean().getObjectPendingFinalizationCount();
    }
}
