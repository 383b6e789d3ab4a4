package workloads;

/** The light work of each of many JVMs in agent_cost.py. */
public final class AgentCost {
    private static final int SITES = 8, RESOURCES = 20, ARRAYS = 1000, ARRAY_BYTES = 1000;

    private static volatile Object garbage;

    private AgentCost() {}

    public static void serve(int turn) {
        Resources.discard(turn % SITES, RESOURCES);
        for (int i = 0; i < ARRAYS; i++) {
            garbage = new byte[ARRAY_BYTES];
        }
    }
}
