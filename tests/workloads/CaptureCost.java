package workloads;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;

/** Times the creation of finalizable objects under a stack of 30 frames. */
public final class CaptureCost implements Callable<Double> {
    /** The other frames: Object's and Item's constructors, timeBatch, call and its bridge, and two of the JDK's. */
    private static final int NESTED_CALLS = 23;
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private final int objects;

    static final class Item {
        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    private CaptureCost(int objects) {
        this.objects = objects;
    }

    /** CPU time, which includes a probe's time in the kernel and leaves out the machine's other work. */
    public static double nanosPerObject(int objects) throws Exception {
        Heap.collectFully();
        System.runFinalization();
        FutureTask<Double> task = new FutureTask<>(new CaptureCost(objects));
        new Thread(task).start();
        return task.get();
    }

    @Override
    public Double call() {
        return timeBatch();
    }

    private double timeBatch() {
        long start = THREADS.getCurrentThreadCpuTime();
        for (int i = 0; i < objects; i++) Heap.sink = nestFirst(NESTED_CALLS);
        return (double) (THREADS.getCurrentThreadCpuTime() - start) / objects;
    }

    private static Object nestFirst(int calls) {
        return calls == 1 ? new Item() : nestSecond(calls - 1);
    }

    private static Object nestSecond(int calls) {
        return calls == 1 ? new Item() : nestThird(calls - 1);
    }

    private static Object nestThird(int calls) {
        return calls == 1 ? new Item() : nestFirst(calls - 1);
    }
}
