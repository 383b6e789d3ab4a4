/* Rises are measured on a curve's lower envelope, the least that it holds from each moment on. What is freed
 * later then never counts as growth. */
#include "ledger/growth.h"

#include <math.h>

#define MIN_SPAN_S 1.5
/* A late window is at least this share of the timeline, or this long. */
#define LATE_SHARE 0.25
#define LATE_ENOUGH_S 600.0
/* Each window is another chance for noise, so the later ones need more than the fewest moments. */
#define LATE_MOMENTS 6
#define NEXT_WINDOW_SHARE 0.75
/* Collections in a burst are one look, not several. */
#define MIN_THIRD_SHARE 0.05
#define TAIL_SHARE 0.2
/* Each part of a window has to rise at this share of the window's pace. */
#define MIN_PACE (1.0 / 3)
/* One tooth of a saw rises as far as it falls, and thinning can hide part of the fall. */
#define RISE_PER_FALL 2

static double seconds_between(const struct timeline *timeline, guint from, guint until)
{
    return timeline->moments[until].time_s - timeline->moments[from].time_s;
}

static guint nearest_moment(const struct timeline *timeline, double time_s, guint from, guint until)
{
    while (from < until && timeline->moments[from].time_s + timeline->moments[from + 1].time_s < 2 * time_s)
        from++;
    return from;
}

static bool place_window(const struct timeline *timeline, guint first, struct window *window)
{
    guint last = timeline->length - 1;
    double first_s = timeline->moments[first].time_s, span_s = seconds_between(timeline, first, last);
    guint early = nearest_moment(timeline, first_s + span_s / 3, first + 1, last - 2);
    guint late = nearest_moment(timeline, first_s + span_s * 2 / 3, early + 1, last - 1);

    *window = (struct window){{first, early, late, last}, last - 1};
    while (window->tail > late && seconds_between(timeline, window->tail, last) < span_s * TAIL_SHARE)
        window->tail--;
    for (guint i = 1; i < WINDOW_MOMENTS; i++)
        if (seconds_between(timeline, window->at[i - 1], window->at[i]) < span_s * MIN_THIRD_SHARE)
            return false;
    return true;
}

guint growth_windows(const struct timeline *timeline, struct window windows[static TIMELINE_MAX])
{
    double longest_s = INFINITY, shortest_s = MIN_SPAN_S;
    guint count = 0;

    for (guint first = 0; first + WINDOW_MOMENTS <= timeline->length; first++) {
        double span_s = seconds_between(timeline, first, timeline->length - 1);

        if (count && first + LATE_MOMENTS > timeline->length)
            break;
        if (span_s > longest_s || span_s < shortest_s || !place_window(timeline, first, &windows[count]))
            continue;
        if (!count++)
            shortest_s = CLAMP(span_s * LATE_SHARE, MIN_SPAN_S, LATE_ENOUGH_S);
        longest_s = span_s * NEXT_WINDOW_SHARE;
    }
    return count;
}

/* An entry that is there at both moments is the same draw, and cancels. Only those that came or went count.
 */
struct rise growth_since(const struct timeline *timeline, const struct level *levels, guint first)
{
    const struct level *from = &levels[first], *until = &levels[timeline->length - 1];
    double gone = 0;

    for (const struct level *level = from + 1; level <= until; level++)
        gone += level->gone;
    return (struct rise){
        .bytes = until->bytes - from->bytes,
        .objects = until->objects - from->objects,
        .seconds = seconds_between(timeline, first, timeline->length - 1),
        .error = sqrt(fabs(until->noise - from->noise + 2 * MIN(gone, from->noise))),
    };
}

bool rise_exceeds_error(const struct rise *rise, double deviations)
{
    return rise->bytes > 0 && rise->bytes >= deviations * rise->error;
}

/* Turns values into their lower envelope, from the last back to `first`. Returns their largest fall. */
static double flatten(double *values, guint first, guint last)
{
    double fall = 0;

    for (guint i = last; i-- > first;) {
        fall = MAX(fall, values[i] - values[i + 1]);
        values[i] = MIN(values[i], values[i + 1]);
    }
    return fall;
}

/* A leak may keep pace with the clock or with the work done, and collections come with the work. */
static double share_of_window(const struct timeline *timeline, const struct window *window, guint from,
                              guint until)
{
    const struct moment *moments = timeline->moments;
    guint first = window->at[0], last = timeline->length - 1;

    return MIN(seconds_between(timeline, from, until) / seconds_between(timeline, first, last),
               (double)(moments[until].number - moments[from].number) /
                   (moments[last].number - moments[first].number));
}

static bool keeps_pace(const struct timeline *timeline, const struct window *window, const double *envelope,
                       double amount, double slack)
{
    const guint *at = window->at;
    const guint parts[][2] = {{at[0], at[1]}, {at[1], at[2]}, {at[2], at[3]}, {window->tail, at[3]}};

    for (guint i = 0; i < G_N_ELEMENTS(parts); i++) {
        guint from = parts[i][0], until = parts[i][1];

        if (envelope[until] - envelope[from] + slack <=
            amount * MIN_PACE * share_of_window(timeline, window, from, until))
            return false;
    }
    return true;
}

bool growth_is_steady(const struct timeline *timeline, const struct level *levels,
                      const struct window *window)
{
    double envelope[TIMELINE_MAX] = {0};
    guint last = timeline->length - 1;
    double rise = levels[last].bytes - levels[window->at[0]].bytes;

    for (guint i = 0; i <= last; i++)
        envelope[i] = levels[i].bytes;
    return rise > RISE_PER_FALL * flatten(envelope, 0, last) &&
           keeps_pace(timeline, window, envelope, rise, 0);
}

struct total_rise {
    double envelope[TIMELINE_MAX];
    double amount; /* 0 if it is lost among the falls */
    double slack;
};

/* The last total may yet fall, so the pace is the one shown before it. A collector may also leave dead
 * objects in place for a few collections (MarkSweepDeadRatio): a rise that dwarfs such falls may stall by as
 * much. */
static struct total_rise rise_of_total(const struct timeline *timeline, const struct window *window)
{
    struct total_rise total = {0};
    guint first = window->at[0], last = timeline->length - 1;

    for (guint i = 0; i <= last; i++)
        total.envelope[i] = timeline->moments[i].total;

    double fall = flatten(total.envelope, first, last);
    double settled = total.envelope[last - 1] - total.envelope[first];

    if (settled > fall)
        total.amount = MIN(settled / share_of_window(timeline, window, first, last - 1),
                           total.envelope[last] - total.envelope[first]);
    if (settled > RISE_PER_FALL * fall)
        total.slack = fall;
    return total;
}

bool growth_shows_in_total(const struct timeline *timeline, const struct window *window, double amount)
{
    struct total_rise total = rise_of_total(timeline, window);

    return total.amount > amount && keeps_pace(timeline, window, total.envelope, amount, total.slack);
}

double growth_of_total(const struct timeline *timeline)
{
    struct window windows[TIMELINE_MAX];
    guint count = growth_windows(timeline, windows);

    for (guint i = 0; i < count; i++) {
        struct total_rise total = rise_of_total(timeline, &windows[i]);

        if (total.amount > 0 && keeps_pace(timeline, &windows[i], total.envelope, total.amount, total.slack))
            return total.amount / seconds_between(timeline, windows[i].at[0], timeline->length - 1);
    }
    return 0;
}
