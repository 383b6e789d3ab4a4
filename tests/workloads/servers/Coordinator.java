package workloads;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.KeeperException;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** ZooKeeper on a free loopback port, with its files in the working directory, and a client for another JVM. */
public final class Coordinator {
    private static final int NODES = 500;
    private static final AtomicInteger answered = new AtomicInteger();

    /** Returns the port. */
    public static int start() throws IOException, InterruptedException {
        ServerCnxnFactory factory =
                ServerCnxnFactory.createFactory(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 10);
        factory.startup(new ZooKeeperServer(new File("zookeeper"), new File("zookeeper"), 2000));
        return factory.getLocalPort();
    }

    /** Makes, watches, changes and deletes nodes below one parent: ZooKeeper leaks a counter for each top-level name. */
    public static void load(int port, int pauseMillis) throws IOException, KeeperException, InterruptedException {
        ZooKeeper client = new ZooKeeper("127.0.0.1:" + port, 40_000, event -> { });
        client.create("/jobs", new byte[0], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
        Background.repeat(pauseMillis, () -> {
            try {
                int turn = answered.get();
                client.create("/jobs/n" + turn, new byte[200], ZooDefs.Ids.OPEN_ACL_UNSAFE, CreateMode.PERSISTENT);
                client.setData("/jobs/n" + turn, client.getData("/jobs/n" + turn, true, null), -1);
                if (turn >= NODES) client.delete("/jobs/n" + (turn - NODES), -1);
                answered.incrementAndGet();
            } catch (KeeperException | InterruptedException failure) {
                throw new IllegalStateException(failure);
            }
        });
    }

    public static int answered() {
        return answered.get();
    }
}
