package workloads;

import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** An object whose finalize() never returns. */
public final class Blocker {
    private static final Object LOCK = new Object();
    private static final CountDownLatch entered = new CountDownLatch(1);
    private static volatile Thread finalizerThread;
    private static volatile long spins;
    private static Object madeAt;

    private enum Way {
        SLEEP(Thread.State.TIMED_WAITING), MONITOR(Thread.State.BLOCKED), SPIN(Thread.State.RUNNABLE);

        final Thread.State state;

        Way(Thread.State state) {
            this.state = state;
        }
    }

    private final Way way;

    private Blocker(Way way) {
        this.way = way;
    }

    /** Blocks the finalizer thread, by young collections only. Returns the frame that made the blocker. */
    public static Object block(String wayName) throws InterruptedException {
        Way way = Way.valueOf(wayName);
        if (way == Way.MONITOR) holdLockForever();
        do {
            make(way); // again, if the last one was promoted before it was found dead
            Heap.collectYoung(1);
        } while (!entered.await(2, TimeUnit.SECONDS));
        while (finalizerThread.getState() != way.state || way == Way.SPIN && spins == 0) Thread.sleep(2);
        return madeAt;
    }

    /** Blocks the thread that System.runFinalization() starts, while the usual one is busy for a moment. */
    public static Object blockSecondary() throws InterruptedException {
        Resources.finalizeSlowly(700);
        Resources.discard(0, 1);
        Heap.collectFully();
        Thread.sleep(200);
        make(Way.SLEEP);
        Heap.collectFully();
        while (Heap.queueLength() == 0) Thread.sleep(2);
        new Thread(System::runFinalization).start();
        entered.await();
        return madeAt;
    }

    private static void make(Way way) {
        madeAt = Stacks.lineOf(new Blocker(way));
    }

    /** The blocked thread's stack, as the JVM tells it. */
    public static Object finalizerStack() {
        return Arrays.asList(finalizerThread.getStackTrace());
    }

    private static void holdLockForever() throws InterruptedException {
        CountDownLatch held = new CountDownLatch(1);
        Thread holder = new Thread(() -> {
            synchronized (LOCK) {
                held.countDown();
                while (true) LockSupport.park();
            }
        });
        holder.start();
        held.await();
    }

    @Override
    protected void finalize() throws InterruptedException {
        finalizerThread = Thread.currentThread();
        entered.countDown();
        if (way == Way.SLEEP) Thread.sleep(Long.MAX_VALUE);
        if (way == Way.MONITOR) waitForLock();
        spin();
    }

    // One line each: which of its lines a thread is at would depend on the moment and on the compiler.
    private static void waitForLock() { synchronized (LOCK) { spins++; } }

    private static void spin() { while (true) spins++; }
}
