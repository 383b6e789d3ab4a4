#include "judge/gauges.h"

#include <math.h>

#include "judge/classes.h"
#include "judge/curves.h"
#include "judge/holders.h"

#define SPENT_SHARE 0.95
#define UNSTEADY_HINT_S 40.0
#define HELD_PER_DROPPED 4
/* What the JVM allocates for itself as these grow: its collector's tables, and its notes of each class,
 * method and thread. */
#define PART_OF_HEAP (1.0 / 12)
#define MEMORY_PER_METASPACE 2
#define BYTES_PER_THREAD 128e3
/* With no site to blame, native memory must grow by more than a compiler takes. */
#define UNBLAMED_FLOORS 8
#define OPEN_AFTER_S 15.0
#define MOST_OF 0.75
#define STEP_S 10.0

enum {
    FEWEST_COLLECTIONS = 2,
    FEWEST_WRAPPERS = 2,
};

static double spent_since_s(const struct series *series, uint64_t limit)
{
    double since_s = INFINITY;

    for (guint i = series->length;
         limit && i-- > 0 && (double)series->points[i].value >= SPENT_SHARE * (double)limit;)
        since_s = series->points[i].time_s;
    return since_s;
}

double gauge_spent_since_s(const struct totals *totals, const struct gauge_reading *gauges,
                           enum account_kind kind)
{
    return spent_since_s(&totals->used[kind], gauges->accounts[kind].limit);
}

/* Of the process, only what lies outside the heap, the code and the files. */
static struct series leakable_memory(const struct totals *totals)
{
    struct series sum = series_copy(&totals->memory[MEMORY_REST]);

    for (guint i = 0; i < sum.length; i++) {
        static const enum memory_part OTHERS[] = {MEMORY_METASPACE, MEMORY_STACKS, MEMORY_DIRECT};

        for (guint j = 0; j < G_N_ELEMENTS(OTHERS); j++)
            sum.points[i].value += series_at(&totals->memory[OTHERS[j]], sum.points[i].time_s).value;
    }
    return sum;
}

/* The allocator keeps what it took for the most classes that there were. */
static double explained_by_jvm(const struct totals *totals, double since_s)
{
    return PART_OF_HEAP * MAX(series_rise_since(&totals->memory[MEMORY_HEAP], since_s), 0) +
           series_peak_rise_since(&totals->memory[MEMORY_METASPACE], since_s) +
           MAX(series_rise_since(&totals->memory[MEMORY_CODE], since_s), 0) +
           BYTES_PER_THREAD * MAX(series_rise_since(&totals->used[ACCOUNT_THREADS], since_s), 0);
}

/* A warm-up is steep, so only an account that has none is convicted early by the room that it takes. */
static struct standard standard_of(const struct gauge_reading *gauges, enum account_kind kind, bool is_over)
{
    const struct account_row *row = account_row(kind);
    struct allowance allowance = gauges->accounts[kind];
    struct standard standard = curves_gauge_standard(row->patience_s, row->floor);

    if (!row->warms_up) {
        standard.room = allowance.limit ? MAX((double)allowance.limit - (double)allowance.used, 1) : 0;
        standard.is_over = is_over;
    }
    return standard;
}

/* Whether the latest survey found dropped wrappers that any collection might release. */
static bool has_garbage(const struct totals *totals, enum account_kind kind)
{
    const struct account_row *row = account_row(kind);

    return row->releasing == BY_ANY_COLLECTION &&
           series_last(&totals->dropped[row->wrapper]).value > FEWEST_WRAPPERS;
}

static struct ruling judge_curve(const struct totals *totals, const struct gauge_reading *gauges,
                                 enum account_kind kind, const struct series *used, bool is_over)
{
    __attribute__((cleanup(series_clear))) struct series curve =
        kind == ACCOUNT_PROCESS_MEMORY ? leakable_memory(totals) : series_copy(used);
    struct standard standard = standard_of(gauges, kind, is_over);
    double spent_s = gauge_spent_since_s(totals, gauges, kind);
    struct ruling ruling;

    /* Garbage comes in bursts, so no steep rise of it convicts early. */
    if (has_garbage(totals, kind))
        standard.room = 0;
    if (isfinite(spent_s) && kind != ACCOUNT_PROCESS_MEMORY) {
        curve = series_until(&curve, spent_s);
        standard.ran_out_at_s = spent_s;
        standard.room = (double)gauges->accounts[kind].limit;
    }
    ruling = curves_judge_series(&curve, 0, &standard);
    if (kind == ACCOUNT_NATIVE_MEMORY && ruling.verdict != VERDICT_OK) {
        double unexplained = ruling.rise - explained_by_jvm(totals, ruling.since_s);

        if (unexplained < standard.floor)
            return (struct ruling){.verdict = VERDICT_OK};
        if (unexplained < UNBLAMED_FLOORS * standard.floor && ruling.verdict == VERDICT_LEAK)
            ruling = ruling_doubted(ruling, DOUBT_TOO_SOON);
    }
    if (ruling.verdict == VERDICT_UNCONFIRMED && account_row(kind)->warms_up &&
        ruling.seconds < (ruling.doubt == DOUBT_UNSTEADY ? UNSTEADY_HINT_S : GAUGE_HINT_S))
        return (struct ruling){.verdict = VERDICT_OK};
    return ruling;
}

