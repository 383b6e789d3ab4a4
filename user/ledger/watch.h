/* The sites of one source over time. Each source has its own idea of an examination, a moment at which what
 * is dead is known to be dead, and of the JVM's total that a leak must show in. */
#pragma once

#include "ledger/sites.h"
#include "ledger/timeline.h"

/* One for each source, at its index; the native source has one more for each further resource. */
enum {
    WATCH_COUNT = SOURCE_NATIVE + RESOURCE_COUNT - RESOURCE_MEMORY
};

struct watch {
    enum source source;
    enum resource resource;    /* of the native source */
    struct timeline survivors; /* at each examination */
    struct timeline live;      /* at each snapshot */
    uint64_t examinations;
    bool total_counts_objects; /* and not bytes */
    bool total_is_stale;       /* the latest one was read before its examination */
    double total_read_at_s;
    double older_bytes; /* at most this much of the heap is older than the attach */
};

void watch_init(struct watch *watch, guint index);
void watch_clear(struct watch *watch);
void watch_record(struct watch *watch, const struct sites *sites, const struct snapshot *snapshot);
