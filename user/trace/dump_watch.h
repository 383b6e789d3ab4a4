/* Keeps the address of each tracked object as a dump saw it, and whether it was queued. The tables are copied
 * while the JVM writes the dump, or after that and before its next collection. */
#pragma once

#include "trace/census.h"
#include "trace/queue_join.h"

/* Start with zeroes. */
struct dump_watch {
    uint32_t handled;
    struct heap_dump copy; /* the latest; with no objects if there is none */
    uint32_t copied_at_passes;
    uint64_t copied_at_collections;
    double copied_s;
    bool has_queue;
    double finished_s; /* 0 until the JVM has finished the dump that was copied */
    uint64_t missed;
};

/* Call whenever the probes wake us. `queue` is the latest reading; a dump waits for a newer one if there
 * `can_be_another`. */
void dump_watch_tend(struct dump_watch *watch, const struct census *census, const struct queue_census *queue,
                     bool can_be_another, struct ledger *ledger);
void dump_watch_clear(struct dump_watch *watch);

static inline bool dump_watch_awaits_queue(const struct dump_watch *watch)
{
    return watch->copy.objects && !watch->has_queue;
}
