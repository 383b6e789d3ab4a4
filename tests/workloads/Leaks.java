package workloads;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/** Handlers for {@link Service} that leak about 700 bytes a request. */
final class Leaks {
    private static final Map<Integer, byte[]> responses = new HashMap<>();
    private static final List<IntSupplier> listeners = new ArrayList<>();
    private static final List<ThreadLocal<byte[]>> contexts = new ArrayList<>();
    private static final Queue<byte[]> jobs = new LinkedBlockingQueue<>();
    private static final StringBuilder log = new StringBuilder();
    private static final char[] LOG_LINE = new char[1200];
    private static final Set<Key> keys = new HashSet<>();
    private static final List<Object> registry = new ArrayList<>();
    private static final Map<Long, Long> seen = new ConcurrentHashMap<>();
    private static final ScheduledThreadPoolExecutor timeouts = new ScheduledThreadPoolExecutor(0);
    private static final List<Object> sockets = new ArrayList<>();
    private static final Queue<List<byte[]>> idleConnections = new ArrayBlockingQueue<>(8);
    private static List<byte[]> draft = new ArrayList<>(), published;
    private static final List<Object> table = new ArrayList<>();
    private static final ThreadLocal<List<byte[]>> borrowed = new ThreadLocal<>();
    private static List<byte[]> atRest = new ArrayList<>();
    private static byte[] pluginCode;

    private static final class Socket {
        @Override
        protected void finalize() {
            Heap.sink = null;
        }
    }

    /** It lacks equals() and hashCode(). */
    private static final class Key {
        final char[] name = new char[Service.payloadBytes() / 2];
    }

    public static final class Plugin {
        static final byte[] TABLES = new byte[30_000];
    }

    static void growingMap(int request) {
        responses.put(request, new byte[Service.payloadBytes()]);
    }

    /** Hands its list back and forth between a static field and the thread, past a table that takes long to survey. */
    static void passedAround(int request) {
        while (table.size() < 500_000) table.add(new Object());
        if (request % 300 == 0) {
            List<byte[]> other = borrowed.get();
            borrowed.set(atRest);
            atRest = other;
        }
        (atRest != null ? atRest : borrowed.get()).add(new byte[4 * Service.payloadBytes()]);
    }

    static void forgottenListeners(int request) {
        byte[] view = new byte[Service.payloadBytes()];
        listeners.add(() -> view.length);
    }

    static void threadLocals(int request) {
        ThreadLocal<byte[]> context = new ThreadLocal<>();
        context.set(new byte[Service.payloadBytes()]);
        contexts.add(context);
    }

    /** The pool is bounded, and what each of its connections keeps is not. */
    static void pooledStatements(int request) {
        List<byte[]> statements = request < 8 ? new ArrayList<>() : idleConnections.remove();
        statements.add(new byte[Service.payloadBytes()]);
        idleConnections.add(statements);
    }

    /** Half of what it creates is freed, oldest first. */
    static void unboundedQueue(int request) {
        for (int i = 0; i < 2; i++) jobs.add(new byte[Service.payloadBytes()]);
        jobs.remove();
    }

    /** One array is alive at a time, and between doublings it looks like a finished warm-up. */
    static void growingBuilder(int request) {
        log.append(LOG_LINE, 0, Service.payloadBytes());
    }

    static void smallEntries(int request) {
        for (int i = 0; i < 10; i++) seen.put(Service.random.nextLong(), (long) request);
    }

    static void cancelledTasks(int request) {
        for (int i = 0; i < 10; i++) timeouts.schedule(() -> request, 1, TimeUnit.HOURS).cancel(false);
    }

    /** Far too few bytes to matter, but each could own a resource. */
    static void fewFinalizables(int request) {
        if (request % 100 == 0) sockets.add(new Socket());
    }

    /** Most entries of the map are soon taken out again, by a line that is innocent. */
    static void sharedMap(int request) {
        responses.put(request, new byte[Service.payloadBytes()]);
        LookAlikes.passThrough(responses, request);
    }

    /** The list passes from one field to another, late in the trace. */
    static void handedOver(int request) {
        if (request == 26_000) {
            published = draft;
            draft = null;
        }
        (draft == null ? published : draft).add(new byte[Service.payloadBytes()]);
    }

    static void keyWithoutEquals(int request) {
        keys.add(new Key());
    }

    static void manyStacks(int request) {
        descend(Service.random.nextInt(), 5);
    }

    private static void descend(int path, int levels) {
        if (levels == 0) registry.add(new byte[Service.payloadBytes()]);
        else if (path % 2 == 0) descend(path >> 1, levels - 1);
        else descend(path >> 1, levels - 1);
    }

    static void classLoaders(int request) throws Exception {
        if (pluginCode == null) pluginCode = ClassFiles.renamed(Plugin.class, "Plugin", "Plugin.java");
        if (Service.random.nextInt(40) == 0) registry.add(ClassFiles.instantiate(pluginCode));
    }
}
