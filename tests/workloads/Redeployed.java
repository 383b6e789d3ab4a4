package workloads;

import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/** Loads an application again and again. Each old copy stays behind, held by a thread-local. */
public final class Redeployed {
    public static final class Application implements Runnable {
        private static final ThreadLocal<Application> current = new ThreadLocal<>();
        private static final List<byte[]> cache = new ArrayList<>();

        @Override
        public void run() {
            current.set(this);
            for (int i = 0; i < 1000; i++) cache.add(new byte[200]);
        }
    }

    public static void deploy(int times) throws Exception {
        URL[] path = {Redeployed.class.getProtectionDomain().getCodeSource().getLocation()};
        for (int i = 0; i < times; i++) {
            try (URLClassLoader loader = new URLClassLoader(path, null)) {
                ((Runnable) loader.loadClass("workloads.Redeployed$Application").getConstructor().newInstance()).run();
            }
        }
    }
}
