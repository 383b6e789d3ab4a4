package workloads;

import java.io.Closeable;
import java.io.File;
import java.io.FileInputStream;
import java.io.IOException;
import java.lang.management.BufferPoolMXBean;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Acquires native resources of every kind, and closes, keeps or forgets them, each fate in a method of its own. */
public final class Handles {
    private static final int BUFFER_BYTES = 4096, MEMORY_BYTES = 1024;
    private static final List<Object> kept = new ArrayList<>();
    private static final Deque<Closeable> pool = new ArrayDeque<>();
    private static File file;
    private static ServerSocket server;

    public static void prepare() throws IOException {
        file = new File("handles.txt");
        Files.write(file.toPath(), new byte[1]);
        server = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    }

    public static void close(String kind, int count) throws IOException {
        for (int i = 0; i < count; i++) acquire(kind).close();
    }

    public static void keep(String kind, int count) throws IOException {
        for (int i = 0; i < count; i++) kept.add(acquire(kind));
    }

    public static void forget(String kind, int count) throws IOException {
        for (int i = 0; i < count; i++) acquire(kind);
    }

    /** Replaces the oldest once there are so many. */
    public static void pool(String kind, int count, int size) throws IOException {
        for (int i = 0; i < count; i++) {
            pool.add(acquire(kind));
            if (pool.size() > size) pool.remove().close();
        }
    }

    public static void inBackground(String fate, String kind, int count, int poolSize) {
        Background.repeat(20, () -> {
            try {
                if (fate.equals("keep")) keep(kind, count);
                else if (fate.equals("pool")) pool(kind, count, poolSize);
                else close(kind, count);
            } catch (IOException unexpected) {
                throw new AssertionError(unexpected);
            }
        });
    }

    /** Builds a batch for two seconds, and releases all of it in a moment. */
    public static void inBatches(String kind) {
        List<Closeable> batch = new ArrayList<>();
        Background.repeat(2, () -> {
            try {
                for (int i = 0; i < 20; i++) batch.add(acquire(kind));
                if (batch.size() < 15_000) return;
                for (Closeable handle : batch) handle.close();
                batch.clear();
            } catch (IOException unexpected) {
                throw new AssertionError(unexpected);
            }
        });
    }

    /** On JDK 8 the child closes its copies of our descriptors while it still shares our memory. */
    public static int runChild() throws IOException, InterruptedException {
        return new ProcessBuilder("true").start().waitFor();
    }

    public static void listFolder(int times) throws IOException {
        for (int i = 0; i < times; i++) Files.newDirectoryStream(file.toPath().toAbsolutePath().getParent()).close();
    }

    public static long directBytes() {
        for (BufferPoolMXBean buffers : ManagementFactory.getPlatformMXBeans(BufferPoolMXBean.class)) {
            if (buffers.getName().equals("direct")) return buffers.getMemoryUsed();
        }
        throw new AssertionError("no pool of direct buffers");
    }

    private static Closeable acquire(String kind) throws IOException {
        switch (kind) {
            case "buffer": return buffer();
            case "memory": return memory();
            case "inflater": return new Inflater()::end;
            case "deflater": return new Deflater()::end;
            case "file": return new FileInputStream(file);
            case "channel": return FileChannel.open(file.toPath());
            case "socket": return connected();
            case "accepted": return accepted();
            case "socketChannel": return SocketChannel.open();
            default: throw new IllegalArgumentException(kind);
        }
    }

    /** A buffer has no close(). */
    private static Closeable buffer() {
        return ByteBuffer.allocateDirect(BUFFER_BYTES)::clear;
    }

    private static Closeable memory() {
        long address = (Long) unsafe("reallocateMemory", unsafe("allocateMemory", 8L), (long) MEMORY_BYTES);
        return () -> unsafe("freeMemory", address);
    }

    private static Object unsafe(String method, Object... arguments) {
        try {
            Class<?> type = Class.forName("sun.misc.Unsafe");
            Field instance = type.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            Class<?>[] longs = arguments.length == 1 ? new Class<?>[] {long.class} : new Class<?>[] {long.class, long.class};
            return type.getMethod(method, longs).invoke(instance.get(null), arguments);
        } catch (ReflectiveOperationException unexpected) {
            throw new AssertionError(unexpected);
        }
    }

    private static Socket connected() throws IOException {
        Socket socket = new Socket();
        socket.connect(new InetSocketAddress(server.getInetAddress(), server.getLocalPort()));
        acceptPeer().close();
        return socket;
    }

    private static Socket accepted() throws IOException {
        Socket peer = connectPeer();
        Socket socket = server.accept();
        peer.close();
        return socket;
    }

    private static Socket acceptPeer() throws IOException {
        return server.accept();
    }

    private static Socket connectPeer() throws IOException {
        return new Socket(server.getInetAddress(), server.getLocalPort());
    }
}
