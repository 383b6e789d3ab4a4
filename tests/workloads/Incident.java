package workloads;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Leaks until the heap is full, while two callers' objects queue up behind a stuck finalizer. */
public final class Incident {
    private static final List<Object> sessions = new ArrayList<>();
    private static final StackTraceElement[] lines = new StackTraceElement[3];

    private static final class Session {
        final byte[] state = new byte[16 << 10];

        @Override
        protected void finalize() {
            Heap.sink = state;
        }
    }

    /** Its field tells a reader of the dump which caller made it. */
    private static final class Ticket {
        final int caller;

        Ticket(int caller) {
            this.caller = caller;
        }

        @Override
        protected void finalize() {
            Heap.sink = caller;
        }
    }

    /** Returns the lines that make the tickets of callers 0 and 1, and the sessions. */
    public static Object serve(int requests) {
        for (int i = 0; i < requests; i++) {
            lines[0] = Stacks.lineOf(new Ticket(0));
            lines[1] = Stacks.lineOf(new Ticket(1));
            lines[2] = Stacks.lineOf(sessions.add(new Session()));
        }
        return Arrays.asList(lines);
    }
}
