package workloads;

/** Constructs a class without a finalizer in many ways, one to a method. Every tenth round's objects are kept. */
public final class Links {
    private static final int WAYS = 7, KEEP_EVERY = 10;
    private static Object[] kept;

    static class Base {
        final Object next;

        Base(Object next) {
            this.next = next;
        }
    }

    static final class Link extends Base {
        Link() {
            this(0);
        }

        Link(int unused) {
            this(null);
        }

        Link(long unused) {
            this(new Link());
        }

        Link(Base next) {
            super(next);
        }
    }

    public static void create(int rounds) {
        kept = new Object[rounds * WAYS];
        for (int round = 0; round < rounds; round++) createInEveryWay(round);
        for (int i = 0; i < kept.length; i++) {
            if (i / WAYS % KEEP_EVERY != 0) kept[i] = null;
        }
    }

    /** Every link is allocated before the first of them is constructed. */
    public static void nest(int depth) {
        kept = new Object[] {chain(depth)};
    }

    private static Base chain(int depth) {
        return depth == 0 ? null : new Link(chain(depth - 1));
    }

    private static void createInEveryWay(int round) {
        int slot = round * WAYS;
        kept[slot++] = direct();
        kept[slot++] = chained();
        kept[slot++] = nestedInArguments();
        kept[slot++] = nestedInConstructor();
        kept[slot++] = eitherOnOneLine(round);
        kept[slot++] = overTwoLines(round);
        kept[slot] = superclassOnly();
    }

    private static Base direct() {
        return new Link(null);
    }

    private static Base chained() {
        return new Link();
    }

    private static Base nestedInArguments() {
        return new Link(new Link(new Link(1)));
    }

    private static Base nestedInConstructor() {
        return new Link(1L);
    }

    private static Base eitherOnOneLine(int round) {
        return round % 2 == 0 ? new Link() : new Link(round);
    }

    /** The constructor is called on the second line. */
    private static Base overTwoLines(int round) {
        return new Link(
                Integer.signum(round));
    }

    private static Base superclassOnly() {
        return new Base(null);
    }
}