/* One step is no trend, but the probes must be on before the next. */
static bool has_stepped_up(const struct totals *totals, enum account_kind kind)
{
    const struct series *used = &totals->used[kind];
    double since_s = series_last(used).time_s - STEP_S, floor = account_row(kind)->floor;

    return kind == ACCOUNT_NATIVE_MEMORY
               ? series_rise_since(used, since_s) - explained_by_jvm(totals, since_s) >=
                     UNBLAMED_FLOORS * floor / 2
               : series_rise_since(used, since_s) >= floor;
}

bool gauge_grows(const struct totals *totals, const struct gauge_reading *gauges, enum account_kind kind)
{
    return has_stepped_up(totals, kind) ||
           judge_curve(totals, gauges, kind, &totals->used[kind], false).verdict != VERDICT_OK ||
           (kind == ACCOUNT_CLASSES && classes_held_grow(totals));
}

bool gauge_was_collected(const struct jvm_report *jvm, enum account_kind kind)
{
    enum releasing releasing = account_row(kind)->releasing;

    return releasing == BY_THE_PROGRAM ||
           series_rise_since(releasing == BY_OLD_COLLECTION ? &jvm->old_collection_series
                                                            : &jvm->collection_series,
                             jvm_running_s(jvm) / 3) >= FEWEST_COLLECTIONS;
}

bool gauge_has_capacities(const struct totals *totals, enum account_kind kind)
{
    return account_row(kind)->wrapper == WRAPPER_BUFFER && series_last(&totals->held_capacity).value;
}

/* What surveys have found of an account's wrappers, and what one of their units is in the account's. */
struct surveyed {
    const struct series *held, *dropped;
    double unit;
};

/* Buffers whose capacities are unknown are taken to be of one size. */
static struct surveyed surveyed_of(const struct totals *totals, enum account_kind kind)
{
    const struct account_row *row = account_row(kind);
    struct surveyed counted = {&totals->held[row->wrapper], &totals->dropped[row->wrapper], 1};
    struct point last = series_last(counted.held);

    if (row->wrapper != WRAPPER_BUFFER)
        return counted;
    if (gauge_has_capacities(totals, kind))
        return (struct surveyed){&totals->steady_capacity, &totals->dropped_capacity, 1};
    counted.unit = (double)series_at(&totals->used[kind], last.time_s).value /
                   (double)MAX(last.value + series_last(counted.dropped).value, 1);
    return counted;
}

/* Where collections are what releases a resource, its growth may be garbage. Surveys tell. */
static struct ruling hear_surveys(struct jvm_report *jvm, enum account_kind kind, struct ruling ruling)
{
    const struct account_row *row = account_row(kind);
    const struct series *held = &jvm->totals.held[row->wrapper],
                        *dropped = &jvm->totals.dropped[row->wrapper];
    struct standard standard = curves_gauge_standard(0, FEWEST_WRAPPERS);
    struct surveyed sized = surveyed_of(&jvm->totals, kind);
    bool is_held = curves_judge_series(sized.held, ruling.since_s, &standard).verdict != VERDICT_OK;
    bool is_dropped =
        series_rise_since(dropped, ruling.since_s) > (row->is_in_bytes ? FEWEST_WRAPPERS : ruling.rise / 2);
    double held_rise = is_held ? series_rise_since(sized.held, ruling.since_s) : 0,
           dropped_rise = series_rise_since(sized.dropped, ruling.since_s);

    if (is_held && held_rise > HELD_PER_DROPPED * dropped_rise)
        return ruling;
    if (gauge_was_collected(jvm, kind)) {
        jvm->accounts[kind].awaits_collection = is_dropped && (!is_held || dropped_rise > held_rise);
        return ruling;
    }
    if (series_last(held).time_s < ruling.since_s + ruling.seconds / 2)
        return ruling_doubted(ruling, DOUBT_NO_OLD_COLLECTION);
    /* Native code maps files with no wrapper. */
    return row->wrapper == WRAPPER_MAPPING && !is_dropped ? ruling : (struct ruling){.verdict = VERDICT_OK};
}

static struct ruling judge_held(const struct jvm_report *jvm, enum account_kind kind)
{
    const struct account_row *row = account_row(kind);
    struct surveyed sized = surveyed_of(&jvm->totals, kind);
    struct standard standard = curves_gauge_standard(row->patience_s, row->floor / MAX(sized.unit, 1));
    struct ruling ruling;

