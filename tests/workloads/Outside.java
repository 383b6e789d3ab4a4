package workloads;

import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.Pipe;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Timer;
import java.util.concurrent.Exchanger;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.locks.LockSupport;
import java.util.zip.Deflater;
import java.util.zip.InflaterInputStream;

/** Uses up what lies outside the heap, 20 times a second beside a caller that gives back all that it takes. */
public final class Outside {
    private static final int STEP_MILLIS = 50, BLOCK_BYTES = 64 << 10, PAGE_BYTES = 4000, GARBAGE_BYTES = 100_000;
    private static final List<Object> kept = new ArrayList<>();
    private static final Deque<Closeable> recent = new ArrayDeque<>();
    private static final ExecutorService workers = Executors.newFixedThreadPool(150);
    private static final Definer definer = new Definer();
    private static final SlabPool slabs = new SlabPool();
    private static final Map<Long, Closeable> bounded = new LinkedHashMap<Long, Closeable>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Long, Closeable> eldest) {
            return size() > 1000;
        }
    };
    private static FileChannel file;
    private static Object sharedCleaner;
    private static int serial;
    private static volatile long beganMillis, steps;

    public static final class Plugin { }

    private interface Step {
        void run() throws Exception;
    }

    private static final class Definer extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    /** Grows by several buffers at once, for whoever finds it empty. */
    private static final class SlabPool {
        private final Deque<ByteBuffer> idle = new ArrayDeque<>();

        Closeable borrow() {
            for (int i = idle.isEmpty() ? 7 : 0; i > 0; i--) idle.add(ByteBuffer.allocateDirect(BLOCK_BYTES));
            ByteBuffer buffer = idle.remove();
            return () -> idle.add(buffer);
        }
    }

    public static void leak(String kind) {
        leakUpTo(kind, Integer.MAX_VALUE);
    }

    public static void leakUpTo(String kind, int count) {
        repeat(() -> {
            for (int i = 0; i < 2; i++) tidy(kind);
            if (kept.size() < count) guilty(kind);
        });
    }

    public static void leakInBursts(String kind, int count, int seconds) {
        repeat(() -> {
            if (steps % (seconds * 1000 / STEP_MILLIS) == 1) keep(kind, count);
        });
    }

    public static void leakBesideGarbage(String kind, String dropped) {
        repeat(() -> {
            for (int i = 0; i < 2; i++) tidy(dropped);
            guilty(kind);
        });
    }

    /** The same line makes those that are dropped. */
    public static void leakEveryOther(String kind) {
        repeat(() -> {
            guilty(kind);
            if (steps % 2 == 0) kept.remove(kept.size() - 1);
        });
    }

    public static void leakFilesAndSockets() {
        repeat(() -> {
            guilty("file");
            guilty("socket");
        });
    }

    /** Another line fills the heap, through the same list. */
    public static void leakBesideArrays(String kind) {
        repeat(() -> {
            guilty(kind);
            kept.add(new byte[BLOCK_BYTES / 2]);
        });
    }

    public static void keep(String kind, int count) throws Exception {
        for (int i = 0; i < count; i++) guilty(kind);
    }

    public static void giveBack(String kind, int count) throws Exception {
        for (int i = 0; i < count; i++) tidy(kind);
    }

    /** Each is dropped, and so left to a collection. */
    public static void churn(String kind) {
        repeat(() -> tidy(kind));
    }

    /** Holds so many, and then releases the oldest for each new one. */
    public static void turnOver(String kind, int size) {
        repeat(() -> replaceOldest(kind, size));
    }

    public static void leakBesideTurnOver(String kind, String replaced, int size) {
        repeat(() -> {
            replaceOldest(replaced, size);
            guilty(kind);
        });
    }

    /** Each burst begins by adding to a cache of so many, which has `filled` at first, and ends in the leak. */
    public static void leakLateInBursts(int size, int filled, int added) {
        List<Closeable> cache = new ArrayList<>();
        Random random = new Random(1);
        for (int i = 0; i < filled; i++) cache.add(block(PAGE_BYTES));
        repeat(() -> {
            for (int i = 0; i < added; i++) {
                if (cache.size() == size) cache.remove(random.nextInt(size)).close();
                cache.add(block(PAGE_BYTES));
            }
            giveBack("smallMalloc", 5000);
            keep("malloc", 2);
        });
    }

    /** Every two seconds, replaces so many entries of a full cache, and then leaks. */
    public static void leakAfterTurning(int size, int turned) {
        Closeable[] cache = new Closeable[size];
        Random random = new Random(1);
        for (int i = 0; i < size; i++) cache[i] = block(PAGE_BYTES);
        repeat(() -> {
            for (int i = 0; i < turned; i++) {
                int place = random.nextInt(size);
                cache[place].close();
                cache[place] = block(PAGE_BYTES);
            }
            keep("malloc", 30);
            Thread.sleep(2000);
        });
    }

    /** Each burst begins with the leak. */
    public static void leakEarlyInBursts() {
        repeat(() -> {
            keep("malloc", 2);
            giveBack("smallMalloc", 5000);
        });
    }

    public static void leakIntoLocal(String kind) {
        Exchanger<Closeable> handover = new Exchanger<>();
        Locals.start("hoarder", () -> run(() -> {
            for (List<Closeable> local = new ArrayList<>(); ; ) local.add(handover.exchange(null));
        }));
        repeat(() -> {
            guilty(kind);
            handover.exchange((Closeable) kept.remove(0));
        });
    }

    /** The small ones come and go in batches, and outnumber what the leak gains. */
    public static void leakBesideBatches(String kind) {
        leakBesideBatchesOf(kind, 300);
    }

    public static void leakBesideBatchesOf(String kind, int most) {
        repeat(() -> {
            guilty(kind);
            if (steps % 20 != 0) return;
            recent.clear();
            for (long i = steps * 7919 % most; i > 0; i--) recent.add(acquire("tinyBuffer"));
        });
    }

    public static void fillBoundedCache(String kind) {
        repeat(() -> bounded.put(steps, acquire(kind)));
    }

    public static void leakBesideBoundedCache(String kind) {
        repeat(() -> {
            bounded.put(steps, acquire("largeBuffer"));
            guilty(kind);
        });
    }

    /** One list grows as another shrinks, beside garbage. */
    public static void lendFromStock(String kind) throws Exception {
        for (int i = 0; i < 1000; i++) recent.add(acquire(kind));
        repeat(() -> {
            if (!recent.isEmpty()) kept.add(recent.remove());
            for (int i = 0; i < 2; i++) tidy(kind);
        });
    }

    /** A list keeps buffers whose memory has been freed, beside garbage. */
    public static void keepFreed(String kind) throws Exception {
        Object unsafe = unsafe();
        repeat(() -> {
            ByteBuffer buffer = ByteBuffer.allocateDirect(BLOCK_BYTES);
            unsafe.getClass().getMethod("invokeCleaner", ByteBuffer.class).invoke(unsafe, buffer);
            kept.add(buffer);
            for (int i = 0; i < 2; i++) tidy(kind);
        });
    }

    public static void fillThreadPool() {
        repeat(() -> workers.execute(Thread::yield));
    }

    public static long stepsPerMinute() {
        return steps * 60_000L / (System.currentTimeMillis() - beganMillis);
    }

    public static int kept() {
        return kept.size();
    }

    /** Leaves a stream to a Cleaner whose thread has this name. JDK 8 has no such class. */
    public static void leaveToCleaner(String threadName, int count) throws Exception {
        Class<?> type = Class.forName("java.lang.ref.Cleaner");
        ThreadFactory factory = task -> new Thread(() -> task.run(), threadName);
        Object cleaner = type.getMethod("create", ThreadFactory.class).invoke(null, factory);
        kept.add(cleaner);
        for (int i = 0; i < count; i++) {
            Closeable selector = Selector.open();
            type.getMethod("register", Object.class, Runnable.class).invoke(cleaner, new Object(), closing(selector));
        }
    }

    public static void closeOnThread(String threadName, int count) throws Exception {
        for (int i = 0; i < count; i++) {
            Thread thread = new Thread(closing(Selector.open()), threadName);
            thread.start();
            thread.join();
        }
    }

    private static Runnable closing(Closeable closeable) {
        return () -> run(closeable::close);
    }

    private static void repeat(Step step) {
        beganMillis = System.currentTimeMillis();
        Background.repeat(STEP_MILLIS, () -> {
            steps++;
            for (int i = 0; i < 4; i++) Heap.sink = new byte[GARBAGE_BYTES];
            run(step);
        });
    }

    private static void run(Step step) {
        try {
            step.run();
        } catch (Exception unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    private static void replaceOldest(String kind, int size) throws Exception {
        recent.add(acquire(kind));
        if (recent.size() > size) recent.remove().close();
    }

    private static void guilty(String kind) throws Exception {
        kept.add(acquire(kind));
    }

    /** Some kinds cannot be given back. */
    private static void tidy(String kind) throws Exception {
        if (!kind.matches("class|hole|copy|selfHeldBuffer|untouched")) acquire(kind).close();
    }

    private static Closeable acquire(String kind) throws Exception {
        switch (kind) {
            case "pipe": return pipe();
            case "selector": return Selector.open();
            case "watcher": return FileSystems.getDefault().newWatchService();
            case "listing": return Files.newDirectoryStream(Paths.get("."));
            case "file": return new RandomAccessFile("opened.bin", "rw");
            case "socket": return SocketChannel.open();
            case "duplicate": return descriptor(Natives.duplicate());
            case "received": return descriptor(Natives.receive());
            case "stream": return new InflaterInputStream(new ByteArrayInputStream(new byte[0]));
            case "thread": return new Timer("poller-" + serial++)::cancel;
            case "heavyThread": return threadWith(new byte[BLOCK_BYTES]);
            case "deflater": return new Deflater()::end;
            case "loader": return holding(ClassFiles.instantiate(ClassFiles.renamed(Plugin.class, "Plugin", "Plugin.java")));
            case "emptyLoader": return holding(new ClassLoader() {});
            case "heavyLoader": return holding(new Object[] {acquire("loader"), new byte[BLOCK_BYTES]});
            case "class": return holding(definer.define(ClassFiles.renamed(Plugin.class, "Rule" + serial++, "Rule.java")));
            case "mapping": return holding(file().map(FileChannel.MapMode.READ_ONLY, 0, BLOCK_BYTES));
            case "buffer": return holding(ByteBuffer.allocateDirect(BLOCK_BYTES));
            case "largeBuffer": return holding(ByteBuffer.allocateDirect(BLOCK_BYTES * 4));
            case "smallBuffer": return holding(ByteBuffer.allocateDirect(BLOCK_BYTES / 16));
            case "tinyBuffer": return holding(ByteBuffer.allocateDirect(16));
            case "cleanable": return holding(registered(new Object(), new byte[BLOCK_BYTES]));
            case "selfHeld": return selfHeld(new byte[BLOCK_BYTES / 3]);
            case "cleanableBuffer": return holding(registered(new Object(), acquire("buffer")));
            case "selfHeldBuffer": return selfHeld(acquire("buffer"));
            case "slab": return slabs.borrow();
            case "malloc": return block(BLOCK_BYTES);
            case "untouched": return untouched();
            case "smallMalloc": return block(16);
            case "largeMalloc": return block(16 * BLOCK_BYTES);
            case "proxy": return proxy();
            case "hole": return holes();
            case "copy": return holding(Natives.copy(new byte[BLOCK_BYTES]));
            default: throw new IllegalArgumentException(kind);
        }
    }

    private static Closeable holding(Object object) {
        return object::hashCode;
    }

    private static Object registered(Object object, Object state) throws Exception {
        Class<?> type = Class.forName("java.lang.ref.Cleaner");
        if (sharedCleaner == null) sharedCleaner = type.getMethod("create").invoke(null);
        type.getMethod("register", Object.class, Runnable.class).invoke(sharedCleaner, object, (Runnable) state::hashCode);
        return object;
    }

    /** Only its own cleaning action holds it. */
    private static Closeable selfHeld(Object object) throws Exception {
        registered(object, object);
        return holding("");
    }

    private static Closeable pipe() throws IOException {
        Pipe pipe = Pipe.open();
        return () -> {
            pipe.sink().close();
            pipe.source().close();
        };
    }

    private static Closeable descriptor(int number) {
        return () -> Natives.close(number);
    }

    private static Closeable holes() {
        Natives.fragment(BLOCK_BYTES + 32 * serial++);
        return holding("");
    }

    /** The JDK notes its module in maps with pairs of weak keys. */
    private static Closeable proxy() {
        return (Closeable) Proxy.newProxyInstance(new Definer(), new Class<?>[] {Closeable.class},
                (self, method, arguments) -> null);
    }

    private static Closeable block(int bytes) {
        long block = Natives.allocate(serial++ % Natives.WAYS, bytes);
        return () -> Natives.free(block);
    }

    private static Object unsafe() throws ReflectiveOperationException {
        Field field = Class.forName("sun.misc.Unsafe").getDeclaredField("theUnsafe");
        field.setAccessible(true);
        return field.get(null);
    }

    /** Only its thread holds the state. */
    private static Closeable threadWith(byte[] state) {
        Thread thread = new Thread(() -> {
            while (!Thread.interrupted()) LockSupport.park();
            state[0]++;
        }, "poller-" + serial++);
        WeakReference<Thread> handle = new WeakReference<>(thread);
        thread.start();
        return () -> handle.get().interrupt();
    }

    private static Closeable untouched() throws ReflectiveOperationException {
        Object unsafe = unsafe();
        return holding(unsafe.getClass().getMethod("allocateMemory", long.class).invoke(unsafe, 4L * BLOCK_BYTES));
    }

    private static FileChannel file() throws IOException {
        if (file == null) {
            RandomAccessFile opened = new RandomAccessFile(new File("mapped.bin"), "rw");
            opened.setLength(BLOCK_BYTES);
            file = opened.getChannel();
        }
        return file;
    }
}
