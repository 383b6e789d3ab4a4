package workloads;

import java.lang.management.ManagementFactory;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;

/** A healthy server that keeps redeploying its plugins, each time in a fresh class loader. */
public final class Plugins {
    private static final int NAMES = 32, IN_SERVICE = 16, OBJECTS = 10, LOADS_PER_COLLECTION = 100;
    private static final Object[] inService = new Object[IN_SERVICE];
    private static final AtomicLong finalized = new AtomicLong();
    private static long created;
    private static int loads;

    /** Makes finalizable objects of its own class, and enough plain memory to be sampled. */
    public static final class Template implements IntFunction<Object> {
        private final byte[][] pages = new byte[4][];

        @Override
        public Object apply(int count) {
            Object[] made = new Object[count];
            for (int i = 0; i < count; i++) {
                Template part = new Template();
                for (int page = 0; page < 4; page++) part.pages[page] = new byte[2048];
                made[i] = part;
            }
            return made;
        }

        @Override
        protected void finalize() {
            onFinalize();
        }
    }

    public static void onFinalize() {
        finalized.incrementAndGet();
    }

    public static void start(int pauseMillis) throws Exception {
        byte[][] code = new byte[NAMES][];
        for (int i = 0; i < NAMES; i++) code[i] = ClassFiles.renamed(Template.class, "Plugin" + i, "Plugin.java");
        Background.repeat(pauseMillis, () -> deploy(code[loads % NAMES]));
    }

    private static void deploy(byte[] code) {
        try {
            inService[loads % IN_SERVICE] = ((IntFunction<?>) ClassFiles.instantiate(code)).apply(OBJECTS);
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
        created += OBJECTS + 1;
        if (++loads % LOADS_PER_COLLECTION == 0) Heap.collectFully();
    }

    /** Stops, has all but the plugins in service finalized and collected, and gives the totals. */
    public static Object finish() throws InterruptedException {
        int live = IN_SERVICE * OBJECTS;
        Background.stop();
        do {
            Heap.collectFully();
            Thread.sleep(20);
        } while (finalized.get() < created - live);
        Heap.collectFully();
        return Json.object("loads", loads, "created", created, "live", live,
                "unloaded", ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount());
    }
}
