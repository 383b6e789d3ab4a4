#include "judge/shifts.h"

#include <math.h>

#include "judge/curves.h"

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
    FEWEST_COLLECTIONS = 2,
    FEWEST_HEIGHTS = 3,
};

bool shifts_total_grows(const struct shift_history *shifts)
{
    const struct series *total = &shifts->total;
    guint recent = total->length, heights = 0;
    uint64_t highest = 0;

    while (recent > 1 && (total->length - recent <= FEWEST_HEIGHTS ||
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

/* In the total's unit. */
static double size_of(const struct site_report *site)
{
    return site->origin->resource == RESOURCE_DESCRIPTOR ? 1 : MAX(tally_mean_bytes(&site->tally), 1);
}

static enum verdict verdict_on_left_open(const struct site_report *site, double since_s)
{
    return curves_judge_series(&site->left_open, since_s, &(struct standard){.fewest_rises = 2}).verdict;
}

/* One that was closed and made again at the same address looks open, until a pool has been all round. */
static bool may_be_recycling(const struct site_report *site, double rise, double since_s)
{
    return (double)site->tally.found_closed > rise && verdict_on_left_open(site, since_s) != VERDICT_LEAK;
}

static enum doubt doubt_about(const struct jvm_report *jvm, const struct site_report *site, double rise,
                              double since_s)
{
    const struct shift_history *shifts = &jvm->shifts[site->origin->resource];
    double unseen = rise_since(&shifts->unseen_released, since_s);
    double missed = MAX(unseen - rise_since(&shifts->found_released, since_s), 0);
    double now_s = series_last(&shifts->total).time_s;
    double closed_per_s = (double)site->tally.found_closed / (now_s - series_at(&shifts->total, 0).time_s);

    if (rise < DOUBT_FACTOR * missed || rise < closed_per_s * LOOK_LAG_S ||
        2 * site->tally.unwatched > site->tally.left_open || may_be_recycling(site, rise, since_s))
        return DOUBT_RELEASES_MISSED;
    if (rise - missed < FEWEST_LEFT_OPEN + DEVIATIONS * sqrt(unseen))
        return DOUBT_FEW_SAMPLES;
    /* Only a collection releases what is left to a Cleaner, as every direct buffer is. */
    if (g_str_equal(site->origin->class_name, DIRECT_BUFFER_CLASS))
        return rise_since(&jvm->old_collection_series, since_s) < FEWEST_COLLECTIONS ? DOUBT_FEW_COLLECTIONS
                                                                                     : DOUBT_NONE;
    return rise_since(&jvm->collection_series, since_s) < FEWEST_COLLECTIONS &&
                   now_s - since_s < UNCOLLECTED_S
               ? DOUBT_FEW_SAMPLES
               : DOUBT_NONE;
}

/* 0 unless it keeps rising, and the total could hold that. */
static double rise_of(const struct jvm_report *jvm, const struct site_report *site, double since_s)
{
    double rise =
        verdict_on_left_open(site, since_s) == VERDICT_OK ? 0 : rise_since(&site->left_open, since_s);

    return rise * size_of(site) * LEAST_PART_OF_SIZE <=
                   rise_since(&jvm->shifts[site->origin->resource].total, since_s)
               ? rise
               : 0;
}

static void judge_resource(struct jvm_report *jvm, enum resource resource)
{
    const struct standard standard = {
        .patience_s = SHORTEST_SPAN_S, .longest_patience_s = SHORTEST_SPAN_S, .fewest_rises = 2};
    struct ruling total = curves_judge_series(&jvm->shifts[resource].total, 0, &standard);
    g_autofree double *rises = g_new0(double, jvm->sites->len);
    double all_rises = 0;

    for (guint i = 0; total.seconds >= SHORTEST_SPAN_S && i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->origin->source == SOURCE_NATIVE && site->origin->resource == resource) {
            rises[i] = rise_of(jvm, site, total.since_s);
            all_rises += rises[i] * size_of(site);
        }
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        enum doubt doubt = rises[i] > 0 ? doubt_about(jvm, site, rises[i], total.since_s) : DOUBT_NONE;
        enum verdict verdict = doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;

        if (rises[i] <= 0 || verdict >= site->verdict)
            continue;
        site->verdict = verdict;
        site->doubt = doubt;
        site->growth.objects_per_s = ruling_pace(&total) * rises[i] / all_rises;
        site->growth.bytes_per_s = site->growth.objects_per_s * tally_mean_bytes(&site->tally);
    }
}

void shifts_judge(struct jvm_report *jvm)
{
    for (enum resource resource = RESOURCE_MEMORY; resource < RESOURCE_COUNT; resource++)
        judge_resource(jvm, resource);
}
