/* Whether a curve on a timeline keeps rising, and how sure that is. */
#pragma once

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
    double error; /* the standard deviation of `bytes` */
};

/* From this moment to the latest. */
struct rise growth_since(const struct timeline *timeline, const struct level *levels, guint first);
bool rise_exceeds_error(const struct rise *rise, double deviations);

/* It rose in each third and in the tail, and by much more than it has ever fallen. */
bool growth_is_steady(const struct timeline *timeline, const struct level *levels,
                      const struct window *window);

/* The JVM's total rose all through the window, by `amount` or more, and by more than it fell. */
bool growth_shows_in_total(const struct timeline *timeline, const struct window *window, double amount);

/* Per second, over the longest window in which the total keeps rising; 0 if there is none. */
double growth_of_total(const struct timeline *timeline);
