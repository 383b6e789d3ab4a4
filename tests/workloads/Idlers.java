package workloads;

import java.lang.reflect.Method;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Threads that wait, with words on their stacks that once led to their tasks. */
public final class Idlers {
    private static final int TASKS = 100, WARM_UP_CALLS = 5000;
    private static volatile boolean released;
    private static CountDownLatch idle;

    static final class Held {}

    static final class Task {}

    static final class Litter {}

    static final class Late {
        static {
            idle.countDown();
            while (!released) LockSupport.park();
        }

        static void take(Held first, String b, String c, String d, String e, String f, String g, String h, Held last) {
            Heap.sink = new Held[] {first, last};
        }
    }

    /** So many run the same methods that the later ones wait in compiled code. */
    public static void start(int count, String kind) throws Exception {
        for (int i = 0; i < count; i++) {
            idle = new CountDownLatch(1);
            if (kind.equals("virtual")) Locals.startVirtual("idler", Idlers::enter);
            else Locals.start("idler", Idlers::enter);
            idle.await();
        }
    }

    /** Compiled code passes its arguments on the stack, and then waits for the callee's class. */
    public static void startInResolution() throws Exception {
        idle = new CountDownLatch(1);
        Locals.start("resolver", () -> {
            for (int i = 0; i < WARM_UP_CALLS; i++) callLate(false);
            callLate(true);
        });
        idle.await();
    }

    private static void callLate(boolean isTime) {
        Held first = made(), last = made();
        Heap.sink = null;
        if (isTime) Late.take(first, "", "", "", "", "", "", "", last);
    }

    /** Makes garbage where the tasks were before a collection. */
    public static void litter(int megabytes) {
        for (int i = 0; i < megabytes << 16; i++) Heap.sink = new Litter();
        Heap.sink = null;
    }

    private static void enter() {
        try {
            Method serve = Idlers.class.getDeclaredMethod("serve", Held.class);
            serve.invoke(null, new Held());
        } catch (ReflectiveOperationException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    private static Held made() {
        Held held = new Held();
        Heap.sink = held;
        return held;
    }

    static void serve(Held first) {
        for (int served = 0; !released; served++) {
            if (served == TASKS) await(made(), made(), made(), made(), made(), made(), made(), made());
            Task task = new Task();
            Heap.sink = task;
            Thread.yield();
            Heap.sink = task;
        }
        Heap.sink = first;
    }

    /** More arguments than there are registers for. */
    private static void await(Held a, Held b, Held c, Held d, Held e, Held f, Held g, Held h) {
        idle.countDown();
        while (!released) LockSupport.park();
        Heap.sink = new Held[] {a, b, c, d, e, f, g, h};
    }
}
