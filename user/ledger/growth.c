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
/* A climb that has lasted this many times as long as any tooth is no longer taken for one. */
#define CLIMB_PER_TOOTH 2
#define PEAK_DEVIATIONS 3.0
/* A level curve wavers too, so a step or a recovery must stand well clear of chance. */
#define CLEAR_DEVIATIONS 4.0
/* A buffer that doubles waits twice as long each time. */
#define MAX_PAUSE_GROWTH 2.0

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
struct rise growth_between(const struct timeline *timeline, const struct level *levels, guint first,
                           guint last)
{
    const struct level *from = &levels[first], *until = &levels[last];
    double gone = 0;

    for (const struct level *level = from + 1; level <= until; level++)
        gone += level->gone;
    return (struct rise){
        .bytes = until->bytes - from->bytes,
        .objects = until->objects - from->objects,
        .seconds = seconds_between(timeline, first, last),
        .error = sqrt(fabs(until->noise - from->noise + 2 * MIN(gone, from->noise))),
        .turnover = from->noise > 0 ? MIN(gone / from->noise, 1) : 0,
    };
}

struct rise growth_since(const struct timeline *timeline, const struct level *levels, guint first)
{
    return growth_between(timeline, levels, first, timeline->length - 1);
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

/* The climbs of a curve that ended in a fall. */
struct teeth {
    guint count;
    guint foot; /* of the climb that followed them */
    double longest_s;
};

static struct teeth find_teeth(const struct timeline *timeline, const struct level *levels, double least_fall)
{
    struct teeth teeth = {0};

    for (guint i = 1, peak = 0; i < timeline->length; i++) {
        if (levels[peak].bytes - levels[i].bytes >= least_fall) {
            teeth.count += !teeth.count || peak != teeth.foot; /* or else the same fall goes on */
            teeth.longest_s = MAX(teeth.longest_s, seconds_between(timeline, teeth.foot, i));
            teeth.foot = peak = i;
        } else if (levels[i].bytes > levels[peak].bytes) {
            peak = i;
        }
    }
    return teeth;
}

/* A peak may have gone on rising until just before the next moment. The total must be past its own too,
 * since it alone knows the whole height of a tooth that began before the attach. */
static bool is_past_its_peaks(const struct timeline *timeline, const struct level *levels, guint first,
                              guint foot)
{
    const struct moment *moments = timeline->moments;
    guint last = timeline->length - 1;

    for (guint i = 0; i < foot; i++) {
        double unseen = seconds_between(timeline, i, i + 1) / seconds_between(timeline, first, last);
        double peak = levels[i].bytes + unseen * (levels[last].bytes - levels[first].bytes);
        double total_peak = moments[i].total + unseen * (moments[last].total - moments[first].total);

        if (levels[last].bytes < peak + PEAK_DEVIATIONS * sqrt(levels[i].noise + levels[last].noise) ||
            moments[last].total < total_peak)
            return false;
    }
    return true;
}

/* Of a steady rise from `first`. One fall does not make a saw. */
static enum shape shape_after_falls(const struct timeline *timeline, const struct level *levels, guint first)
{
    struct rise rise = growth_since(timeline, levels, first);
    struct teeth teeth = find_teeth(timeline, levels, rise.bytes / RISE_PER_FALL);

