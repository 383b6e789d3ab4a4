package workloads;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.FileInputStream;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.management.ClassLoadingMXBean;
import java.lang.management.ManagementFactory;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/** Repeats one probed operation as fast as it can, 30 frames deep. Some of what it opens may be kept, or pooled. */
public final class Loops {
    private static final int FRAMES = 30, BATCH = 20;
    private static final byte[] MESSAGE = new byte[500];
    private static final AutoCloseable NOTHING = () -> { };
    private static final List<AutoCloseable> kept = new ArrayList<>();
    private static final Deque<AutoCloseable> pool = new ArrayDeque<>();
    private static volatile long done;
    private static volatile boolean isPaused, isIdle;
    private static volatile int keptOneIn, poolSize, burstMillis, restMillis;
    private static volatile boolean forgets;
    private static Operation operation;

    private interface Operation {
        AutoCloseable open() throws Throwable;
    }

    public static final class Plugin { }

    static final class Finalizable {
        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    /** The workloads are compiled for JDK 8, which has no arenas. */
    private static final class Arenas {
        static final MethodHandle OPEN, ALLOCATE;

        static {
            try {
                Class<?> arena = Class.forName("java.lang.foreign.Arena");
                MethodHandles.Lookup lookup = MethodHandles.publicLookup();
                OPEN = lookup.unreflect(arena.getMethod("ofConfined")).asType(MethodType.methodType(AutoCloseable.class));
                ALLOCATE = lookup.unreflect(arena.getMethod("allocate", long.class, long.class))
                        .asType(MethodType.methodType(Object.class, AutoCloseable.class, long.class, long.class));
            } catch (ReflectiveOperationException missing) {
                throw new IllegalStateException(missing);
            }
        }

        static AutoCloseable open() throws Throwable {
            AutoCloseable arena = (AutoCloseable) OPEN.invokeExact();
            Heap.sink = (Object) ALLOCATE.invokeExact(arena, 16L, 8L);
            return arena;
        }
    }

    public static void start(String name) throws Exception {
        operation = named(name);
        Thread thread = new Thread(() -> {
            try {
                descend(FRAMES);
            } catch (Throwable failure) {
                throw new IllegalStateException(failure);
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    public static long done() {
        return done;
    }

    /** Returns how many it has kept. */
    public static int pause() throws InterruptedException {
        isPaused = true;
        while (!isIdle) Thread.sleep(1);
        return kept.size();
    }

    public static void resume() {
        isIdle = isPaused = false;
    }

    /** Returns as soon as a collection next begins to unload classes. */
    public static void awaitUnloading() throws InterruptedException {
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        long unloaded;
        do {
            unloaded = classes.getUnloadedClassCount();
            Thread.sleep(100);
        } while (classes.getUnloadedClassCount() != unloaded);
        while (classes.getUnloadedClassCount() == unloaded) Thread.sleep(10);
    }

    public static void keepOneIn(int count) {
        keptOneIn = count;
    }

    public static void workInBursts(int millis, int millisBetween) {
        restMillis = millisBetween;
        burstMillis = millis;
    }

    /** From now on every tenth is closed only when so many newer ones have joined it. */
    public static void pool(int size) {
        poolSize = size;
    }

    /** From now on every tenth is left to a Cleaner. */
    public static void forget() {
        forgets = true;
    }

    private static void descend(int frames) throws Throwable {
        if (frames > 0) descend(frames - 1);
        for (long count = 1, restedAt = 0; ; done += BATCH) {
            if (burstMillis > 0 && System.nanoTime() - restedAt > burstMillis * 1_000_000L) {
                Thread.sleep(restMillis);
                restedAt = System.nanoTime();
            }
            while (isPaused) {
                isIdle = true;
                Thread.sleep(1);
            }
            int leakEvery = keptOneIn;
            boolean isMixed = poolSize > 0 || forgets;
            for (int i = 0; i < BATCH; i++, count++) {
                if (leakEvery > 0 && count % leakEvery == 0) leak();
                else if (isMixed && count % 10 == 5) holdOn();
                else use();
            }
        }
    }

    private static void use() throws Throwable {
        operation.open().close();
    }

    private static void leak() throws Throwable {
        kept.add(operation.open());
    }

    private static void holdOn() throws Throwable {
        AutoCloseable opened = operation.open();
        if (forgets) return;
        pool.add(opened);
        if (pool.size() > poolSize) pool.remove().close();
    }

    private static Operation named(String name) throws Exception {
        switch (name) {
            case "arena": return Arenas::open;
            case "buffer": return () -> made(ByteBuffer.allocateDirect(1024));
            case "file": return () -> read(new FileInputStream("/dev/zero"));
            case "gunzip": return gunzipping();
            case "socket": return connecting();
            case "allocate": return Loops::allocate;
            case "large": return () -> made(new byte[300_000]);
            case "finalizable": return Loops::makeFinalizable;
            case "thread": return Loops::startThread;
            case "safepoint": return () -> made(Thread.getAllStackTraces());
            case "collect": return Loops::collect;
            case "class": return defining();
            case "malloc": return Loops::allocateNatively;
            default: throw new IllegalArgumentException(name);
        }
    }

    private static AutoCloseable made(Object object) {
        Heap.sink = object;
        return NOTHING;
    }

    private static AutoCloseable read(InputStream stream) throws Exception {
        stream.read(MESSAGE);
        return stream;
    }

    private static AutoCloseable allocate() {
        for (int i = 0; i < 100; i++) Heap.sink = new byte[48];
        return NOTHING;
    }

    /** Unchecked, it would outrun the finalizer thread until the heap was full. */
    private static AutoCloseable makeFinalizable() throws InterruptedException {
        while (done % 10_000 == 0 && Heap.queueLength() > 0) Thread.sleep(1);
        return made(new Finalizable());
    }

    /** It lets go for a moment, or no other thread would ever get to allocate. */
    private static AutoCloseable collect() {
        System.gc();
        LockSupport.parkNanos(200_000);
        return NOTHING;
    }

    private static AutoCloseable allocateNatively() {
        long block = Natives.allocate(0, 64);
        return () -> Natives.free(block);
    }

    private static AutoCloseable startThread() {
        Thread thread = new Thread(() -> made(new byte[48]));
        thread.start();
        return thread::join;
    }

    private static Operation gunzipping() throws Exception {
        ByteArrayOutputStream packed = new ByteArrayOutputStream();
        try (OutputStream stream = new GZIPOutputStream(packed)) {
            stream.write(MESSAGE);
        }
        byte[] bytes = packed.toByteArray();
        return () -> read(new GZIPInputStream(new ByteArrayInputStream(bytes)));
    }

    private static Operation connecting() throws Exception {
        ServerSocketChannel server = ServerSocketChannel.open().bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        return () -> {
            SocketChannel client = SocketChannel.open(server.getLocalAddress());
            client.setOption(StandardSocketOptions.SO_LINGER, 0);
            try (SocketChannel accepted = server.accept()) {
                accepted.setOption(StandardSocketOptions.SO_LINGER, 0);
            }
            return client;
        };
    }

    private static Operation defining() throws Exception {
        byte[] code = ClassFiles.renamed(Plugin.class, "Plugin", "Plugin.java");
        return () -> made(ClassFiles.instantiate(code));
    }
}
