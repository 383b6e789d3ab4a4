package workloads;

import java.util.ArrayList;
import java.util.List;

/** Work that goes on between commands, until {@link #stop}. */
public final class Background {
    private static final List<Thread> threads = new ArrayList<>();
    private static volatile boolean stopping;

    public static void collectYoung(int pauseMillis) {
        repeat(pauseMillis, () -> Heap.collectYoung(1));
    }

    public static void collectFully(int pauseMillis) {
        repeat(pauseMillis, Heap::collectFully);
    }

    public static void keep(int site, int count, int pauseMillis) {
        repeat(pauseMillis, () -> Resources.keep(site, count));
    }

    public static void discard(int site, int count, int pauseMillis) {
        repeat(pauseMillis, () -> Resources.discard(site, count));
    }

    public static void stop() throws InterruptedException {
        stopping = true;
        for (Thread thread : threads) thread.join();
        threads.clear();
        stopping = false;
    }

    static void repeat(int pauseMillis, Runnable step) {
        Thread thread = new Thread(() -> {
            try {
                while (!stopping) {
                    step.run();
                    Thread.sleep(pauseMillis);
                }
            } catch (InterruptedException unexpected) {
                throw new AssertionError(unexpected);
            }
        });
        threads.add(thread);
        thread.start();
    }
}
