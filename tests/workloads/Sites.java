package workloads;

/** Many distinct stacks from two methods: the frames of a stack spell its site's number in binary. */
final class Sites {
    private static final int BITS = 6;
    static final int COUNT = 1 << BITS;

    static Resource create(int site, int serial) {
        return descend(site, serial, BITS);
    }

    private static Resource descend(int site, int serial, int bits) {
        if (bits == 0) return new Resource(site, serial);
        return (site >> (BITS - bits) & 1) == 0 ? zero(site, serial, bits) : one(site, serial, bits);
    }

    private static Resource zero(int site, int serial, int bits) {
        return descend(site, serial, bits - 1);
    }

    private static Resource one(int site, int serial, int bits) {
        return descend(site, serial, bits - 1);
    }
}
