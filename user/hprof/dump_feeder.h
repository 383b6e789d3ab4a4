/* Feeds the objects of a dump to the marker. */
#pragma once

#include "graph/feeder.h"
#include "hprof/objects.h"

/* Reads the rest of what it needs, and then makes the objects forget their ids. NULL on failure, which is
 * left in their input. */
struct feeder *dump_feeder_new(struct dump_objects *objects);
void dump_feeder_free(struct feeder *feeder);

bool dump_feeder_omits_unmounted(const struct feeder *feeder);

enum {
    DUMP_ADDRESS_SHIFT = 4
};

/* By which the marker knows it. 0 for NO_NODE. */
static inline uint64_t dump_feeder_address(uint32_t node)
{
    return (uint64_t)(uint32_t)(node + 1) << DUMP_ADDRESS_SHIFT;
}
