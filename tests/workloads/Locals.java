package workloads;

import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.LinkedList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Holds two megabytes in each place that a thread has. */
public final class Locals {
    static final boolean HAS_VIRTUAL_THREADS = Double.parseDouble(System.getProperty("java.specification.version")) >= 20;
    private static final ThreadLocal<List<byte[]>> perThread = new ThreadLocal<>();
    private static volatile boolean released;
    private static CountDownLatch ready;

    public static void hold() throws Exception {
        ready = new CountDownLatch(HAS_VIRTUAL_THREADS ? 7 : 5);
        for (int i = 1; i <= 3; i++) start("keeper-" + i, Locals::keep);
        start("parker", Locals::park);
        if (HAS_VIRTUAL_THREADS) {
            startVirtual("sleeper", Locals::park);
            startVirtual("runner", Locals::spin);
        }
        start("spinner", Locals::spin);
        ready.await();
    }

    /** Its thread passes between Java code and the JVM all the time, at ever different depths. */
    public static void holdWhileCallingTheJvm() throws Exception {
        ready = new CountDownLatch(1);
        start("caller", Locals::callTheJvm);
        ready.await();
    }

    /** Compiled code keeps the list's last node in a slot of the same frame. */
    public static void holdLinked(int count) throws Exception {
        ready = new CountDownLatch(1);
        start("linker", () -> link(count));
        ready.await();
    }

    private static void link(int count) {
        List<byte[]> local = new LinkedList<>();
        for (int i = 0; !released; i++) {
            local.add(new byte[300]);
            if (i == count) ready.countDown();
            if (i % 50 == 0) LockSupport.parkNanos(i < count ? 1_000_000 : 100_000_000);
        }
        Heap.sink = local;
    }

    private static void callTheJvm() {
        List<byte[]> local = blocks();
        ready.countDown();
        for (int i = 0; !released; i++) lookUpMissingClass(i * 7 % 30);
        Heap.sink = local;
    }

    private static int lookUpMissingClass(int depth) {
        try {
            return depth > 0 ? lookUpMissingClass(depth - 1) + 1 : Class.forName("no.Such").hashCode();
        } catch (ClassNotFoundException expected) {
            return 0;
        }
    }

    static void start(String name, Runnable task) {
        Thread thread = new Thread(task, name);
        thread.setDaemon(true);
        thread.start();
    }

    static void startVirtual(String name, Runnable task) throws ReflectiveOperationException {
        Class<?> builder = Class.forName("java.lang.Thread$Builder");
        Method start = builder.getMethod("start", Runnable.class);
        Object unnamed = Thread.class.getMethod("ofVirtual").invoke(null);
        start.invoke(builder.getMethod("name", String.class).invoke(unnamed, name), task);
    }

    private static List<byte[]> blocks() {
        List<byte[]> blocks = new ArrayList<>();
        for (int i = 0; i < 2000; i++) blocks.add(new byte[1000]);
        return blocks;
    }

    private static void keep() {
        perThread.set(blocks());
        ready.countDown();
        while (!released) LockSupport.park();
    }

    private static void park() {
        List<byte[]> local = blocks();
        ready.countDown();
        while (!released) LockSupport.park();
        Heap.sink = local;
    }

    private static void spin() {
        List<byte[]> local = blocks();
        ready.countDown();
        while (!released) continue;
        Heap.sink = local;
    }
}
