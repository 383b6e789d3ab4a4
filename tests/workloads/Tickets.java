package workloads;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** One finalizable class with many callers, which a test compiles as {@code Callers.caller0} and so on. */
public final class Tickets {
    private static final List<Object> kept = new ArrayList<>();
    private static final AtomicInteger unfinalized = new AtomicInteger();

    /** Its field tells a reader of a dump which caller made it. */
    private static final class Ticket {
        final int caller;

        Ticket(int caller) {
            this.caller = caller;
        }

        @Override
        protected void finalize() {
            unfinalized.decrementAndGet();
        }
    }

    static Object issue(int caller) {
        unfinalized.incrementAndGet();
        return new Ticket(caller);
    }

    /** Keeps the tickets of the callers in {@code keeping}, such as "7,64". */
    public static void callAll(int callers, String keeping) throws ReflectiveOperationException {
        for (int caller = 0; caller < callers; caller++) {
            Object ticket = Class.forName("workloads.Callers").getMethod("caller" + caller).invoke(null);
            if (Arrays.asList(keeping.split(",")).contains(Integer.toString(caller))) kept.add(ticket);
        }
    }

    public static void finalizeDropped() throws InterruptedException {
        Heap.collectFully();
        while (unfinalized.get() > kept.size()) Thread.sleep(2);
    }

    public static void dropKept() {
        kept.clear();
        Heap.collectFully();
    }
}
