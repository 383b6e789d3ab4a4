#include "ledger/shifts.h"

#include <math.h>

#include "ledger/growth.h"
#include "ledger/report.h"

#define SHORTEST_SPAN_S 6.0
#define RECENT_S 6.0
/* A thread that loses its CPU at the end of a shift leaves one open by chance. */
#define FEWEST_LEFT_OPEN 6.0
#define DEVIATIONS 3.0
/* Releases come in bursts, which shifts see less than their share of. */
#define DOUBT_FACTOR 4.0
/* About so long may pass before a look finds a handle closed. */
#define LOOK_LAG_S 10.0
/* A hot loop that causes no collection for so long leaves nothing to a Cleaner. */
#define UNCOLLECTED_S 20.0
/* A nominal size is what a handle may come to need. */
#define LEAST_PART_OF_SIZE 0.125

enum {
    POINTS = 48,
    FEWEST_COLLECTIONS = 2,
    FEWEST_HEIGHTS = 3,
};

static bool is_in_shifts(const struct snapshot *snapshot, const struct origin *origin)
{
    return origin->source == SOURCE_NATIVE && snapshot->native.shifts[origin->resource].total;
}

void shifts_record(struct history *history)
{
    const struct snapshot *latest = &history->latest;

    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct shift_reading *reading = &latest->native.shifts[resource];
        struct shift_history *shifts = &history->shifts[resource];

        if (!reading->total)
            continue;
        series_add(&shifts->total, latest->time_s, reading->total, POINTS);
        series_add(&shifts->unseen_released, latest->time_s, reading->unseen_released, POINTS);
        series_add(&shifts->found_released, latest->time_s, reading->found_released, POINTS);
    }
    for (guint i = 0; i < sites_count(history->sites); i++) {
        struct site *site = sites_at(history->sites, i);
        struct tally tally = history_tally(history, i);

        if (is_in_shifts(latest, &site->origin) && (tally.left_open || site->left_open.length)) {
            double first_s = history->shifts[site->origin.resource].total.points[0].time_s;

            if (!site->left_open.length && first_s < latest->time_s)
                series_add(&site->left_open, first_s, 0, POINTS);
            series_add(&site->left_open, latest->time_s, tally.left_open, POINTS);
        }
    }
}

void shift_history_clear(struct shift_history *shifts)
{
    series_clear(&shifts->total);
    series_clear(&shifts->unseen_released);
    series_clear(&shifts->found_released);
}

static double steady_rise(const struct series *series, double since_s)
{
    struct floors floors = floors_since(series, since_s);

    return (double)floors_steady_rise(&floors);
}

bool shifts_total_grows(const struct history *history, enum resource resource)
{
    const struct series *total = &history->shifts[resource].total;
    guint recent = total->length, heights = 0;
    uint64_t highest = 0;

    while (recent > 1 && (total->length - recent < WINDOW_MOMENTS ||
                          total->points[recent - 1].time_s > series_last(total).time_s - RECENT_S))
        recent--;
    for (guint i = 0; i < total->length; i++) {
        heights += i >= recent && total->points[i].value > highest;
        highest = MAX(highest, total->points[i].peak);
    }
    return heights >= FEWEST_HEIGHTS && 2 * heights >= total->length - recent;
}

static double rise_since(const struct series *series, double since_s)
{
    return (double)series_last(series).value - (double)series_at(series, since_s).value;
}

/* Of the total, per second; 0 unless it rose in each third. */
static double pace_of(const struct series *total, double since_s)
{
    struct floors floors = floors_since(total, since_s);
    uint64_t rise = floors_steady_rise(&floors);

    return rise ? (double)rise / (floors.late.time_s - floors.early.time_s) : 0;
}

/* In the total's unit. */
static double size_of(const struct site_report *site)
{
    return site->origin->resource == RESOURCE_DESCRIPTOR ? 1 : MAX(tally_mean_bytes(&site->tally), 1);
}

static enum doubt doubt_about(const struct history *history, const struct site_report *site, double rise,
                              double since_s)
{
    const struct shift_history *shifts = &history->shifts[site->origin->resource];
    double unseen = rise_since(&shifts->unseen_released, since_s);
    double missed = MAX(unseen - rise_since(&shifts->found_released, since_s), 0);
    double now_s = series_last(&shifts->total).time_s;
    double closed_per_s = (double)site->tally.found_closed / (now_s - series_at(&shifts->total, 0).time_s);

    if (rise < DOUBT_FACTOR * missed || rise < closed_per_s * LOOK_LAG_S ||
        2 * site->tally.unwatched > site->tally.left_open)
        return DOUBT_RELEASES_MISSED;
    if (rise - missed < FEWEST_LEFT_OPEN + DEVIATIONS * sqrt(unseen))
        return DOUBT_FEW_SAMPLES;
    /* Only a collection releases what is left to a Cleaner, as every direct buffer is. */
    if (g_str_equal(site->origin->class_name, DIRECT_BUFFER_CLASS))
        return rise_since(&history->old_collections, since_s) < FEWEST_COLLECTIONS ? DOUBT_FEW_COLLECTIONS
                                                                                   : DOUBT_NONE;
    return rise_since(&history->collections, since_s) < FEWEST_COLLECTIONS && now_s - since_s < UNCOLLECTED_S
               ? DOUBT_FEW_SAMPLES
               : DOUBT_NONE;
}

/* 0 unless it rose in each third, and the total could hold that. */
static double rise_of(const struct history *history, const struct site_report *site, double since_s)
{
    const struct series *held = &sites_at(history->sites, site->index)->left_open;
    double rise = held->length && steady_rise(held, since_s) ? rise_since(held, since_s) : 0;

    return rise * size_of(site) * LEAST_PART_OF_SIZE <=
                   rise_since(&history->shifts[site->origin->resource].total, since_s)
               ? rise
               : 0;
}

static void judge_stretch(struct jvm_report *jvm, const struct history *history, enum resource resource,
                          double since_s)
{
    double pace = pace_of(&history->shifts[resource].total, since_s), all_rises = 0;
    g_autofree double *rises = g_new0(double, jvm->sites->len);

    for (guint i = 0; pace && i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        if (site->origin->source == SOURCE_NATIVE && site->origin->resource == resource) {
            rises[i] = rise_of(history, site, since_s);
            all_rises += rises[i] * size_of(site);
        }
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);
        enum doubt doubt = rises[i] > 0 ? doubt_about(history, site, rises[i], since_s) : DOUBT_NONE;
        enum verdict verdict = doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;

        if (rises[i] <= 0 || verdict >= site->verdict)
            continue;
        site->verdict = verdict;
        site->doubt = doubt;
        site->growth.objects_per_s = pace * rises[i] / all_rises;
        site->growth.bytes_per_s = site->growth.objects_per_s * tally_mean_bytes(&site->tally);
    }
}

/* The whole time in shifts, and then ever later halves, for growth that began late. */
void shifts_judge(struct jvm_report *jvm, const struct history *history)
{
    for (enum resource resource = 0; resource < RESOURCE_COUNT; resource++) {
        const struct series *total = &history->shifts[resource].total;
        double until_s = series_last(total).time_s, whole_s = until_s - series_at(total, 0).time_s;

        for (int halvings = 0; ldexp(whole_s, -halvings) >= SHORTEST_SPAN_S; halvings++)
            judge_stretch(jvm, history, resource, until_s - ldexp(whole_s, -halvings));
    }
}
