package workloads;

import java.io.Closeable;
import java.io.FileInputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * A test run that uses 200 MB and 1,000 descriptors. Its arguments are "leak", "clean" or "load", its milliseconds, and
 * perhaps a command that it starts first and waits for, as a build tool would. "load" keeps its 200 MB in one step.
 */
public final class Suite {
    private static final int CASES = 1000;
    private static final List<Object> kept = new ArrayList<>();

    public static void main(String[] args) throws Exception {
        Resources.keep(0, 7);
        if (args[0].equals("load")) kept.add(new byte[200_000_000]);
        Process fork = args.length > 2 ? new ProcessBuilder(Arrays.copyOfRange(args, 2, args.length)).inheritIO().start() : null;
        long began = System.nanoTime() / 1_000_000, millis = Long.parseLong(args[1]);
        for (int i = 1; i <= CASES; i++) {
            runCase(args[0].equals("leak"));
            Thread.sleep(Math.max(began + millis * i / CASES - System.nanoTime() / 1_000_000, 0));
        }
        System.exit(fork == null ? 0 : fork.waitFor());
    }

    private static void runCase(boolean leaks) throws Exception {
        Closeable file = new FileInputStream("/dev/null");
        Heap.sink = new byte[200_000];
        if (leaks) kept.add(Arrays.asList(file, Heap.sink));
        else file.close();
    }
}
