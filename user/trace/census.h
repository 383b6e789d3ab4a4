/* Counts the tables by site. It reads none of the JVM's memory, so it works after the JVM's end. */
#pragma once

#include "trace/left_open.h"
#include "trace/listing.h"
#include "trace/stacks.h"
#include "trace/survey/sightings.h"
#include "trace/sweeps.h"
#include "trace/table.h"
#include "trace/thread_names.h"
#include "trace/tracer.h"

struct census {
    const struct probes *probes;
    const struct tables *tables;
    struct stacks *stacks;
    struct handles *handles;
    struct left_open *left_open;
    struct listing *listing;
    uint64_t finalizing_id;
    struct thread_names *threads;
    const struct sweeps *sweeps;
    struct names *names;
    const struct sightings *sightings; /* of the latest survey, or NULL */
    bool needs_keepings;
    enum detail detail;
    bool needs_addresses; /* as they are now */
    bool distrusts_table; /* then every object counts as unknown */
};

/* Fills in the counts, tallies, makers and objects of a snapshot that has its time, and the site of the
 * object in finalize(). False if a collection was in the way. */
bool census_take(const struct census *census, struct snapshot *snapshot);

/* A new array of struct tracked_object, with no handles and no states. NULL unless state.passes still has
 * this value. */
GArray *census_list_objects(const struct census *census, uint32_t passes);
