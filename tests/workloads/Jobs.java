package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Programs that end, as under a gate. The argument names one of the methods. */
public final class Jobs {
    private static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Jobs.class.getDeclaredMethod(args[0]).invoke(null);
    }

    private static void keep(long bytes) {
        for (; bytes > 0; bytes -= 1020) kept.add(new byte[1000]);
    }

    private static void work() throws InterruptedException {
        for (int i = 0; i < 2000; i++) Heap.sink = new byte[Service.payloadBytes()];
        Thread.sleep(50);
    }

    static void fillsTheHeap() throws InterruptedException {
        for (; ; work()) keep(Runtime.getRuntime().maxMemory() / 160);
    }

    /** The error ends the thread and frees its list, and the JVM lives on. */
    static void fillsTheHeapInAThread() throws InterruptedException {
        Thread worker = new Thread(Jobs::hoard);
        worker.start();
        worker.join();
        for (int turn = 0; turn < 80; turn++) work();
    }

    private static void hoard() {
        for (List<byte[]> seen = new ArrayList<>(); ; LockSupport.parkNanos(30_000_000)) {
            for (int i = 0; i < 400; i++) seen.add(new byte[Service.payloadBytes()]);
        }
    }

    static void warmsUpAndAsksForTooMuch() throws InterruptedException {
        for (int turn = 0; turn < 120; turn++, work()) keep(20_000);
        Heap.sink = new long[1 << 30];
    }

    static void keepsWhatItMakes() throws InterruptedException {
        for (int turn = 0; turn < 120; turn++, work()) keep(400_000);
    }

    static void loadsThenServes() throws InterruptedException {
        for (int turn = 0; turn < 200; turn++, work()) {
            if (turn < 100) keep(Runtime.getRuntime().maxMemory() * 85 / 100 / 100);
        }
    }

    static void collectsAllTheTime() throws InterruptedException {
        for (long end = System.nanoTime() + 12_000_000_000L; System.nanoTime() < end; work()) {
            for (int i = 0; i < 100; i++) System.gc();
            Thread.sleep(100);
        }
    }

    /** Arrays of one size in strict turn, so that every allocation buffer may end on the same one. */
    static void periodic() throws InterruptedException {
        Object[] longs = new Object[300_000];
        kept.add(longs);
        for (int i = 0; i < longs.length; i++) {
            longs[i] = new long[14];
            Heap.sink = new byte[112];
            Heap.sink = new int[28];
            Heap.sink = new char[56];
            if (i % 3000 == 0) Thread.sleep(60);
        }
    }
}
