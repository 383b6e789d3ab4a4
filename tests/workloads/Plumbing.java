package workloads;

import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Structures whose own links could be taken for entries, or for the way to another's objects. */
public final class Plumbing {
    /** Its Cleaner is on one list with those of all the others. */
    private static final ByteBuffer firstBuffer = ByteBuffer.allocateDirect(8);
    private static final List<ByteBuffer> buffers = new ArrayList<>();
    private static final Map<Integer, byte[]> ranking = new ConcurrentSkipListMap<>();
    private static final ThreadLocal<byte[]> perJob = new ThreadLocal<>();

    public static void fill(int count) throws InterruptedException {
        CountDownLatch ready = new CountDownLatch(20);
        for (int i = 0; i < count; i++) {
            buffers.add(ByteBuffer.allocateDirect(8));
            ranking.put(i, new byte[500]);
        }
        for (int i = 0; i < 20; i++) {
            Thread job = new Thread(() -> {
                perJob.set(new byte[count * 50]);
                ready.countDown();
                while (true) LockSupport.park();
            }, "job-" + UUID.randomUUID());
            job.setDaemon(true);
            job.start();
        }
        ready.await();
    }
}
