package workloads;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.Proxy;
import java.net.URI;
import java.net.URLConnection;
import java.util.concurrent.atomic.AtomicInteger;

/** Requests pages from a server on the loopback interface, until {@link Background#stop}. An error ends this JVM. */
public final class Load {
    private static final AtomicInteger sent = new AtomicInteger(), answered = new AtomicInteger();

    public static void start(int port, String path, int clients, int pauseMillis) {
        for (int i = 0; i < clients; i++) {
            Background.repeat(pauseMillis, () -> get("http://127.0.0.1:" + port + path + "?page=" + sent.getAndIncrement()));
        }
    }

    public static int answered() {
        return answered.get();
    }

    private static void get(String address) {
        try {
            URLConnection connection = URI.create(address).toURL().openConnection(Proxy.NO_PROXY);
            connection.setRequestProperty("Accept-Encoding", "gzip");
            try (InputStream body = connection.getInputStream()) {
                byte[] buffer = new byte[8192];
                while (body.read(buffer) >= 0) continue;
            }
            answered.incrementAndGet();
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
