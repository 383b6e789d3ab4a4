/* Joins the JVM's list of unfinalized objects to the tables, by address.
 *
 * A long list cannot be read between two collections. So it is read in slices, each within one epoch, and the
 * probes follow the last Finalizer of a slice, as a bookmark, to wherever the next slice must start. */
#pragma once

#include "base/names.h"
#include "runtime/runtime.h"
#include "trace/jvm_clock.h"
#include "trace/listing.h"
#include "trace/table.h"

struct queue_census {
    struct listing *listing;
    uint64_t length, registered;
    uint64_t collections, old_collections; /* as it began */
    uint64_t unmatched;                    /* listed objects, queued or not, that have no entry */
    GHashTable *untracked;                 /* class name -> count */
    double began_s;                        /* on the JVM's clock */
    double began_wall_s, took_s;
};

struct queue_join;

struct queue_join *queue_join_new(struct runtime *runtime, struct probes *probes, struct jvm_clock *clock,
                                  const struct tables *tables, struct names *names);
void queue_join_free(struct queue_join *join);

enum join_progress {
    JOIN_DONE,
    JOIN_GOES_ON,
    JOIN_MUST_WAIT, /* for a collection to end */
};

/* A reading waits until the program has run for a moment since the last collection that was noted. */
void queue_join_note_collections(struct queue_join *join);

/* Reads one slice, starting a new reading if none is under way. */
enum join_progress queue_join_advance(struct queue_join *join);
void queue_join_restart(struct queue_join *join);

/* The last whole reading; before the first, an empty one with a negative `began_s`. */
const struct queue_census *queue_join_result(const struct queue_join *join);
