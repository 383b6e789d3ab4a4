#include "judge/shifts.h"

#include <math.h>

#include "judge/curves.h"
#include "ledger/lines.h"

#define SHORTEST_SPAN_S 6.0
#define RECENT_S 6.0
/* A thread that loses its CPU at the end of a shift leaves one open by chance. */
#define FEWEST_LEFT_OPEN 6.0
#define DEVIATIONS 3.0
/* Releases come in bursts, which shifts see less than their share of. */
#define DOUBT_FACTOR 4.0
/* About so long may pass before a look finds a handle closed. */
#define LOOK_LAG_S 10.0
#define POOL_FINDS 20.0 /* more than threads leave open by chance */
/* A hot loop that causes no collection for so long leaves nothing to a Cleaner. */
#define UNCOLLECTED_S 20.0
/* A nominal size is what a handle may come to need. */
#define LEAST_PART_OF_SIZE 0.125
#define ESTIMATE_SLACK 2.0
/* Of the total's rise, what sites must claim together to be given the remainder. Shifts may see only the
 * start of each burst of work, so far less will do for a line that is still at it as they end. */
#define LEAST_CLAIMED 0.25
#define LEAST_CLAIMED_IF_CUT_SHORT 0.01
#define MOST_EARLY_IF_CUT_SHORT 0.9

enum {
    FEWEST_COLLECTIONS = 2,
    FEWEST_HEIGHTS = 3,
};

