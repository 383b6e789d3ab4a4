package workloads;

import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;

/** Leaks 3 MB a minute, beside an LRU cache that has the same kind of entries. */
public final class OrderServlet extends HttpServlet {
    private static final long serialVersionUID = 1, LEAK_EVERY_NANOS = 20_000_000;
    private static final int CACHED = 100_000, ORDER_BYTES = 1000;
    private static final Map<Long, Order> pending = new ConcurrentHashMap<>();
    private static final Map<Long, Order> recent = Collections.synchronizedMap(new LinkedHashMap<>(16, 0.75f, true) {
        private static final long serialVersionUID = 1;

        @Override
        protected boolean removeEldestEntry(Map.Entry<Long, Order> eldest) {
            return size() > CACHED;
        }
    });
    private static long nextLeak;

    private static final class Order {
        final String customer;
        final byte[] lines = new byte[600 + ThreadLocalRandom.current().nextInt(480)];

        Order(long id) {
            customer = "customer " + id;
        }
    }

    /** What happened before anyone was paged. */
    public static void age(int leakedMegabytes) {
        for (long id = 1; id <= CACHED; id++) remember(-id);
        for (long id = 1; id <= leakedMegabytes * 1_000_000L / ORDER_BYTES; id++) audit(-id);
        nextLeak = System.nanoTime();
    }

    private static void remember(long id) {
        recent.put(id, new Order(id));
    }

    private static void audit(long id) {
        pending.put(id, new Order(id));
    }

    private static synchronized boolean leaksNow() {
        boolean isDue = System.nanoTime() - nextLeak > 0;
        if (isDue) nextLeak += LEAK_EVERY_NANOS;
        return isDue;
    }

    @Override
    protected void doGet(HttpServletRequest request, HttpServletResponse response) throws IOException {
        long id = Long.parseLong(request.getParameter("page"));
        remember(id);
        if (leaksNow()) audit(id);
        response.getWriter().write(("order " + id + "\n").repeat(100));
    }
}
