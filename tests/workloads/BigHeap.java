package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;

/** A heap of nothing but small objects, whose references lead all over it. */
public final class BigHeap {
    /** In a dump: 25 bytes of header, two references, and the list's. */
    private static final int DUMPED_BYTES = 49, TRACKED_EVERY = 1000;
    private static List<Node> nodes;

    private static final class Node {
        Node next;
        Object value;
    }

    private static final class Tracked {
        @Override
        protected void finalize() {
            Heap.sink = this;
        }
    }

    public static void fill(int dumpMegabytes) {
        int count = (int) (((long) dumpMegabytes << 20) / DUMPED_BYTES);
        Random random = new Random(1);
        nodes = new ArrayList<>(count);
        for (int i = 0; i < count; i++) nodes.add(new Node());
        for (int i = 0; i < count; i++) {
            nodes.get(i).next = nodes.get(random.nextInt(count));
            nodes.get(i).value = i % TRACKED_EVERY == 0 ? new Tracked() : nodes.get(i - 1);
        }
    }
}
