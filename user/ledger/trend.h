/* Which way the finalizer queue is going. */
#pragma once

#include <stdbool.h>

#include "ledger/series.h"

/* Readings over less time than this show no trend. A little under three readings a second apart. */
#define TREND_MIN_SPAN_S 1.8

enum direction {
    TREND_UNKNOWN, /* never read, or not for long enough */
    TREND_EMPTY,
    TREND_SHRINKING,
    TREND_LEVEL, /* no lasting growth */
    TREND_GROWING,
};

struct trend {
    enum direction direction;
    double per_second;
    double since_s; /* where the growth began */
    uint64_t rise;  /* since then; 0 unless growing */
};

/* For a queue that is being served. `finalized` is the running count of the objects that left it. */
struct trend trend_of_floor(const struct series *length, const struct series *finalized);

/* For a queue that nothing leaves, where every rise lasts. */
struct trend trend_of_length(const struct series *length);

/* The lowest point in each third of a stretch of time. */
struct floors {
    struct point early, middle, late;
};

/* From this time to the end of the series. */
struct floors floors_since(const struct series *series, double since_s);
/* By how much the floor rose, if it did so twice; otherwise 0. */
uint64_t floors_steady_rise(const struct floors *floors);

/* When the series last stood at its lowest, or next to it. */
double last_low_s(const struct series *series);
