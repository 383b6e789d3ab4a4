/* The one model: whether a curve of examinations keeps rising, by an amount that matters. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "ledger/verdict.h"

#define LEVEL_PACE (1.0 / 8) /* of the average pace */

struct reading {
    double time_s;
    double work; /* a running count of what the program has done */
    double value;
    double noise, gone; /* as in struct level; 0 if the value is no estimate */
};

/* What a curve of some kind must show. */
struct standard {
    double floor; /* the least rise that matters */
    double room;  /* until its limit; 0 if there is none to speak of */
    /* It must have grown for a quarter of the time that it was watched, within these bounds. */
    double patience_s, longest_patience_s;
    guint fewest_rises;
    double deviations;   /* by which a rise must exceed its error */
    double ran_out_at_s; /* 0 if it has not */
    double now_s;        /* the last reading may be long ago */
    bool is_over;        /* no further reading will come */
    bool has_outliers;
    bool may_level_off;  /* so its pace must not halve within all the time watched, rather than half of it */
    bool works_in_bytes; /* the readings' work is what was allocated */
};

struct ruling {
    enum verdict verdict; /* never VERDICT_BACKLOG */
    enum doubt doubt;
    /* Unless it is ok: */
    double since_s, seconds; /* for which it grew */
    double rise, error;
    double uneven_s; /* for which it grew before that, though not as a leak does */
};

/* Whether so much growth takes a telling part of the room that is left. */
bool trend_is_telling(const struct standard *standard, double rise);

struct ruling trend_judge(const struct reading *readings, guint count, const struct standard *standard);

static inline struct ruling ruling_doubted(struct ruling ruling, enum doubt doubt)
{
    ruling.verdict = VERDICT_UNCONFIRMED;
    ruling.doubt = doubt;
    return ruling;
}

static inline double ruling_pace(const struct ruling *ruling)
{
    return ruling->seconds > 0 ? ruling->rise / ruling->seconds : 0;
}
