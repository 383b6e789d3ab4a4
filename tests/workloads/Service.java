package workloads;

import java.lang.reflect.Method;
import java.util.Random;

/**
 * A healthy server whose requests each also run one handler of {@link Leaks} or {@link LookAlikes}. A request makes
 * garbage, and replaces a session that has lived long enough to be promoted.
 */
public final class Service {
    private static final int REQUESTS_PER_TICK = 100, TICK_MILLIS = 9;
    private static final Object[] sessions = new Object[2048];
    static final Random random = new Random();
    private static Method handler;
    private static int requests;

    /** Fills the sessions. */
    public static void start(String handlerClass, String handlerName, int seed) throws ReflectiveOperationException {
        random.setSeed(seed);
        handler = Class.forName("workloads." + handlerClass).getDeclaredMethod(handlerName, int.class);
        for (int i = 0; i < sessions.length; i++) renewSession(i);
    }

    public static void serveAtOnce(int count) throws ReflectiveOperationException {
        for (int i = 0; i < count; i++) {
            Heap.sink = new byte[random.nextInt(4000)];
            renewSession(requests % sessions.length);
            handler.invoke(null, requests++);
        }
    }

    /** Serves about 10,000 requests a second. Calls System.gc() after each `collectEvery` of them, unless that is 0. */
    public static void serve(int count, int collectEvery) throws ReflectiveOperationException, InterruptedException {
        for (int served = REQUESTS_PER_TICK; served <= count; served += REQUESTS_PER_TICK) {
            serveAtOnce(REQUESTS_PER_TICK);
            Thread.sleep(TICK_MILLIS);
            if (collectEvery > 0 && served % collectEvery == 0) Heap.collectFully();
        }
    }

    /** Serves 1,000 requests a second. */
    public static void serveFor(int seconds) throws ReflectiveOperationException, InterruptedException {
        long start = System.nanoTime();
        for (int tick = 1; tick <= 100 * seconds; tick++) {
            serveAtOnce(10);
            Thread.sleep(Math.max(0, 10 * tick - (System.nanoTime() - start) / 1_000_000));
        }
    }

    /** The same on a thread of its own, until {@link Background#stop}. */
    public static void startServing(String handlerClass, String handlerName) throws ReflectiveOperationException {
        start(handlerClass, handlerName, 0);
        Background.repeat(0, () -> {
            try {
                serveFor(1);
            } catch (ReflectiveOperationException | InterruptedException unexpected) {
                throw new AssertionError(unexpected);
            }
        });
    }

    /** Sizes vary, so that the ends of allocation buffers cannot fall in step with the requests. */
    static int payloadBytes() {
        return 200 + random.nextInt(1000);
    }

    private static void renewSession(int slot) {
        sessions[slot] = new byte[random.nextInt(2400)];
    }
}
