package workloads;

import java.util.concurrent.Semaphore;

/** An object whose finalize() lasts until the test lets it go. */
public final class Held {
    private static final Semaphore entered = new Semaphore(0), released = new Semaphore(0);

    public static void enter() throws InterruptedException {
        new Held();
        Heap.collectFully();
        entered.acquire();
    }

    public static void release() {
        released.release();
    }

    @Override
    protected void finalize() throws InterruptedException {
        entered.release();
        released.acquire();
    }
}
