#include "ledger/gains.h"

#define FEWEST_GAINED_WRAPPERS 3
#define LEAST_GAINED_CAPACITY 1e5 /* as for a site */
#define RISE_PER_FALL 2
#define GOOD_PART (1.0 / 3)

struct contest {
    double most, sum;
    guint leader;
};

static void enter(struct contest *contest, guint rank, double gain)
{
    contest->leader = gain > contest->most ? rank : contest->leader;
    contest->most = MAX(contest->most, gain);
    contest->sum += gain;
}

static double wrappers_gained_by(const struct examinations *examinations, const struct holder *holder,
                                 enum wrapper wrapper)
{
    const struct holder *before;
    double gain = holder->wrappers[wrapper];

    for (guint i = 1; gain && (before = heap_survey_holder(examinations->first_survey, i)); i++)
        gain -= before->key == holder->key ? before->wrappers[wrapper] : 0;
    return gain >= FEWEST_GAINED_WRAPPERS ? gain : 0;
}

static guint holder_by_count(const struct examinations *examinations, enum wrapper wrapper, double least_gain)
{
    double all = (double)examinations->survey->held_wrappers[wrapper] -
                 (double)examinations->first_survey->held_wrappers[wrapper];
    struct contest contest = {0};

    for (guint rank = 1; heap_survey_holder(examinations->survey, rank); rank++)
        enter(&contest, rank,
              wrappers_gained_by(examinations, heap_survey_holder(examinations->survey, rank), wrapper));
    return all >= FEWEST_GAINED_WRAPPERS && contest.most > MAX(least_gain, GOOD_PART * all) ? contest.leader
                                                                                            : 0;
}

/* Held between its neighbours, as a survey may catch a collection while it is being copied. */
static double smoothed(const struct level *levels, guint i, guint last)
{
    double before = levels[i ? i - 1 : i].bytes, after = levels[MIN(i + 1, last)].bytes;

    return CLAMP(levels[i].bytes, MIN(before, after), MAX(before, after));
}

/* NULL unless they have risen by well more than they ever fell. */
static const struct level *rising_capacities(const struct timeline *capacities, gconstpointer key)
{
    const struct level *levels = timeline_levels(capacities, key);
    guint last = capacities->length - 1;
    double peak = 0, fall = 0;

    for (guint i = 0; levels && i <= last; i++) {
        peak = MAX(peak, smoothed(levels, i, last));
        fall = MAX(fall, peak - smoothed(levels, i, last));
    }
    return levels && levels[last].bytes - levels[0].bytes > RISE_PER_FALL * fall ? levels : NULL;
}

struct series gains_capacity(const struct examinations *examinations)
{
    const struct timeline *capacities = &examinations->capacities;
    double sums[TIMELINE_MAX] = {0};
    struct series series = {0};
    GHashTableIter curves;
    gpointer key;

    g_hash_table_iter_init(&curves, capacities->curves);
    while (g_hash_table_iter_next(&curves, &key, NULL)) {
        const struct level *levels = rising_capacities(capacities, key);

        for (guint i = 0; levels && i < capacities->length; i++)
            sums[i] += levels[i].bytes;
    }
    for (guint i = 0; i < capacities->length; i++)
        series_add(&series, capacities->moments[i].time_s, (uint64_t)sums[i], TIMELINE_MAX);
    return series;
}

static guint holder_by_capacity(const struct examinations *examinations, guint since)
{
    const struct timeline *capacities = &examinations->capacities;
    struct contest contest = {0};

    for (guint rank = 0; rank <= examinations->survey->holders->len; rank++) {
        const struct level *levels = rising_capacities(
            capacities, rank ? heap_survey_holder(examinations->survey, rank)->key : UNLISTED_HOLDERS);

        enter(&contest, rank,
              levels ? MAX(levels[capacities->length - 1].bytes - levels[since].bytes, 0) : 0);
    }
    return contest.most > MAX(LEAST_GAINED_CAPACITY, GOOD_PART * contest.sum) ? contest.leader : 0;
}

guint gains_holder(const struct examinations *examinations, enum wrapper wrapper, double least_gain)
{
    if (!examinations->survey)
        return 0;
    if (wrapper != WRAPPER_BUFFER || !examinations->survey->held_capacity)
        return holder_by_count(examinations, wrapper, least_gain);
    /* A cache may have filled early, and a leak may have stopped at the limit. */
    return holder_by_capacity(examinations, (examinations->capacities.length - 1) / 2)
               ?: holder_by_capacity(examinations, 0);
}
