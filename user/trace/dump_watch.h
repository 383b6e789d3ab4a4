/* Keeps the address of each tracked object as a heap dump saw it. The tables are copied while the JVM writes
 * the dump, or after that and before its next collection. */
#pragma once

#include "trace/census.h"

/* Start with zeroes. */
struct dump_watch {
    uint32_t handled;
    GArray *objects; /* the latest copy */
    uint32_t copied_at_passes;
    uint64_t missed;
};

/* Call whenever the probes wake us. */
void dump_watch_tend(struct dump_watch *watch, const struct census *census, struct ledger *ledger);
void dump_watch_clear(struct dump_watch *watch);
