package workloads;

import java.util.concurrent.atomic.AtomicInteger;

/** Discards finalizable objects under deep stacks that never repeat, which fills a tracer's table of sites. */
public final class Labyrinth {
    private static final int TURNS = 120;
    private static final AtomicInteger awaitingFinalize = new AtomicInteger();
    private static int nextPath;

    private static final class Prize {
        @Override
        protected void finalize() {
            awaitingFinalize.decrementAndGet();
        }
    }

    public static void explore(int paths) throws InterruptedException {
        awaitingFinalize.addAndGet(paths);
        for (int i = 0; i < paths; i++) walk(nextPath++, TURNS);
        Heap.collectFully();
        while (awaitingFinalize.get() > 0) Thread.sleep(2);
        Heap.collectFully();
    }

    private static Object walk(int path, int turns) {
        if (turns == 0) return new Prize();
        if (path % 2 == 0) return walk(path / 2, turns - 1);
        return walk(path / 2, turns - 1);
    }
}
