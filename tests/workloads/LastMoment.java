package workloads;

/** Ends 0.2 s after the collection that blocks its finalizer thread, with 4,999 objects behind the blocker. */
public final class LastMoment {
    @Override
    protected void finalize() throws InterruptedException {
        Thread.sleep(Long.MAX_VALUE);
    }

    public static void main(String[] args) throws InterruptedException {
        for (int i = 0; i < 5000; i++) new LastMoment();
        Thread.sleep(Integer.parseInt(args[0]));
        System.gc();
        Thread.sleep(200);
        Runtime.getRuntime().halt(0);
    }
}
