package workloads;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;

/** Creates finalizable objects under stacks of many shapes, and counts them by the stack that Throwable gives. */
public final class Stacks {
    private static final StackTraceElement CLONE = new StackTraceElement("java.lang.Object", "clone", "Object.java", -2);
    private static final Map<List<StackTraceElement>, Integer> counts = new HashMap<>();
    private static final MethodHandle HANDLE;
    private static final Method REFLECTED;
    private static Step step = new Step();

    static {
        try {
            HANDLE = MethodHandles.lookup().findStatic(Stacks.class, "inner", MethodType.methodType(Witness.class));
            REFLECTED = Stacks.class.getDeclaredMethod("inner");
        } catch (ReflectiveOperationException impossible) {
            throw new AssertionError(impossible);
        }
    }

    /** Each Throwable shares a line with the call that registers the object, so their stacks are equal. */
    static class Witness implements Cloneable {
        Witness() { count(new Throwable()); }

        Object copy() throws CloneNotSupportedException { count(new Throwable(), CLONE); return clone(); }

        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    static final class ChainedWitness extends Witness {
        ChainedWitness() {
            this(0);
        }

        ChainedWitness(int unused) {
            super();
        }
    }

    static final class Initialised {
        static final Witness WITNESS = new Witness();
    }

    static class Step {
        void take() { }
    }

    /** Loading it breaks the compiler's assumption that Step has no subclass. */
    static final class LateStep extends Step {
        @Override
        void take() { }
    }

    private static synchronized void count(Throwable here, StackTraceElement... onTop) {
        List<StackTraceElement> stack = new ArrayList<>(Arrays.asList(onTop));
        stack.addAll(Arrays.asList(here.getStackTrace()));
        counts.merge(stack, 1, Integer::sum);
    }

    /** The caller's frame, for a line such as {@code lineOf(new Thing())}. */
    static StackTraceElement lineOf(Object created) {
        return new Throwable().getStackTrace()[1];
    }

    /** Enough rounds take every shape through the interpreter, C1 and C2. */
    public static void createInEveryShape(int rounds) throws Throwable {
        Heap.sink = Initialised.WITNESS;
        for (int round = 0; round < rounds; round++) {
            outer();
            recurse(round % 4);
            withStackArguments(1, 2, 3, 4, 5, 6, 7, 8, 9.0);
            Heap.sink = new ChainedWitness().copy();
            indirectly();
            deoptimised(false);
        }
        deoptimised(true);
    }

    public static void createAtDepth(int depth) {
        recurse(depth);
    }

    private static Object recurse(int depth) {
        return depth == 0 ? new Witness() : recurse(depth - 1);
    }

    private static Witness outer() {
        return middle();
    }

    private static Witness middle() {
        return inner();
    }

    static Witness inner() {
        return new Witness();
    }

    private static long withStackArguments(long a, long b, long c, long d, long e, long f, long g, long h, double i) {
        Heap.sink = new Witness();
        return a + b + c + d + e + f + g + h + (long) i;
    }

    private static void indirectly() throws Throwable {
        Heap.sink = REFLECTED.invoke(null);
        Heap.sink = (Witness) HANDLE.invokeExact();
        Stream.of(1).map(unused -> inner()).forEach(witness -> Heap.sink = witness);
    }

    private static void deoptimised(boolean now) throws ReflectiveOperationException {
        step.take();
        neverInlined(now);
        step.take();
    }

    private static void neverInlined(boolean deoptimiseCaller) throws ReflectiveOperationException {
        if (deoptimiseCaller) step = (Step) Class.forName("workloads.Stacks$LateStep").getDeclaredConstructor().newInstance();
        Heap.sink = new Witness();
    }

    public static void compileWhatWillRetire(int rounds) throws ReflectiveOperationException {
        for (int round = 0; round < rounds; round++) retired(null);
    }

    /** Classes are unloaded while a thread stays under compiled code that may no longer be entered. */
    public static void createInRetiredCode() throws InterruptedException {
        CountDownLatch created = new CountDownLatch(1);
        Thread thread = new Thread(new FutureTask<>(() -> retired(created)));
        thread.setDaemon(true);
        thread.start();
        created.await();
        System.gc();
    }

    private static Step retired(CountDownLatch created) throws ReflectiveOperationException {
        createAndStay(created);
        step.take();
        return step;
    }

    private static void createAndStay(CountDownLatch created) throws ReflectiveOperationException {
        if (created == null) return;
        neverInlined(true);
        created.countDown();
        while (true) LockSupport.park();
    }

    public static Object counts() {
        List<Object> stacks = new ArrayList<>();
        counts.forEach((stack, count) -> stacks.add(Json.object("stack", stack, "created", count)));
        return stacks;
    }
}
