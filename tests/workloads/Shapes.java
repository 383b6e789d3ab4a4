package workloads;

import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;

/** Handlers for {@link Service} that each need one of the judge's rarer rules. Only `guilty` leaks. */
final class Shapes {
    private static final int SECOND = 1000;
    private static final Map<Integer, Object> entries = new HashMap<>();
    private static final Object[] ring = new Object[40 * SECOND];
    private static final AtomicReferenceArray<Object> slots = new AtomicReferenceArray<>(50 * SECOND);
    private static final Object[] stripes = new Object[4 * SECOND];
    private static Object[] stack = new Object[16];
    private static final Map<Integer, Object> oversized = new LinkedHashMap<Integer, Object>() {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Integer, Object> eldest) {
            return size() > 1_000_000;
        }
    };

    private static byte[] payload(int factor) {
        return new byte[factor * Service.payloadBytes()];
    }

    private static void guilty(Map<Integer, Object> map, int request, int factor) {
        map.put(request, payload(factor));
    }

    /** In a heap that it would take months to fill. */
    static void crawl(int request) {
        if (request % 30 == 0) entries.put(request, payload(1));
    }

    static void spike(int request) {
        guilty(entries, request, 1);
        if (request == 14 * SECOND) entries.put(-1, new byte[60 << 20]);
        if (request == 15 * SECOND + 400) entries.remove(-1);
    }

    static void lateBatch(int request) {
        if (request > 110 * SECOND) entries.put(request, payload(1));
    }

    static void oversizedCache(int request) {
        guilty(oversized, request, 10);
    }

    static void fillingSlots(int request) {
        slots.set(request % slots.length(), payload(1));
    }

    static void oversizedSlots(int request) {
        guilty(slots, request);
    }

    private static void guilty(AtomicReferenceArray<Object> array, int request) {
        array.set(request % array.length(), payload(1));
    }

    /** Each slot gets a map, and each map a new entry now and then. */
    static void growingInSlots(int request) {
        int slot = request % (4 * SECOND);
        if (stripes[slot] == null) stripes[slot] = new HashMap<Integer, Object>();
        @SuppressWarnings("unchecked")
        Map<Integer, Object> stripe = (Map<Integer, Object>) stripes[slot];
        guilty(stripe, request, 1);
    }

    static void growingArray(int request) {
        guilty(request);
    }

    private static void guilty(int request) {
        if (request >= stack.length) stack = Arrays.copyOf(stack, 2 * request);
        stack[request] = payload(1);
    }

    /** Entries expire after a minute, and the map was full before the attach. */
    static void slowLeakAmongSessions(int request) {
        entries.put(request % (60 * SECOND), payload(2));
        if (request % 16 == 0) guilty(entries, -request - 1, 1);
    }

    /** The map is large already, and takes over older objects before it gets new ones. */
    static void lateLine(int request) {
        if (request < ring.length) ring[request] = payload(3);
        if (request < ring.length) entries.put(request, payload(2));
        else if (request < ring.length + 10 * SECOND) entries.put(request - ring.length, takeFromRing(request));
        else guilty(entries, request, 1);
    }

    private static Object takeFromRing(int request) {
        Object taken = ring[request % ring.length];
        ring[request % ring.length] = null;
        return taken;
    }

    static void oneLargeEntry(int request) {
        guilty(entries, request, 1);
        if (request == 15 * SECOND) entries.put(-1, new byte[600_000]);
    }

    static void manyThreads(int request) {
        if (request >= 150) return;
        Thread thread = new Thread(() -> {
            for (Map<Integer, Object> seen = new HashMap<>(); ; LockSupport.parkNanos(100_000_000))
                guilty(seen, seen.size(), 1);
        }, "consumer-" + (char) ('g' + request % 15) + (char) ('g' + request / 15));
        thread.setDaemon(true);
        thread.start();
    }

    static void secondTooth(int request) {
        if (request % (25 * SECOND) == 0) entries.clear();
        entries.put(request, payload(1));
    }

    static void afterWarmUp(int request) {
        guilty(entries, request, request < 8 * SECOND ? 10 : 1);
    }

    static void twoSteps(int request) {
        if (request == 12 * SECOND || request == 27 * SECOND) entries.put(request, new byte[4 << 20]);
    }

    static void besideFullCache(int request) {
        ring[request % ring.length] = new byte[2 * Service.payloadBytes()];
        if (request >= ring.length) guilty(entries, request, 2);
    }

    static void beyondFullCache(int request) {
        ring[request % ring.length] = payload(2);
        if (request % 4 == 0) entries.put(request, null);
    }

    /** One factory serves a small cache and a leak that is spread over many stacks. */
    static void sharedFactory(int request) {
        ring[request % (4 * SECOND)] = descend(0, 7);
        if (request % 2 == 0) guilty(request, Service.random.nextInt());
    }

    private static void guilty(int request, int path) {
        entries.put(request, descend(path, 7));
    }

    private static Object descend(int path, int levels) {
        if (levels == 0) return payload(3);
        if (path % 2 == 0) return descend(path >> 1, levels - 1);
        return descend(path >> 1, levels - 1);
    }
}
