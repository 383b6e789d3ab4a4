/* The process's own figures outside the heap, over time. They include what is older than the attach. */
#pragma once

#include "ledger/sites.h"

/* Of one resource. Each begins anew at its first rest: see judge/shifts.h. */
struct shift_history {
    struct series total; /* what has to hold the growth of its sites; in bytes if the resource has sizes */
    struct series unseen_released[PARTIES], found_released[PARTIES];
};

struct totals {
    struct series used[ACCOUNTS]; /* the mappings are without those of stacks and the metaspace */
    struct series memory[MEMORY_PARTS];
    struct series held[WRAPPERS], dropped[WRAPPERS]; /* at each survey */
    struct series held_capacity, dropped_capacity;   /* of direct buffers, likewise */
    struct series steady_capacity;                   /* gains_capacity(), in a report */
    struct shift_history shifts[RESOURCE_COUNT];
};

enum {
    TOTALS_SERIES = sizeof(struct totals) / sizeof(struct series)
};

/* Each in turn, and its name in a capture, to be freed. NULL for one that is never used. */
struct series *totals_series(const struct totals *totals, guint index);
char *totals_series_name(guint index);

struct totals totals_copy(const struct totals *totals);
void totals_clear(struct totals *totals);

/* Also sets the snapshot's count of zlib streams, which only the tallies tell. `before` is the previous one.
 */
void totals_record(struct totals *totals, const struct sites *sites, struct snapshot *snapshot,
                   const struct snapshot *before);
void totals_record_survey(struct totals *totals, const struct heap_survey *survey, double time_s);
