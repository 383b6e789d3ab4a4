/* The sizes of many sites at the same few moments, so that they can be added up. The older a stretch is, the
 * fewer of its moments remain. A site that is empty at all of them costs nothing. */
#pragma once

#include "ledger/snapshot.h"

enum {
    TIMELINE_MAX = 24
};

struct moment {
    double time_s;
    uint64_t number; /* counts the moments that were thinned out too */
    double total;    /* the JVM's own figure, which includes what is older than the attach */
    bool total_holds_garbage;
};

/* One site, or a sum of sites, at one moment. */
struct level {
    float bytes, objects;
    float noise; /* the variance of `bytes`, from sampling or else from the chance in arrivals */
    float gone;  /* at most this much of the previous moment's noise belonged to entries that have left */
};

struct timeline {
    struct moment moments[TIMELINE_MAX];
    guint length, limit;
    GHashTable *curves;
};

void timeline_init(struct timeline *timeline, guint limit);
void timeline_clear(struct timeline *timeline);

/* Adds a moment, at which every site is empty until timeline_set() says otherwise. */
void timeline_advance(struct timeline *timeline, double time_s, double total);
/* `departed` is the running count of the site's objects that are no longer live. */
void timeline_set(struct timeline *timeline, int site, const struct estimate *held, uint64_t departed);

/* A level for each moment, or NULL if the site was empty at all of them. */
const struct level *timeline_levels(const struct timeline *timeline, int site);
void timeline_add_levels(const struct timeline *timeline, struct level *sum, const struct level *part);
