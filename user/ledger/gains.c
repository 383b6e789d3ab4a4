#include "ledger/gains.h"

#include <math.h>

#define FEWEST_GAINED_WRAPPERS 3
#define LEAST_GAINED_CAPACITY 1e5 /* as for a site */
#define CHANGE_PER_SETBACK 2
#define GOOD_PART (1.0 / 3)

struct side {
    double most, sum;
    guint leader;
};

/* A cache that drops entries by itself must not hide a leak beside it, so those compete apart. */
struct contest {
    struct side caches, others;
};

static void enter(struct contest *contest, const struct holder *holder, guint rank, double gain)
{
    struct side *side = holder && holder->evicts ? &contest->caches : &contest->others;

    side->leader = gain > side->most ? rank : side->leader;
    side->most = MAX(side->most, gain);
    side->sum += gain;
}

/* `all` is what the contest's holders and any others have gained. */
static guint winner(const struct contest *contest, double all, double least_gain, double telling_gain)
{
    bool is_of_caches = contest->others.sum < MIN(GOOD_PART * contest->caches.sum, telling_gain);
    const struct side *side = is_of_caches ? &contest->caches : &contest->others;

    return side->most > MAX(least_gain, GOOD_PART * (is_of_caches ? all : all - contest->caches.sum))
               ? side->leader
               : 0;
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
    const struct holder *holder;

    for (guint rank = 1; (holder = heap_survey_holder(examinations->survey, rank)); rank++)
        enter(&contest, holder, rank, wrappers_gained_by(examinations, holder, wrapper));
    return all >= FEWEST_GAINED_WRAPPERS ? winner(&contest, all, least_gain, INFINITY) : 0;
}

/* Held between its neighbours, as a survey may catch a collection while it is being copied. */
static double smoothed(const struct level *levels, guint i, guint last)
{
    double before = levels[i ? i - 1 : i].bytes, after = levels[MIN(i + 1, last)].bytes;

    return CLAMP(levels[i].bytes, MIN(before, after), MAX(before, after));
}

/* NULL unless they have gone one way by well more than they ever went back. */
static const struct level *steady_capacities(const struct timeline *capacities, gconstpointer key)
{
    const struct level *levels = timeline_levels(capacities, key);
    guint last = capacities->length - 1;
    double change = levels ? levels[last].bytes - levels[0].bytes : 0, farthest = -INFINITY, setback = 0;

    for (guint i = 0; levels && i <= last; i++) {
        double way = copysign(1, change) * smoothed(levels, i, last);

        farthest = MAX(farthest, way);
        setback = MAX(setback, farthest - way);
    }
    return fabs(change) > CHANGE_PER_SETBACK * setback ? levels : NULL;
}

static bool is_cache(const struct heap_survey *survey, gconstpointer key)
{
    const struct holder *holder;

    for (guint rank = 1; (holder = heap_survey_holder(survey, rank)); rank++) {
        if (holder->key == key)
            return holder->evicts;
    }
    return false;
}

struct series gains_capacity(const struct examinations *examinations)
{
    const struct timeline *capacities = &examinations->capacities;
    const struct holder *leader =
        heap_survey_holder(examinations->survey, gains_holder(examinations, WRAPPER_BUFFER, 0));
    double sums[TIMELINE_MAX] = {0};
    struct series series = {0};
    GHashTableIter curves;
    gpointer key;

    g_hash_table_iter_init(&curves, capacities->curves);
    while (g_hash_table_iter_next(&curves, &key, NULL)) {
        const struct level *levels = steady_capacities(capacities, key);

        if (!levels || (leader && !leader->evicts && is_cache(examinations->survey, key)))
            continue;
        for (guint i = 0; i < capacities->length; i++)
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
        const struct holder *holder = heap_survey_holder(examinations->survey, rank);
        const struct level *levels = steady_capacities(capacities, holder ? holder->key : UNLISTED_HOLDERS);

        enter(&contest, holder, rank,
              levels ? MAX(levels[capacities->length - 1].bytes - levels[since].bytes, 0) : 0);
    }
    return winner(&contest, contest.caches.sum + contest.others.sum, LEAST_GAINED_CAPACITY,
                  account_row(ACCOUNT_DIRECT_MEMORY)->floor);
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
