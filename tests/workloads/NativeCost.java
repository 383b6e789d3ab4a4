package workloads;

import java.io.FileInputStream;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.zip.Deflater;
import java.util.zip.Inflater;

/** Times the acquisition and the release of each kind of native handle. */
public final class NativeCost {
    private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();
    private static final int BATCH = 100, BYTES = 1024;

    /** CPU time, which includes a probe's time in the kernel and leaves out the machine's other work. */
    public static Map<Object, Object> nanosEach(String kind, int times) throws Exception {
        Callable<AutoCloseable> maker = maker(kind);
        AutoCloseable[] batch = new AutoCloseable[BATCH];
        double acquiring = 0, releasing = 0;
        for (int done = 0; done < times; done += BATCH) {
            long start = THREADS.getCurrentThreadCpuTime();
            for (int i = 0; i < BATCH; i++) batch[i] = maker.call();
            long middle = THREADS.getCurrentThreadCpuTime();
            for (AutoCloseable handle : batch) handle.close();
            releasing += THREADS.getCurrentThreadCpuTime() - middle;
            acquiring += middle - start;
        }
        return Json.object("acquire", acquiring / times, "release", releasing / times);
    }

    private static Callable<AutoCloseable> maker(String kind) throws ReflectiveOperationException {
        switch (kind) {
            case "buffer": return () -> ByteBuffer.allocateDirect(BYTES)::clear; // it has no close()
            case "memory": return memoryMaker();
            case "inflater": return () -> new Inflater()::end;
            case "deflater": return () -> new Deflater()::end;
            case "file": return () -> new FileInputStream("/dev/null");
            case "socket": return SocketChannel::open;
            default: throw new IllegalArgumentException(kind);
        }
    }

    private static Callable<AutoCloseable> memoryMaker() throws ReflectiveOperationException {
        Class<?> type = Class.forName("sun.misc.Unsafe");
        Field instance = type.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Object unsafe = instance.get(null);
        Method allocate = type.getMethod("allocateMemory", long.class), free = type.getMethod("freeMemory", long.class);
        return () -> {
            Object address = allocate.invoke(unsafe, (long) BYTES);
            return () -> free.invoke(unsafe, address);
        };
    }
}
