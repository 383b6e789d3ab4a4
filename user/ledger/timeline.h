/* The sizes of many sites or holders at the same few moments, so that they can be added up. The older a
 * stretch is, the fewer of its moments remain. One that is empty at all of them costs nothing. */
#pragma once

#include "ledger/snapshot.h"

enum {
    TIMELINE_MAX = 24
};

/* The JVM's own figures, which include what is older than the attach. */
enum total {
    TOTAL_HEAP,        /* bytes */
    TOTAL_FINALIZABLE, /* objects */
    TOTALS,            /* those of handles are in totals.h */
};

struct moment {
    double time_s;
    uint64_t number; /* counts the moments that were thinned out too */
    uint64_t allocated_bytes;
    double totals[TOTALS];
    bool heap_holds_garbage;
};

/* One site or holder, or a sum of them, at one moment. */
struct level {
    float bytes, objects;
    float noise; /* the variance of `bytes`, from sampling or else from the chance in arrivals */
    float gone;  /* at most this much of the previous moment's noise belonged to entries that have left */
};

/* Each has a timeline. */
enum examiner {
    BY_SURVEY,
    BY_COLLECTION, /* of old objects */
    BY_READING,    /* of handles, and nothing else examines those */
    EXAMINERS,
};

struct timeline {
    struct moment moments[TIMELINE_MAX];
    guint length;
    GHashTable *curves;
};

void timeline_init(struct timeline *timeline);
void timeline_clear(struct timeline *timeline);

/* Adds a moment, at which everything is empty until it is set. */
struct moment *timeline_advance(struct timeline *timeline, const struct snapshot *snapshot, double time_s);

/* Keys are compared as pointers. `departed` is the running count of the site's objects that are no longer
 * live. */
void timeline_set(struct timeline *timeline, gconstpointer key, const struct estimate *held,
                  uint64_t departed);
void timeline_add_exactly(struct timeline *timeline, gconstpointer key, struct amount amount);

/* Gives `heir` the earlier levels of `key`, if most of the one has just appeared and most of the other has
 * gone. */
void timeline_hand_down(struct timeline *timeline, gconstpointer key, gconstpointer heir);

/* The same where nothing tells who the heir is: between the curve that has just lost most, and one that has
 * doubled by about as much. */
void timeline_follow_move(struct timeline *timeline);

/* A level for each moment, or NULL if it was empty at all of them. */
const struct level *timeline_levels(const struct timeline *timeline, gconstpointer key);

/* As new arrays. */
GArray *timeline_copy_moments(const struct timeline *timeline);
GArray *timeline_copy_levels(const struct timeline *timeline, gconstpointer key);
