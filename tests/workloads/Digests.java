package workloads;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.TreeSet;
import java.util.zip.Deflater;

/** Works out one number again and again, through every kind of probe and collection. Any harm would change it. */
public final class Digests {
    private static final int PARTS = 300, PAUSE_MILLIS = 60;
    private static final Set<Long> answers = new TreeSet<>();
    private static volatile int rounds;

    private static final class Part {
        final byte[] bytes = new byte[256];

        @Override
        protected void finalize() {
            bytes[0]++;
        }
    }

    public static void start() {
        Background.repeat(PAUSE_MILLIS, Digests::round);
    }

    /** Returns every answer so far, once so many more rounds have ended. */
    public static Object await(int more) throws InterruptedException {
        for (int goal = rounds + more; rounds < goal; ) Thread.sleep(2);
        synchronized (answers) {
            return new ArrayList<>(answers);
        }
    }

    private static void round() {
        Random random = new Random(1);
        List<Part> parts = new ArrayList<>();
        for (int i = 0; i < PARTS; i++) {
            parts.add(new Part());
            random.nextBytes(parts.get(i).bytes);
            if (i == PARTS / 2) Heap.collectYoung(1);
        }
        Heap.collectFully();
        long answer = digest(parts);
        synchronized (answers) {
            answers.add(answer);
        }
        rounds++;
    }

    private static long digest(List<Part> parts) {
        Deflater deflater = new Deflater(Deflater.NO_COMPRESSION);
        byte[] output = new byte[1024];
        long digest = 0;
        for (Part part : parts) {
            deflater.reset();
            deflater.setInput(part.bytes);
            deflater.finish();
            digest = digest * 31 + deflater.deflate(output) + deflater.getAdler();
        }
        deflater.end();
        return digest;
    }
}
