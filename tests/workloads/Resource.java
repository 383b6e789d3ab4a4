package workloads;

/** A finalizable object that a test can recognise in the JVM's memory. */
final class Resource {
    private static final long MAGIC = 0x5AFE;
    private static final int STAMP_SHIFT = 40;

    /** The only field: magic (16 bits), stamp (8), site (8), serial (32). */
    private long tag;

    Resource(int site, int serial) {
        tag = MAGIC << 48 | (long) site << 32 | serial;
    }

    int site() {
        return (int) (tag >> 32 & 0xFF);
    }

    int serial() {
        return (int) tag;
    }

    /** Tells this object from the stale copies that collections left behind. */
    void stamp(int stamp) {
        tag = tag & ~(0xFFL << STAMP_SHIFT) | (long) stamp << STAMP_SHIFT;
    }

    @Override
    protected void finalize() throws InterruptedException {
        Resources.onFinalize(this);
    }
}