    if (!teeth.count)
        return SHAPE_STEADY;
    if (!rise_exceeds_error(&rise, CLEAR_DEVIATIONS))
        return SHAPE_NO_GROWTH;
    if (teeth.count > 1 &&
        seconds_between(timeline, teeth.foot, timeline->length - 1) < CLIMB_PER_TOOTH * teeth.longest_s)
        return SHAPE_NO_GROWTH;
    return is_past_its_peaks(timeline, levels, first, teeth.foot) ? SHAPE_STEADY : SHAPE_RECOVERING;
}

/* Where the run of rises from this moment ends, which is at once if it does not rise. */
static guint end_of_step(const struct timeline *timeline, const struct window *window, const double *envelope,
                         guint from)
{
    guint last = timeline->length - 1;
    double rise = envelope[last] - envelope[window->at[0]];

    while (from < last && envelope[from + 1] - envelope[from] >
                              rise * MIN_PACE * share_of_window(timeline, window, from, from + 1))
        from++;
    return from;
}

/* An earlier pause may have reached into the gap between moments on either side of it. */
static bool awaits_next_step(const struct timeline *timeline, const struct level *levels,
                             const struct window *window, const double *envelope)
{
    guint last = timeline->length - 1, pause_from = 0;
    double step_bytes = 0, patience_s = -1;

    for (guint from = window->at[0], until; from < last; from = until + 1) {
        until = end_of_step(timeline, window, envelope, from);

        struct rise step = growth_between(timeline, levels, from, until);

        step.bytes = envelope[until] - envelope[from];
        if (!rise_exceeds_error(&step, CLEAR_DEVIATIONS))
            continue;
        if (step_bytes > 0)
            patience_s = MAX(patience_s, seconds_between(timeline, pause_from - 1, from + 1) *
                                             CLAMP(step.bytes / step_bytes, 1, MAX_PAUSE_GROWTH));
        step_bytes = step.bytes;
        pause_from = until;
    }
    return seconds_between(timeline, pause_from, last) <= patience_s;
}

enum shape growth_shape(const struct timeline *timeline, const struct level *levels,
                        const struct window *window)
{
    double envelope[TIMELINE_MAX] = {0};
    guint first = window->at[0], last = timeline->length - 1;
    double rise = levels[last].bytes - levels[first].bytes;

    for (guint i = 0; i <= last; i++)
        envelope[i] = levels[i].bytes;
    if (rise <= RISE_PER_FALL * flatten(envelope, first, last))
        return SHAPE_NO_GROWTH;

    enum shape shape = shape_after_falls(timeline, levels, first);

    if (shape == SHAPE_NO_GROWTH || keeps_pace(timeline, window, envelope, rise, 0))
        return shape;
    return awaits_next_step(timeline, levels, window, envelope) ? SHAPE_STEPPED : SHAPE_NO_GROWTH;
}

struct total_rise {
    double envelope[TIMELINE_MAX];
    double amount; /* 0 if it is lost among the falls */
    double fall, slack;
};

/* A total that holds garbage says only that the truth is no higher. Its fall to a clean one is no wavering,
 * but while the last total holds garbage too, those falls are the only measure of how much. */
static void read_totals(const struct timeline *timeline, double *totals)
{
    bool ends_clean = !timeline->moments[timeline->length - 1].total_holds_garbage;
    double next_clean = INFINITY;

    for (guint i = timeline->length; i-- > 0;) {
        const struct moment *moment = &timeline->moments[i];

        if (ends_clean && !moment->total_holds_garbage)
            next_clean = moment->total;
        totals[i] = MIN(moment->total, next_clean);
    }
}

/* The last total may yet fall, so the pace is the one shown before it. A collector may also leave dead
 * objects in place for a few collections (MarkSweepDeadRatio): a rise that dwarfs such falls may stall by as
 * much. */
static struct total_rise rise_of_total(const struct timeline *timeline, const struct window *window)
{
    struct total_rise total = {0};
    guint first = window->at[0], last = timeline->length - 1;

    read_totals(timeline, total.envelope);

    double fall = flatten(total.envelope, first, last);
    double settled = total.envelope[last - 1] - total.envelope[first];

    total.fall = fall;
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

/* Its falls show how far it wavers. */
struct rough_amount growth_settled_in_total(const struct timeline *timeline, const struct window *window)
{
    struct total_rise total = rise_of_total(timeline, window);

    return (struct rough_amount){total.envelope[timeline->length - 2] - total.envelope[window->at[0]],
                                 pow(total.fall / 2, 2)};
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
