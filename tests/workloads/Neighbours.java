package workloads;

/** An allocation that follows a side effect in another small method. */
public final class Neighbours {
    private static int count;

    public static void allocate(int rounds) {
        for (int i = 0; i < rounds; i++) step();
    }

    private static void step() {
        innocent();
        guilty();
    }

    private static void innocent() {
        count++;
    }

    private static void guilty() {
        Heap.sink = new long[100];
    }
}
