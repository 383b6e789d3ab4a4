/* Checks the tables against the live JVM. It is the net under every assumption about a build that we have not
 * met: once it fails, no address and no death is trusted again. */
#pragma once

#include "hotspot/heap.h"
#include "trace/stacks.h"
#include "trace/table.h"

struct audit {
    bool failed;
    bool has_baseline;
    uint64_t unmatched_at_first;
};

/* Some tracked addresses must hold objects of the right class. */
void audit_addresses(struct audit *audit, struct heap *heap, const struct probes *probes,
                     const struct tables *tables, const struct stacks *stacks);

/* An unfinalized object with no entry is older than the attach, or was counted as lost. Any more of them were
 * taken for dead. */
void audit_deaths(struct audit *audit, const struct probes *probes, uint64_t unmatched);