/* What a site's rise says of the total's. */
struct claim {
    double rise;    /* in captures */
    double burst;   /* the most of them that one shift added, which are one piece of evidence */
    double handles; /* that they stand for */
    double weight;  /* of its part in the total's growth */
    bool is_excessive;
    bool explains; /* enough of it to share in what no site claims */
    enum doubt doubt;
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

bool shifts_were_needed(const struct jvm_report *jvm, enum resource resource)
{
    return jvm->totals.shifts[resource].unseen_released[PARTY_ANYONE].length > 0;
}

static double size_of(const struct site_report *site)
{
    return tally_mean_size(&site->tally, site->origin->resource);
}

static bool has_nominal_size(const struct site_report *site)
{
    return resource_row(site->origin->resource)->has_sizes && !origin_row(site->origin)->is_measured;
}

/* One that was closed and made again at the same address looks open, so looks find only some of a pool's. */
static bool is_seen_releasing(const struct site_report *site, double rise, double watched_s)
{
    double found = (double)site->tally.found_closed;

    return rise < found / watched_s * LOOK_LAG_S || (found >= POOL_FINDS && 2 * found > rise);
}

static struct ruling judge_left_open(const struct site_report *site, double since_s)
{
    return curves_judge_series(&site->left_open, since_s, &(struct standard){.fewest_rises = 2});
}

/* Only a collection releases what is left to a Cleaner, as every direct buffer is. */
static enum doubt doubt_about_cleaners(const struct jvm_report *jvm, const struct site_report *site,
                                       const struct ruling *total)
{
    double now_s = series_last(&jvm->totals.shifts[site->origin->resource].total).time_s;
    double earliest_s = total->since_s - total->uneven_s;
    struct ruling own = judge_left_open(site, earliest_s);
    double since_s = own.verdict == VERDICT_OK
                         ? total->since_s
                         : CLAMP(own.since_s - own.uneven_s, earliest_s, total->since_s);

    if (account_row(origin_row(site->origin)->account)->releasing != BY_THE_PROGRAM)
        return series_rise_since(&jvm->old_collection_series, since_s) < FEWEST_COLLECTIONS
                   ? DOUBT_FEW_COLLECTIONS
                   : DOUBT_NONE;
    return series_rise_since(&jvm->collection_series, since_s) < FEWEST_COLLECTIONS &&
                   now_s - since_s < UNCOLLECTED_S
               ? DOUBT_FEW_SAMPLES
               : DOUBT_NONE;
}

static bool is_jvms_own(const struct site_report *site)
{
    return origin_is_jvm_malloc(site->origin) && !origin_is_jni_call(site->origin);
}

/* The JVM always keeps a little as it compiles. */
static double least_claimed(const struct site_report *site)
{
    return !is_jvms_own(site) && (double)site->tally.left_open_early <
                                     MOST_EARLY_IF_CUT_SHORT * (double)site->tally.left_open
               ? LEAST_CLAIMED_IF_CUT_SHORT
               : LEAST_CLAIMED;
}

static enum doubt doubt_about(const struct jvm_report *jvm, const struct site_report *site,
                              const struct claim *claim, const struct ruling *total)
{
    const struct shift_history *shifts = &jvm->totals.shifts[site->origin->resource];
    enum party party = origin_party(site->origin);
    double rise = claim->rise, since_s = total->since_s;
    double unseen = series_rise_since(&shifts->unseen_released[party], since_s);
    double missed = MAX(unseen - series_rise_since(&shifts->found_released[party], since_s), 0);
    double now_s = series_last(&shifts->total).time_s;

    if (claim->is_excessive || rise < DOUBT_FACTOR * missed ||
        is_seen_releasing(site, rise, now_s - series_at(&shifts->total, 0).time_s) ||
        2 * site->tally.unwatched > site->tally.left_open)
        return DOUBT_RELEASES_MISSED;
    if (rise - claim->burst + 1 - missed < FEWEST_LEFT_OPEN + DEVIATIONS * sqrt(unseen))
        return DOUBT_FEW_SAMPLES;
    return doubt_about_cleaners(jvm, site, total);
}

/* 0 unless it keeps rising, and the total could hold that. */
static double rise_of(const struct jvm_report *jvm, const struct site_report *site, double since_s)
{
    double rise = judge_left_open(site, since_s).verdict == VERDICT_OK
                      ? 0
                      : series_rise_since(&site->left_open, since_s);

    return rise * size_of(site) * LEAST_PART_OF_SIZE <=
                   series_rise_since(&jvm->totals.shifts[site->origin->resource].total, since_s)
               ? rise
               : 0;
}

/* Of those that stay open, and not of all: a site may free its large blocks, and keep its small ones. */
static double amount_of(const struct site_report *site, double rise, double handles)
{
    return resource_row(site->origin->resource)->has_sizes
               ? rise * (double)site->tally.left_open_bytes / (double)MAX(site->tally.left_open, 1)
               : handles;
}

/* The further a claim passes all that the total gained, the less it explains. A burst weighs no more than
 * all the other shifts. */
static struct claim claim_of(const struct jvm_report *jvm, const struct site_report *site,
                             const struct ruling *total)
{
    double rise = rise_of(jvm, site, total->since_s);
    double handles = rise * MAX((double)site->tally.unknown / (double)MAX(site->tally.left_open, 1), 1);
    double amount = amount_of(site, rise, handles);
    double most = total->rise * (has_nominal_size(site) ? 1 / LEAST_PART_OF_SIZE : ESTIMATE_SLACK);
    double burst = MIN(series_largest_step_since(&site->left_open, total->since_s), rise);
    double recurring = rise > 0 ? (rise - burst + MIN(burst, MAX(rise - burst, 1))) / rise : 0;
    struct claim claim = {rise, burst, handles,
                          recurring * (amount > most ? most * pow(most / amount, 2) : amount),
                          .is_excessive = amount > most};

    claim.doubt = claim.weight > 0 ? doubt_about(jvm, site, &claim, total) : DOUBT_NONE;
    return claim;
}

/* `pace` is its part of the total's. Streams are counted instead, as their size is nominal. */
static struct growth growth_of(const struct site_report *site, const struct claim *claim, double pace,
                               double seconds)
{
    double handles_per_s = pace / size_of(site);

    return (struct growth){handles_per_s * tally_mean_bytes(&site->tally),
                           has_nominal_size(site) && !claim->is_excessive
                               ? MAX(claim->handles / seconds, handles_per_s)
                               : handles_per_s};
}

/* The JVM's own sites claim together, and so do all the others. One that may be a pool stands alone. */
static void find_explaining(const struct jvm_report *jvm, struct claim *claims, double rise)
{
    double claimed[2] = {0};

    for (guint i = 0; i < jvm->sites->len; i++) {
        if (claims[i].doubt != DOUBT_RELEASES_MISSED)
            claimed[is_jvms_own(report_site(jvm, i))] += claims[i].weight;
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        claims[i].explains = claims[i].doubt == DOUBT_RELEASES_MISSED
                                 ? claims[i].weight >= rise * LEAST_CLAIMED
                                 : claimed[is_jvms_own(site)] >= rise * least_claimed(site);
        if (!claims[i].explains)
            claims[i].doubt = DOUBT_RELEASES_MISSED;
    }
}

/* A site that explains little gets no more than it claims. */
static void share_growth(struct jvm_report *jvm, const struct claim *claims, const struct ruling *total)
{
    double pace = ruling_pace(total), major = 0, minor = 0, minor_scale;

    for (guint i = 0; i < jvm->sites->len; i++)
        *(claims[i].explains ? &major : &minor) += claims[i].weight;
    minor_scale = MIN(pace / (major + minor), 1 / total->seconds);
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        const struct claim *claim = &claims[i];
        enum verdict verdict = claim->doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;

        if (claim->weight <= 0 || verdict >= site->verdict)
            continue;
        site->verdict = verdict;
        site->doubt = claim->doubt;
        site->growth =
            growth_of(site, claim,
                      claim->weight * (claim->explains ? (pace - minor * minor_scale) / major : minor_scale),
                      total->seconds);
    }
}

static void judge_resource(struct jvm_report *jvm, enum resource resource)
{
    const struct standard standard = {
        .patience_s = SHORTEST_SPAN_S, .longest_patience_s = SHORTEST_SPAN_S, .fewest_rises = 2};
    struct ruling total = curves_judge_series(&jvm->totals.shifts[resource].total, 0, &standard);
    g_autofree struct claim *claims = g_new0(struct claim, jvm->sites->len);

    if (total.seconds < SHORTEST_SPAN_S)
        return;
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->origin->source == SOURCE_NATIVE && site->origin->resource == resource)
            claims[i] = claim_of(jvm, site, &total);
    }
    find_explaining(jvm, claims, total.rise);
    share_growth(jvm, claims, &total);
}

void shifts_judge(struct jvm_report *jvm)
{
    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++)
        judge_resource(jvm, resource);
}
