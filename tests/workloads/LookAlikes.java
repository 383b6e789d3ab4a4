package workloads;

import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.WeakHashMap;

/** Handlers for {@link Service} that hold or churn much memory, and leak none. */
final class LookAlikes {
    private static final List<byte[]> loaded = new ArrayList<>();
    private static final Map<Integer, byte[]> cache = new LinkedHashMap<>(16, 0.75f, true);
    private static final Queue<byte[]> window = new ArrayDeque<>();
    private static final Map<Object, byte[]> attributes = new WeakHashMap<>();
    private static final Object[] owners = new Object[3000];
    private static final Map<Long, SoftReference<byte[]>> thumbnails = new HashMap<>();
    private static final Map<Integer, byte[]> pages = new LinkedHashMap<Integer, byte[]>() {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, byte[]> eldest) {
            return size() > 60_000;
        }
    };
    private static final int BATCH = 6000 + Service.random.nextInt(3000);

    static void warmUp(int request) {
        if (request < 12_000) loaded.add(new byte[Service.payloadBytes()]);
    }

    static void lruCache(int request) {
        lookUp(Service.random.nextInt(40_000), 8000);
    }

    /** It takes longer than a trace to replace its entries, so the tracked ones only ever grow in number. */
    static void cacheFullBeforeAttach(int request) {
        lookUp(request, 40_000);
    }

    private static void lookUp(int key, int capacity) {
        if (cache.get(key) == null) cache.put(key, new byte[Service.payloadBytes()]);
        if (cache.size() > capacity) cache.remove(cache.keySet().iterator().next());
    }

    static void cacheStillFilling(int request) {
        pages.put(request, new byte[Service.payloadBytes()]);
    }

    static void softValues(int request) {
        thumbnails.put((long) request, new SoftReference<>(new byte[Service.payloadBytes()]));
    }

    /** It has 15,000 keys to learn, and meets a new one ever more rarely. */
    static void slowingCache(int request) {
        lookUp(Service.random.nextInt(15_000), Integer.MAX_VALUE);
    }

    /** 10 kB a second. */
    static void trickle(int request) {
        if (request % 100 == 0) loaded.add(new byte[1000]);
    }

    static void passThrough(Map<Integer, byte[]> map, int request) {
        map.put(-1 - request, new byte[3 * Service.payloadBytes()]);
        if (request >= 1000) map.remove(999 - request);
    }

    static void sawtooth(int request) {
        if (request % BATCH == 0) loaded.clear();
        loaded.add(new byte[Service.payloadBytes()]);
    }

    /** A thread's first allocation is always sampled. These few bytes are all that lasts. */
    static void shortLivedThreads(int request) throws InterruptedException {
        if (request % 40 != 0) return;
        Thread thread = new Thread(() -> owners[request / 40 % 500] = new long[2]);
        thread.start();
        thread.join();
    }

    /** Each object lives just long enough to be promoted. */
    static void oldGarbage(int request) {
        window.add(new byte[Service.payloadBytes()]);
        if (window.size() > 4000) window.remove();
    }

    /** The pool grows at each new peak of demand, ever more rarely, and retires a buffer now and then. */
    static void boundedPool(int request) {
        for (int demand = Service.random.nextInt(400); demand > 0; demand--) {
            loaded.add(window.isEmpty() ? new byte[30 * Service.payloadBytes()] : window.remove());
        }
        if (request % 50 == 0 && !loaded.isEmpty()) loaded.remove(0);
        for (byte[] buffer : loaded) window.add(buffer);
        loaded.clear();
    }

    static void weakMap(int request) {
        Object owner = new Object();
        owners[request % owners.length] = owner;
        attributes.put(owner, new byte[Service.payloadBytes()]);
    }
}
