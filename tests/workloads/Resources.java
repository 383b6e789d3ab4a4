package workloads;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;

/** Creates, keeps and drops {@link Resource}s, and knows the fate of each. */
public final class Resources {
    private static final int THREADS = 4, LOCKED = 16;
    private static final Site[] SITES = new Site[Sites.COUNT];
    private static final AtomicLong awaitingFinalize = new AtomicLong();
    private static volatile int finalizeMillis;
    private static volatile Thread finalizerThread;
    private static int stamp;

    static {
        for (int site = 0; site < SITES.length; site++) SITES[site] = new Site(site);
    }

    /** One thread at a time creates objects at a site, so serials are in order of birth. */
    private static final class Site {
        final int number;
        final List<Resource> kept = new ArrayList<>();
        final BitSet finalized = new BitSet();
        volatile int created;

        Site(int number) {
            this.number = number;
        }

        void create(int count, boolean keep) {
            for (int i = 0; i < count; i++) {
                Resource resource = Sites.create(number, created);
                created++;
                if (resource.serial() % 7 == 0) resource.hashCode(); // the hash goes into the mark word
                if (keep) kept.add(resource);
                else awaitingFinalize.incrementAndGet();
            }
        }

        Map<Object, Object> census() {
            BitSet dropped = new BitSet();
            dropped.set(0, created);
            dropped.andNot(finalized);
            List<Integer> serials = new ArrayList<>();
            for (Resource resource : kept) {
                resource.stamp(stamp);
                serials.add(resource.serial());
                dropped.clear(resource.serial());
            }
            return Json.object("created", created, "kept", serials,
                    "dropped", dropped.stream().boxed().collect(Collectors.toList()));
        }
    }

    public static void keep(int site, int count) {
        SITES[site].create(count, true);
    }

    public static void discard(int site, int count) {
        SITES[site].create(count, false);
    }

    public static void drop(int site) {
        awaitingFinalize.addAndGet(SITES[site].kept.size());
        SITES[site].kept.clear();
    }

    /** Creates equally many objects at every site, on several threads. Every fourth site keeps some. */
    public static void createEverywhere(int perSite, int seed) throws InterruptedException {
        Thread[] threads = new Thread[THREADS];
        for (int t = 0; t < THREADS; t++) {
            int first = t * SITES.length / THREADS, end = (t + 1) * SITES.length / THREADS;
            Random random = new Random(seed * THREADS + t);
            threads[t] = new Thread(() -> {
                for (int i = 0; i < perSite; i++) {
                    for (int site = first; site < end; site++) {
                        SITES[site].create(1, site % 4 == 0 && random.nextBoolean());
                    }
                }
            }, "creator-" + t);
            threads[t].start();
        }
        for (Thread thread : threads) thread.join();
    }

    /** Collects ("young" or "full") while the newest objects of a site are locked, some by inflated monitors. */
    public static void collectWhileLocked(int site, String kind) throws InterruptedException {
        List<Resource> kept = SITES[site].kept;
        collectHolding(kept.subList(kept.size() - LOCKED, kept.size()), kind);
    }

    private static void collectHolding(List<Resource> toLock, String kind) throws InterruptedException {
        if (toLock.isEmpty()) {
            if (kind.equals("full")) Heap.collectFully();
            else Heap.collectYoung(1);
            return;
        }
        Resource resource = toLock.get(0);
        synchronized (resource) {
            if (toLock.size() % 4 == 0) resource.wait(1);
            collectHolding(toLock.subList(1, toLock.size()), kind);
        }
    }

    public static void finalizeSlowly(int millis) {
        finalizeMillis = millis;
    }

    static void onFinalize(Resource resource) throws InterruptedException {
        finalizerThread = Thread.currentThread();
        if (finalizeMillis > 0) Thread.sleep(finalizeMillis);
        SITES[resource.site()].finalized.set(resource.serial());
        awaitingFinalize.decrementAndGet();
    }

    /** Collects once, and waits until the finalize() of everything dropped has returned. */
    public static void finalizeDropped() throws InterruptedException {
        Heap.collectFully();
        while (awaitingFinalize.get() > 0 || finalizerThread.getState() != Thread.State.WAITING) Thread.sleep(2);
    }

    /** Collects once, and waits until everything dropped is in the queue. The finalizer thread must be blocked. */
    public static void queueDropped() throws InterruptedException {
        Heap.collectFully();
        while (Heap.queueLength() < awaitingFinalize.get()) Thread.sleep(2);
    }

    public static int created(int site) {
        return SITES[site].created;
    }

    /** Stamps the kept objects, and lists per site the serials of those kept, and dropped but not finalized. */
    public static Object census() {
        stamp++;
        List<Object> sites = new ArrayList<>();
        for (Site site : SITES) sites.add(site.census());
        return Json.object("stamp", stamp, "sites", sites);
    }
}
