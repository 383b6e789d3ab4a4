package workloads;

import java.nio.file.Files;
import java.nio.file.Paths;

/** A program to be started by the tracer. Its arguments are "leak", "clean" or "wait", and its exit status. */
public final class Gate {
    static {
        Resources.keep(2, 5); // before main
    }

    public static void main(String[] args) throws Exception {
        System.out.println("uid " + Files.getAttribute(Paths.get("/proc/self/status"), "unix:uid"));
        if (args[0].equals("wait")) Thread.sleep(Long.MAX_VALUE);
        for (int round = 0; round < (args[0].equals("leak") ? 12 : 1); round++) {
            Resources.keep(0, 50);
            System.gc();
            Thread.sleep(250);
        }
        System.exit(Integer.parseInt(args[1]));
    }
}
