package workloads;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.Map;

/** Times what the DTrace probes slow down. Each loop is its own method, so that it is compiled alone. */
public final class DtraceCost {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static int calls;

    static final class Chosen {}

    static final class PassedOver {}

    /** CPU time, which includes a probe's time in the kernel and leaves out the machine's other work. */
    public static Map<Object, Object> nanosEach(int times) {
        return Json.object(
                "new, chosen class", time(() -> createChosen(times)) / times,
                "new, other class", time(() -> createPassedOver(times)) / times,
                "call", time(() -> call(times)) / times);
    }

    private static double time(Runnable loop) {
        long start = THREADS.getCurrentThreadCpuTime();
        loop.run();
        return THREADS.getCurrentThreadCpuTime() - start;
    }

    private static void createChosen(int times) {
        for (int i = 0; i < times; i++) Heap.sink = new Chosen();
    }

    private static void createPassedOver(int times) {
        for (int i = 0; i < times; i++) Heap.sink = new PassedOver();
    }

    private static void call(int times) {
        for (int i = 0; i < times; i++) callee();
    }

    private static void callee() {
        calls++;
    }
}
