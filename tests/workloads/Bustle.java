package workloads;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;

/** Holders that keep their size while they change in the ways that can hide them from a survey. */
public final class Bustle {
    /** One more makes a HashMap double its table. */
    public static final int ENTRIES = 49_152, PAYLOAD_BYTES = 200;
    private static final Queue<byte[]> queue = new LinkedBlockingQueue<>();
    private static final LinkedList<byte[]> list = new LinkedList<>();
    private static final ThreadLocal<List<byte[]>> perThread = new ThreadLocal<>();
    private static volatile Map<Integer, byte[]> map = new HashMap<>();
    private static volatile long rehashes;

    public static void start() throws Exception {
        boolean withVirtualThread = Locals.HAS_VIRTUAL_THREADS;
        CountDownLatch ready = new CountDownLatch(withVirtualThread ? 2 : 1);
        for (int i = 0; i < ENTRIES; i++) {
            queue.add(new byte[PAYLOAD_BYTES]);
            list.add(new byte[PAYLOAD_BYTES]);
            map.put(i, new byte[PAYLOAD_BYTES]);
        }
        Thread keeper = new Thread(() -> keepInThreadLocal(ready), "keeper");
        keeper.setDaemon(true);
        keeper.start();
        if (withVirtualThread) {
            Method start = Thread.class.getMethod("startVirtualThread", Runnable.class);
            start.invoke(null, (Runnable) () -> keepInLocal(ready));
        }
        ready.await();
        Background.repeat(2, Bustle::turnOver);
        Background.repeat(100, Bustle::rehash);
    }

    public static long rehashes() {
        return rehashes;
    }

    private static List<byte[]> payloads() {
        List<byte[]> payloads = new ArrayList<>();
        for (int i = 0; i < ENTRIES; i++) payloads.add(new byte[PAYLOAD_BYTES]);
        return payloads;
    }

    private static void fillThreadLocal() {
        perThread.set(payloads());
    }

    private static void keepInThreadLocal(CountDownLatch ready) {
        fillThreadLocal();
        ready.countDown();
        while (perThread.get() != null) LockSupport.park();
    }

    private static void keepInLocal(CountDownLatch ready) {
        List<byte[]> local = payloads();
        ready.countDown();
        while (!local.isEmpty()) LockSupport.park();
    }

    /** The queue is all new every two seconds, and the list every ten. */
    private static void turnOver() {
        for (int i = 0; i < 50; i++) {
            queue.add(new byte[PAYLOAD_BYTES]);
            queue.remove();
        }
        for (int i = 0; i < 10; i++) {
            list.addFirst(new byte[PAYLOAD_BYTES]);
            list.removeLast();
        }
    }

    private static void rehash() {
        Map<Integer, byte[]> full = new HashMap<>(ENTRIES * 4 / 3);
        for (int i = 0; i < ENTRIES; i++) full.put(i, map.get(i));
        map = full;
        full.put(-1, new byte[PAYLOAD_BYTES]);
        rehashes++;
    }
}
