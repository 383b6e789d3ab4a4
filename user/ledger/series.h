/* A count over time, in bounded memory: the older a stretch is, the fewer of its readings remain. Thinning
 * keeps the low readings, since verdicts rest on a count's floor. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct point {
    double time_s;
    uint64_t value;
    uint64_t peak; /* the highest reading since the previous point, this one included */
};

/* All zeroes is an empty series. A run of equal readings is kept as its first and its last. */
struct series {
    struct point *points;
    guint length;
};

/* Times must increase. `limit` is the most points to keep: 4 or more, and the same in every call. */
void series_add(struct series *series, double time_s, uint64_t value, guint limit);
struct series series_copy(const struct series *series);
void series_clear(struct series *series);

/* Both give a point of zeroes for an empty series. */
struct point series_last(const struct series *series);
/* The last point at or before this time, or else the first one. */
struct point series_at(const struct series *series, double time_s);
double series_rise_since(const struct series *series, double since_s);
/* None is negative. */
double series_largest_step_since(const struct series *series, double since_s);
double series_pace_since(const struct series *series, double since_s);
double series_peak_rise_since(const struct series *series, double since_s);

/* Its points up to this time, which stay its own. */
struct series series_until(const struct series *series, double time_s);

/* The lowest point from one time to another, the latest of equals. Where the stretch holds none, the lower of
 * its two neighbours stands in. */
struct point series_floor(const struct series *series, double from_s, double until_s);
