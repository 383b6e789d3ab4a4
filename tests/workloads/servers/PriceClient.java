package workloads;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.http.client.methods.HttpGet;
import org.apache.http.impl.client.CloseableHttpClient;
import org.apache.http.impl.client.HttpClients;

/** Asks a server on the loopback interface through Apache HttpClient, and never closes a response. */
public final class PriceClient {
    private static final CloseableHttpClient client =
            HttpClients.custom().setMaxConnPerRoute(10_000).setMaxConnTotal(10_000).build();
    private static final List<Object> responses = new ArrayList<>();

    public static void start(int port) {
        Background.repeat(100, () -> ask("http://127.0.0.1:" + port + "/healthy?page=1"));
    }

    private static void ask(String address) {
        try {
            responses.add(client.execute(new HttpGet(address)));
        } catch (IOException failure) {
            throw new UncheckedIOException(failure);
        }
    }
}
