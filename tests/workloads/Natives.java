package workloads;

/** A JNI library, tests/e2e/blocks.c. */
public final class Natives {
    static final int WAYS = 4;

    public static void load(String path) {
        System.load(path);
    }

    static native long allocate(int way, int bytes);

    static native void free(long block);

    static native void fragment(int bytes);

    static native long copy(byte[] array);

    static native int duplicate();

    static native int receive();

    static native void close(int descriptor);
}
