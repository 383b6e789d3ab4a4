package workloads;

import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.List;

/** Makes the collector work. */
public final class Heap {
    private static final int BLOCK_BYTES = 1008; // 1 KB with its header
    private static final List<GarbageCollectorMXBean> COLLECTORS = ManagementFactory.getGarbageCollectorMXBeans();
    private static final List<byte[]> ballast = new ArrayList<>();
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
