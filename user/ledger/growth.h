/* Whether a curve on a timeline keeps rising, and how sure that is. */
#pragma once

#include "ledger/shares.h"
#include "ledger/timeline.h"

enum {
    WINDOW_MOMENTS = 4
};

/* A stretch that ends at the latest moment. */
struct window {
    guint at[WINDOW_MOMENTS]; /* its first moment, those nearest to its thirds, and its last */
    guint tail;               /* where its last fifth begins */
};

/* The whole timeline and then ever later parts, for growth that began late. Returns how many there are: none
 * if the moments are too few or too close together. */
guint growth_windows(const struct timeline *timeline, struct window windows[static TIMELINE_MAX]);

struct rise {
    double bytes, objects, seconds;
    double error;    /* the standard deviation of `bytes` */
    double turnover; /* the share of the first moment's entries that left */
};

struct rise growth_between(const struct timeline *timeline, const struct level *levels, guint first,
                           guint last);
/* From this moment to the latest. */
struct rise growth_since(const struct timeline *timeline, const struct level *levels, guint first);
bool rise_exceeds_error(const struct rise *rise, double deviations);

enum shape {
    SHAPE_NO_GROWTH,
    SHAPE_STEADY,     /* it rose in each third and in the tail, and no earlier fall accounts for that */
    SHAPE_RECOVERING, /* it rose like that, but so far only to make up for a fall */
    SHAPE_STEPPED,    /* it rose in steps, and the next is not overdue */
};

enum shape growth_shape(const struct timeline *timeline, const struct level *levels,
                        const struct window *window);

/* The JVM's total rose all through the window, by `amount` or more, and by more than it fell. */
bool growth_shows_in_total(const struct timeline *timeline, const struct window *window, double amount);

/* Up to the last moment but one, since the latest total may yet fall. */
struct rough_amount growth_settled_in_total(const struct timeline *timeline, const struct window *window);

/* Per second, over the longest window in which the total keeps rising; 0 if there is none. */
double growth_of_total(const struct timeline *timeline);
