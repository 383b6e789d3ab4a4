/* Checks the tables against the live JVM. It is the net under every assumption about a build that we have not
 * met: once it fails, no address and no death is trusted again. */
#pragma once

#include "runtime/runtime.h"
#include "trace/stacks.h"
#include "trace/table.h"

struct audit {
    bool failed;
    bool has_baseline;
    uint64_t unmatched_at_first;
    uint64_t first_totals[RESOURCE_COUNT];
    bool has_first_total[RESOURCE_COUNT];
};

/* Some tracked addresses must hold objects of the right class. */
void audit_addresses(struct audit *audit, struct runtime *runtime, const struct probes *probes,
                     const struct tables *tables, const struct stacks *stacks);

/* An unfinalized object with no entry is older than the attach, or was counted as lost. Any more of them were
 * taken for dead, unless their probe has rested. */
void audit_deaths(struct audit *audit, const struct probes *probes, uint64_t unmatched);

/* From when its probes were first on: what came earlier is no site's, and no rest has hidden it. */
void audit_note_first_total(struct audit *audit, const struct snapshot *snapshot, enum resource resource,
                            uint64_t data_bytes);

/* A rest can hide a whole burst, for which no capture stands. But the JVM lists its finalizable objects, and
 * handles show in the process's totals. Whatever the estimates are out by, in all, goes into the margin of
 * each. */
void audit_margins(const struct audit *audit, const struct stacks *stacks, struct snapshot *snapshot);
