package workloads;

import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.locks.LockSupport;

/** Holds objects in each way that a heap dump can show. They are finalizable, so that every one is tracked. */
public final class Holders {
    private static final Map<Integer, Object> map = new HashMap<>();
    private static final Map<Integer, Object> tree = new TreeMap<>();
    private static final List<Object> list = new LinkedList<>();
    private static final List<Reference<Object>> soft = new ArrayList<>();
    private static final ThreadLocal<Object> perThread = new ThreadLocal<>();
    private static final List<Thread> threads = new ArrayList<>();
    private static Reference<Object> shortcut;
    private static volatile boolean released;
    private static volatile Object sink;

    private static class Held {
        @Override
        protected void finalize() {
            sink = null;
        }
    }

    private static final class InMap extends Held { }

    private static final class InTree extends Held { }

    private static final class InList extends Held { }

    private static final class InThreadLocal extends Held { }

    private static final class InLocal extends Held { }

    private static final class Soft extends Held { }

    private static final class Mounted extends Held { }

    private static final class Unmounted extends Held { }

    public static void hold(int count) throws InterruptedException {
        for (int i = 0; i < count; i++) {
            map.put(i * 64, new InMap()); // collide
            tree.put(i, new InTree());
            list.add(new InList());
            soft.add(new SoftReference<>(new Soft()));
        }
        shortcut = new WeakReference<>(list.get(count / 2));
        CountDownLatch ready = new CountDownLatch(2);
        new Thread(() -> parkWithThreadLocal(ready), "keeper").start();
        new Thread(() -> parkWithLocal(ready), "\u0440\u0430\u0431\u043e\u0442\u0430\033[2J").start();
        ready.await();
    }

    private static void parkWithThreadLocal(CountDownLatch ready) {
        perThread.set(new InThreadLocal());
        park(ready);
    }

    private static void parkWithLocal(CountDownLatch ready) {
        Object local = new InLocal();
        park(ready);
        sink = local;
    }

    private static void park(CountDownLatch ready) {
        ready.countDown();
        while (!released) LockSupport.park();
    }

    /** Reflection keeps it Java 8 source. */
    public static void holdOnVirtualThreads() throws ReflectiveOperationException, InterruptedException {
        CountDownLatch parking = new CountDownLatch(1), spinning = new CountDownLatch(1);
        Thread sleeper = startVirtual("sleeper", () -> parkUnmounted(parking));
        parking.await();
        while (sleeper.getState() != Thread.State.WAITING) Thread.sleep(2);
        startVirtual("spinner", () -> spinMounted(spinning));
        spinning.await();
    }

    private static Thread startVirtual(String name, Runnable task) throws ReflectiveOperationException {
        Class<?> builder = Class.forName("java.lang.Thread$Builder");
        Method start = builder.getMethod("start", Runnable.class);
        Object named = builder.getMethod("name", String.class).invoke(Thread.class.getMethod("ofVirtual").invoke(null), name);
        Thread thread = (Thread) start.invoke(named, task);
        threads.add(thread);
        return thread;
    }

    private static void parkUnmounted(CountDownLatch ready) {
        Object local = new Unmounted();
        park(ready);
        sink = local;
    }

    private static void spinMounted(CountDownLatch ready) {
        Object local = new Mounted();
        ready.countDown();
        while (!released) continue;
        sink = local;
    }
}
