package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** Keeps known amounts of plain memory at two sites, `first` and `second`, slowly enough for every sample to count. */
public final class Blocks {
    private static final int MEAN_BYTES = 1024, HEADER_BYTES = 16, PER_MEGABYTE = 1024, MILLIS_PER_MEGABYTE = 60;
    private static final List<byte[]> firsts = new ArrayList<>(1 << 16), seconds = new ArrayList<>(1 << 16);
    private static final Random random = new Random(1);

    /** Where both sites get blocks, theirs lie mixed in memory. */
    public static void keep(int firstMegabytes, int secondMegabytes) {
        int megabytes = firstMegabytes + secondMegabytes;
        for (int i = 1; i <= megabytes * PER_MEGABYTE; i++) {
            if (random.nextInt(megabytes) < firstMegabytes) firsts.add(first());
            else seconds.add(second());
            if (i % PER_MEGABYTE == 0) pause();
        }
    }

    public static void keepOnThread(String name, String group, int megabytes) throws InterruptedException {
        run(new Thread(new ThreadGroup(group), () -> keep(megabytes, 0), name));
    }

    /** Each thread allocates one block and nothing else. */
    public static void keepOnShortThreads(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) run(new Thread(() -> firsts.add(first())));
    }

    /** No thread fills a buffer, so nothing but its first object is sampled. */
    public static void keepUnseenOnShortThreads(int threads) throws InterruptedException {
        for (int i = 0; i < threads; i++) {
            run(new Thread(() -> {
                for (int block = 0; block < 20; block++) firsts.add(first());
            }));
        }
    }

    public static void dropFirst() {
        firsts.clear();
    }

    private static byte[] first() {
        return new byte[length()];
    }

    private static byte[] second() {
        return new byte[length()];
    }

    private static int length() {
        return MEAN_BYTES - HEADER_BYTES + 8 * (random.nextInt(65) - 32);
    }

    private static void run(Thread thread) throws InterruptedException {
        thread.start();
        thread.join();
    }

    private static void pause() {
        try {
            Thread.sleep(MILLIS_PER_MEGABYTE);
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
    }
}
