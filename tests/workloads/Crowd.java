package workloads;

import java.lang.ref.Reference;
import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** A heap at rest, with holders of many shapes and known sizes. */
public final class Crowd {
    private static final Map<String, Order> orders = new ConcurrentHashMap<>();
    private static final Map<Long, int[]> recent = new LinkedHashMap<>();
    private static final Map<Integer, char[]> sorted = new TreeMap<>();
    private static final List<double[]> linked = new LinkedList<>();
    private static final Map<String, Object> services = new HashMap<>();
    private static final Map<Integer, Account> byId = new HashMap<>(), byName = new HashMap<>();
    private static final List<Reference<Object>> references = new ArrayList<>();
    private static final StringBuilder log = new StringBuilder();

    private static final class Order {
        final List<Object> lines = new ArrayList<>();
        final byte[] note = new byte[200];
    }

    private static final class Account {
        final long[] history = new long[60];
    }

    private static final class Service {
        final List<short[]> journal = new ArrayList<>();
    }

    private static final class Finalizable {
        final float[] payload = new float[250];

        @Override
        protected void finalize() {
            Heap.sink = payload;
        }
    }

    public static void gather(int count) {
        Service service = new Service();
        for (int i = 0; i < count; i++) {
            Order order = new Order();
            order.lines.add("line " + i);
            orders.put("order " + i, order);
            recent.put((long) i, new int[40]);
            sorted.put(i, new char[60]);
            linked.add(new double[10]);
            service.journal.add(new short[20]);
            log.append("0123456789");
            Heap.sink = new byte[300];
        }
        for (int i = 0; i < 1000; i++) services.put("service " + i, i == 777 ? service : "idle " + i);
    }

    /** Two maps have the same values. */
    public static void share(int count) {
        for (int i = 0; i < count; i++) {
            Account account = new Account();
            byId.put(i, account);
            byName.put(-i * 7919, account);
        }
    }

    /** So many kilobytes of each, and twice and three times that. */
    public static void holdLoosely(int count) {
        for (int i = 0; i < count; i++) {
            references.add(new SoftReference<>(new byte[1000]));
            references.add(new WeakReference<>(new byte[2000]));
            for (int j = 0; j < 3; j++) new Finalizable();
        }
    }
}
