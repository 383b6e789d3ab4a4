package workloads;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.LockSupport;

/** Starts threads or defines classes by the thousand in each second, and lets them all go. A few may be kept beside. */
public final class Haystack {
    private static final int BATCH = 10;
    private static final Deque<Object> kept = new ArrayDeque<>();
    private static final Definer shared = new Definer();
    private static byte[] script;
    private static int serial;

    public static final class Script { }

    private static final class Definer extends ClassLoader {
        Class<?> define(byte[] code) {
            return defineClass(null, code, 0, code.length);
        }
    }

    public static void churn(String kind) throws Exception {
        script = ClassFiles.renamed(Script.class, "Script", "Script.java");
        Background.repeat(2, () -> {
            for (int i = 0; i < BATCH; i++) tidy(kind);
        });
    }

    /** Lets go of the oldest once there are so many. */
    public static void keep(String kind, int perSecond, int most) {
        Background.repeat(1000 / perSecond, () -> {
            kept.add(guilty(kind));
            if (kept.size() > most) kept.remove();
        });
    }

    public static int kept() {
        return kept.size();
    }

    private static void tidy(String kind) {
        try {
            Heap.sink = new byte[4000];
            if (kind.equals("thread")) start(Thread::yield).join();
            else Heap.sink = new Definer().define(script);
        } catch (InterruptedException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    private static Object guilty(String kind) {
        try {
            switch (kind) {
                case "thread": return start(Haystack::idle);
                case "loader": return new Definer().define(script);
                default: return shared.define(ClassFiles.renamed(Script.class, "Stub" + serial++, "Stub.java")).getName();
            }
        } catch (Exception unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    private static Thread start(Runnable task) {
        Thread thread = new Thread(task);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    private static void idle() {
        while (true) LockSupport.park();
    }
}
