#include "judge/curves.h"

#include <math.h>

#define COUNT_PATIENCE_S 1.5
#define LONGEST_PATIENCE_S 600.0
#define STALLED_PACE 0.33 /* of its earlier allocation; one that has only finished loading keeps more */

enum {
    FEWEST_RISES = 3
};

struct standard curves_count_standard(const struct jvm_report *jvm)
{
    return (struct standard){.patience_s = COUNT_PATIENCE_S,
                             .longest_patience_s = LONGEST_PATIENCE_S,
                             .fewest_rises = FEWEST_RISES,
                             .is_over = jvm->jvm_ended};
}

struct standard curves_gauge_standard(double patience_s, double floor)
{
    return (struct standard){.floor = floor,
                             .patience_s = patience_s,
                             .longest_patience_s = MAX(LONGEST_PATIENCE_S, patience_s),
                             .fewest_rises = FEWEST_RISES,
                             .has_outliers = true,
                             .may_level_off = true};
}

struct moment curves_last_moment(const struct jvm_report *jvm, enum examiner examiner)
{
    guint count = jvm->moments[examiner]->len;

    return count ? curves_moments(jvm, examiner)[count - 1] : (struct moment){0};
}

/* Surveys stall in a heap that is nearly full. If the program has stalled too, the latest is still current.
 */
static double time_by_work(const struct jvm_report *jvm)
{
    struct moment survey = curves_last_moment(jvm, BY_SURVEY),
                  collection = curves_last_moment(jvm, BY_COLLECTION);
    double worked_s =
        survey.time_s * ((double)collection.allocated_bytes / (double)MAX(survey.allocated_bytes, 1) - 1);

    return MIN(collection.time_s, survey.time_s + worked_s / STALLED_PACE);
}

struct standard curves_heap_standard(const struct jvm_report *jvm)
{
    struct standard standard = curves_count_standard(jvm);

    standard.floor = HEAP_FLOOR_BYTES;
    standard.room = jvm->identity.heap_max_bytes
                        ? MAX((double)jvm->identity.heap_max_bytes - (double)heap_held_bytes(jvm), 1)
                        : 0;
    standard.patience_s = HEAP_PATIENCE_S;
    standard.may_level_off = true;
    standard.now_s = time_by_work(jvm);
    standard.ran_out_at_s = jvm->heap.ran_out_at_s;
    return standard;
}

const struct level *curves_levels(const struct jvm_report *jvm, enum examiner examiner, const GArray *levels)
{
    return levels && levels->len >= jvm->moments[examiner]->len ? (const struct level *)levels->data : NULL;
}

/* Collections come with the work, until the heap is full. */
static bool counts_collections(const struct jvm_report *jvm, enum examiner examiner)
{
    return examiner == BY_COLLECTION && !jvm->heap.ran_out_at_s;
}

static struct ruling judge_readings(const struct jvm_report *jvm, enum examiner examiner,
                                    const struct reading *readings, guint count, struct standard standard)
{
    standard.works_in_bytes = examiner != BY_READING && !counts_collections(jvm, examiner);
    return trend_judge(readings, count, &standard);
}

static struct reading *place_readings(const struct jvm_report *jvm, enum examiner examiner)
{
    const struct moment *moments = curves_moments(jvm, examiner);
    struct reading *readings = g_new0(struct reading, jvm->moments[examiner]->len);

    for (guint i = 0; i < jvm->moments[examiner]->len; i++)
        readings[i] = (struct reading){moments[i].time_s, .work = (double)(counts_collections(jvm, examiner)
                                                                               ? moments[i].number
                                                                               : moments[i].allocated_bytes)};
    return readings;
}

struct ruling curves_judge_levels(const struct jvm_report *jvm, enum examiner examiner,
                                  const struct level *levels, const struct standard *standard)
{
    guint count = levels ? jvm->moments[examiner]->len : 0;
    g_autofree struct reading *readings = place_readings(jvm, examiner);

    for (guint i = 0; i < count; i++) {
        readings[i].value = levels[i].bytes;
        readings[i].noise = levels[i].noise;
        readings[i].gone = levels[i].gone;
    }
    return judge_readings(jvm, examiner, readings, count, *standard);
}

/* A total that holds garbage says only that the truth is no higher, so its fall to a later one is no
 * wavering.
 */
struct ruling curves_judge_total(const struct jvm_report *jvm, enum examiner examiner, enum total total,
                                 const struct standard *standard)
{
    const struct moment *moments = curves_moments(jvm, examiner);
    g_autofree struct reading *readings = place_readings(jvm, examiner);
    double least = 0, next_clean = INFINITY;

    for (guint i = jvm->moments[examiner]->len; i-- > 0;) {
        if (total != TOTAL_HEAP || !moments[i].heap_holds_garbage)
            next_clean = moments[i].totals[total];
        readings[i].value = MIN(moments[i].totals[total], next_clean);
        least = MIN(least, readings[i].value);
    }
    for (guint i = 0; i < jvm->moments[examiner]->len; i++)
        readings[i].value -= least;
    return judge_readings(jvm, examiner, readings, jvm->moments[examiner]->len, *standard);
}

struct ruling curves_judge_series(const struct series *series, double since_s,
                                  const struct standard *standard)
{
    g_autofree struct reading *readings = g_new(struct reading, series->length);
    guint count = 0;

    for (guint i = 0; i < series->length; i++) {
        if (series->points[i].time_s <= since_s)
            count = 0;
        readings[count++] =
            (struct reading){series->points[i].time_s, .value = (double)series->points[i].value};
    }
    return trend_judge(readings, count, standard);
}

double curves_largest_heap_rise(const struct jvm_report *jvm, guint first)
{
    double low = INFINITY, rise = 0;

    for (guint i = first; i < jvm->moments[BY_SURVEY]->len; i++) {
        low = MIN(low, curves_moments(jvm, BY_SURVEY)[i].totals[TOTAL_HEAP]);
        rise = MAX(rise, curves_moments(jvm, BY_SURVEY)[i].totals[TOTAL_HEAP] - low);
    }
    return rise;
}

double curves_heap_level_since_s(const struct jvm_report *jvm, double bytes_per_s)
{
    const struct moment *moments = curves_moments(jvm, BY_COLLECTION);
    struct moment last = curves_last_moment(jvm, BY_COLLECTION);
    guint count = jvm->moments[BY_COLLECTION]->len;
    double since_s = INFINITY, spread = 0;

    for (guint i = count; i-- > 0 && !moments[i].heap_holds_garbage && !jvm->heap.ran_out_at_s;) {
        double seconds = last.time_s - moments[i].time_s;

        spread = MAX(spread, fabs(last.totals[TOTAL_HEAP] - moments[i].totals[TOTAL_HEAP]));
        if (count - i > FEWEST_RISES && spread < bytes_per_s * seconds &&
            ((double)last.allocated_bytes - (double)moments[i].allocated_bytes) * moments[i].time_s >
                STALLED_PACE * (double)moments[i].allocated_bytes * seconds)
            since_s = moments[i].time_s;
    }
    return since_s;
}

guint curves_moment_at(const struct jvm_report *jvm, enum examiner examiner, double time_s)
{
    guint i = 0;

    while (i + 1 < jvm->moments[examiner]->len && curves_moments(jvm, examiner)[i + 1].time_s <= time_s)
        i++;
    return i;
}