    standard.room = standard_of(&jvm->gauges, kind, false).room / MAX(sized.unit, 1);
    ruling = curves_judge_series(sized.held, 0, &standard);
    ruling.rise *= sized.unit;
    return ruling;
}

/* Neither the dead nor a cache takes the blame while a leak beside them only awaits its verdict. */
static bool overrules(const struct jvm_report *jvm, enum account_kind kind, const struct ruling *held,
                      const struct ruling *used)
{
    if (!gauge_has_capacities(&jvm->totals, kind) && !has_garbage(&jvm->totals, kind))
        return false;
    return held->verdict == VERDICT_LEAK ||
           (held->doubt == DOUBT_TOO_SOON && ruling_pace(held) < MOST_OF * ruling_pace(used));
}

/* Garbage can hide what stays, or swell it, but surveys count that alone. The whole must bear them out. */
static struct ruling hear_held(struct jvm_report *jvm, enum account_kind kind, struct ruling ruling)
{
    const struct series *whole =
        gauge_has_capacities(&jvm->totals, kind) ? &jvm->totals.held_capacity : &jvm->totals.used[kind];
    struct ruling own = judge_held(jvm, kind);

    if ((own.verdict >= ruling.verdict && !overrules(jvm, kind, &own, &ruling)) ||
        (double)series_last(whole).value <= (double)series_floor(whole, 0, INFINITY).value + own.rise / 2)
        return ruling;
    jvm->accounts[kind].awaits_collection = false;
    return own;
}

bool gauge_native_growth_is_open(const struct jvm_report *jvm)
{
    const struct account_ruling *account = &jvm->accounts[ACCOUNT_NATIVE_MEMORY];

    return account->doubt == DOUBT_TOO_SOON && account->growing_s > MAX(jvm_running_s(jvm) / 2, OPEN_AFTER_S);
}

/* Classes that await unloading swell the process, so it is then held to the growth of its parts. Those have
 * been judged already. */
static struct ruling hear_parts(const struct jvm_report *jvm, struct ruling ruling)
{
    double pace = jvm->accounts[ACCOUNT_NATIVE_MEMORY].growth_per_s +
                  jvm->accounts[ACCOUNT_DIRECT_MEMORY].growth_per_s +
                  MEMORY_PER_METASPACE * jvm->accounts[ACCOUNT_CLASSES].metaspace_per_s +
                  series_pace_since(&jvm->totals.memory[MEMORY_STACKS], ruling.since_s);

    ruling.rise = MIN(ruling.rise, pace * ruling.seconds);
    return ruling.rise < account_row(ACCOUNT_PROCESS_MEMORY)->floor ? (struct ruling){.verdict = VERDICT_OK}
                                                                    : ruling;
}

static struct ruling judge_account(struct jvm_report *jvm, enum account_kind kind)
{
    const struct account_row *row = account_row(kind);
    const struct series *used = kind == ACCOUNT_CLASSES ? classes_to_judge(jvm) : &jvm->totals.used[kind];
    bool counts_held = used != &jvm->totals.used[kind];
    struct ruling ruling = judge_curve(&jvm->totals, &jvm->gauges, kind, used, jvm->jvm_ended);

    if (ruling.verdict != VERDICT_OK && row->releasing != BY_THE_PROGRAM && !counts_held)
        ruling = hear_surveys(jvm, kind, ruling);
    if (row->releasing == BY_ANY_COLLECTION)
        return hear_held(jvm, kind, ruling);
    if (kind == ACCOUNT_CLASSES)
        return classes_hear_loaders(jvm, ruling);
    return kind == ACCOUNT_PROCESS_MEMORY && classes_include_garbage(jvm) ? hear_parts(jvm, ruling) : ruling;
}

static bool is_filling_a_cache(const struct jvm_report *jvm, enum account_kind kind)
{
    const struct holder *holder = heap_survey_holder(jvm->survey, jvm->accounts[kind].holder);
    struct allowance allowance = jvm->gauges.accounts[kind];

    return holder && holder->evicts && !jvm->accounts[kind].awaits_collection &&
           (double)allowance.used < CROWDED_SHARE * (double)allowance.limit;
}

void gauges_judge(struct jvm_report *jvm)
{
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        struct account_ruling *account = &jvm->accounts[kind];
        struct ruling ruling;

        *account = (struct account_ruling){.holder = account->holder};
        ruling = judge_account(jvm, kind);
        if (ruling.verdict != VERDICT_OK && is_filling_a_cache(jvm, kind))
            ruling = ruling_doubted(ruling, DOUBT_EVICTS);
        account->verdict = ruling.verdict;
        account->doubt = ruling.doubt;
        account->growth_per_s = ruling_pace(&ruling);
        account->growing_s = ruling.seconds;
    }
}
