package workloads;

import java.lang.reflect.Method;
import java.util.concurrent.atomic.AtomicInteger;

/** Creates {@link Stacks.Witness}es on virtual threads that have just resumed. Reflection keeps it Java 8 source. */
public final class VirtualThreads {
    private static final AtomicInteger switches = new AtomicInteger();
    private static volatile Thread lastToRun;

    /** Returns how often another thread ran while one was parked: with one carrier, each time proves an unmount. */
    public static int create(int threadCount, int perThread) throws ReflectiveOperationException, InterruptedException {
        Class<?> builder = Class.forName("java.lang.Thread$Builder");
        Method name = builder.getMethod("name", String.class), start = builder.getMethod("start", Runnable.class);
        Thread[] threads = new Thread[threadCount];
        for (int t = 0; t < threadCount; t++) {
            int depth = 5 + t % 20;
            Runnable task = () -> {
                for (int i = 0; i < perThread; i++) descend(depth);
            };
            Object named = name.invoke(Thread.class.getMethod("ofVirtual").invoke(null), "virtual-" + t);
            threads[t] = (Thread) start.invoke(named, task);
        }
        for (Thread thread : threads) thread.join();
        return switches.get();
    }

    private static void descend(int depth) {
        if (depth > 0) {
            descend(depth - 1);
            return;
        }
        park();
        Heap.sink = new Stacks.Witness();
    }

    private static void park() {
        lastToRun = Thread.currentThread();
        try {
            Thread.sleep(10);
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
        if (lastToRun != Thread.currentThread()) switches.incrementAndGet();
    }
}
