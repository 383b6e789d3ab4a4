package workloads;

import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.apache.commons.compress.compressors.deflate.DeflateCompressorInputStream;
import org.apache.lucene.store.IOContext;
import org.apache.lucene.store.MMapDirectory;
import org.h2.tools.Server;
import org.mozilla.javascript.Context;
import org.mozilla.javascript.Script;

/** Uses up what lies outside the heap through real libraries, beside a caller that gives back all that it takes. */
public final class Libraries {
    private static final int STEP_MILLIS = 100, BLOCK_BYTES = 128 << 10;
    private static final List<Object> kept = new ArrayList<>();
    private static final Deque<AutoCloseable> recent = new ArrayDeque<>();
    private static C libc;
    private static MMapDirectory index;
    private static HikariDataSource connections;
    private static int serial;

    public interface C extends Library {
        Pointer calloc(long count, long bytes);

        void free(Pointer block);
    }

    private interface Step {
        void run() throws Exception;
    }

    public static void leak(String kind) {
        repeat(() -> {
            for (int i = 0; i < 2; i++) tidy(kind);
            guilty(kind);
        });
    }

    /** Holds so many, and then releases the oldest for each new one. */
    public static void turnOver(String kind, int size) {
        repeat(() -> {
            recent.add(acquire(kind));
            if (recent.size() > size) recent.remove().close();
        });
    }

    private static void repeat(Step step) {
        Background.repeat(STEP_MILLIS, () -> {
            for (int i = 0; i < 8; i++) Heap.sink = new byte[100_000];
            try {
                step.run();
            } catch (Exception unexpected) {
                throw new AssertionError(unexpected);
            }
        });
    }

    private static void guilty(String kind) throws Exception {
        kept.add(acquire(kind));
    }

    private static void tidy(String kind) throws Exception {
        acquire(kind).close();
    }

    private static AutoCloseable acquire(String kind) throws Exception {
        switch (kind) {
            case "jna": return jnaBlock();
            case "sqlite": return sqliteDatabase();
            case "eventLoop": return eventLoop();
            case "eventLoopGroup": return eventLoopGroup();
            case "rhino": return script();
            case "lucene": return index().openInput("segment", IOContext.READ);
            case "unpooled": return Unpooled.directBuffer(BLOCK_BYTES)::release;
            case "pooled": return pooledBuffer();
            case "compress": return new DeflateCompressorInputStream(new ByteArrayInputStream(new byte[0]));
            case "hikari": return connections().getConnection();
            default: throw new IllegalArgumentException(kind);
        }
    }

    private static AutoCloseable jnaBlock() {
        if (libc == null) libc = Native.load("c", C.class);
        Pointer block = libc.calloc(1, BLOCK_BYTES);
        block.setMemory(0, BLOCK_BYTES, (byte) 1);
        return () -> libc.free(block);
    }

    private static Connection sqliteDatabase() throws Exception {
        Connection database = DriverManager.getConnection("jdbc:sqlite::memory:");
        database.createStatement().execute("CREATE TABLE blobs AS SELECT randomblob(" + BLOCK_BYTES + ")");
        return database;
    }

    private static AutoCloseable eventLoop() throws InterruptedException {
        DefaultEventLoop loop = new DefaultEventLoop();
        loop.submit(Thread::yield).sync();
        return () -> loop.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }

    private static AutoCloseable eventLoopGroup() {
        NioEventLoopGroup group = new NioEventLoopGroup(1);
        return () -> group.shutdownGracefully(0, 0, TimeUnit.SECONDS).sync();
    }

    private static AutoCloseable script() {
        try (Context context = Context.enter()) {
            Script script = context.compileString("price * " + serial++, "rule", 1, null);
            return script::hashCode;
        }
    }

    private static AutoCloseable pooledBuffer() {
        ByteBuf buffer = PooledByteBufAllocator.DEFAULT.directBuffer(4 * BLOCK_BYTES);
        return buffer.writeZero(4 * BLOCK_BYTES)::release;
    }

    private static MMapDirectory index() throws IOException {
        if (index == null) {
            index = new MMapDirectory(Path.of("index"));
            Files.write(Path.of("index", "segment"), new byte[BLOCK_BYTES]);
        }
        return index;
    }

    private static HikariDataSource connections() throws Exception {
        if (connections == null) {
            System.setProperty("h2.bindAddress", "127.0.0.1");
            HikariConfig config = new HikariConfig();
            config.setJdbcUrl("jdbc:h2:" + Server.createTcpServer("-tcpPort", "0", "-ifNotExists").start().getURL()
                    .replaceFirst("//.*:", "//127.0.0.1:") + "/mem:shop");
            config.setMinimumIdle(1);
            config.setMaximumPoolSize(200);
            connections = new HikariDataSource(config);
        }
        return connections;
    }
}
