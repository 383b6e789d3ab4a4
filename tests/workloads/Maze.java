package workloads;

import java.io.IOException;
import java.util.concurrent.atomic.AtomicInteger;

/** Discards finalizable objects, each under a stack of its own. */
public final class Maze {
    private static final int TURNS = 17;
    private static final AtomicInteger awaitingFinalize = new AtomicInteger();

    private static final class Prize {
        @Override
        protected void finalize() {
            awaitingFinalize.decrementAndGet();
        }
    }

    public static void discard(int paths) {
        awaitingFinalize.addAndGet(paths);
        for (int path = 0; path < paths; path++) walk(path, TURNS);
    }

    /** Its stack is longer than any of the maze's, so it cannot fit a gap that those left in a ring. */
    public static void keepFromFurtherIn(String kind, int count) throws IOException {
        descend(kind, count, 2 * TURNS);
    }

    private static void descend(String kind, int count, int turns) throws IOException {
        if (turns == 0) Handles.keep(kind, count);
        else descend(kind, count, turns - 1);
    }

    public static void finalizeAll() throws InterruptedException {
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
