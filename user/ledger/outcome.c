#include "ledger/outcome.h"

#include <math.h>

#include "accounts/accounts.h"
#include "judge/curves.h"
#include "judge/holders.h"

#define SAME_RATE_FACTOR 1.5
#define IDLE_SHARE 0.25      /* of the other trace's work */
#define LEAST_WORK_SHARE 0.2 /* of its allocation is taken to be work, even if it kept nearly all */
#define STILL_RISING_SHARE (1.0 / 3)
#define LONGEST_PATIENCE_S 40.0
#define TIME_TO_SPARE 1.2
#define AS_LONG_SHARE 0.8 /* of the trace that did show it is always enough */
#define SPENT_SHARE 0.9

#define TRACE_LONGER "Trace for as long as the other time, under the same load."
#define TRACE_ALIKE "Record both traces with the same options."
#define APPLY_LOAD "Trace again under the load that showed the leak."

enum {
    FEWEST_OLD_COLLECTIONS = 4,
    FEWEST_COLLECTIONS = 2,
    FEWEST_SAMPLES = 5,
};

/* A leak that one trace has, and the trace that lacks it. */
struct absence {
    const struct leak_change *change;
    const struct leak_state *seen, *unseen;
    const struct jvm_report *jvm; /* the second's */
};

static G_GNUC_PRINTF(2, 3) struct obstacle obstacle(const char *remedy, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *cause = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    return (struct obstacle){cause, remedy};
}

bool jvm_has_gauged(const struct jvm_report *jvm, enum account_kind kind)
{
    if (jvm && kind == ACCOUNT_FINALIZER_QUEUE)
        return jvm->queue.read_at_s >= 0;
    return jvm && !jvm->filtered && jvm->totals.used[kind].length;
}

static bool hides_class(const struct jvm_report *jvm, const char *class_name)
{
    bool was_created = false;

    for (guint i = 0; i < jvm->sites->len; i++) {
        if (g_str_equal(report_site(jvm, i)->origin->class_name, class_name))
            return false;
    }
    for (guint i = 0; jvm->hidden_sites && i < jvm->classes->len; i++)
        was_created |= g_str_equal(g_array_index(jvm->classes, struct class_count, i).class_name, class_name);
    return was_created;
}

static const char *blind_to_line(const struct jvm_report *jvm, const struct origin *origin)
{
    if (hides_class(jvm, origin->class_name))
        return "its --class leaves that class out";
    if (origin->source == SOURCE_NATIVE && !jvm->identity.no_probes_because)
        return jvm->identity.untraced_because[origin->resource] ||
                       (jvm->identity.symbols_wanted && !jvm->identity.is_surveyed) ||
                       (origin->resource > RESOURCE_DESCRIPTOR && !jvm->moments[BY_READING]->len)
                   ? "that resource was not traced"
                   : NULL;
    if (jvm_blind_because(jvm))
        return jvm_blind_because(jvm);
    if (origin->source == SOURCE_SAMPLED && jvm->sampling.state != SAMPLING_ON)
        return "allocations were not sampled";
    if (origin->source == SOURCE_USDT && !jvm->identity.traces_allocations)
        return "its class was not traced exactly";
    return jvm_lost_sight_of_heap(jvm) ? "collections came too fast to follow" : NULL;
}

static struct obstacle find_blindness(const struct absence *absence)
{
    const struct leak_change *change = absence->change;
    const struct jvm_report *jvm = absence->jvm;
    const char *cause;

    if (!jvm)
        return obstacle("Trace the same program both times.", "has no JVM that runs this program");
    if (change->subject == SUBJECT_LINE && (cause = blind_to_line(jvm, absence->seen->site->origin)))
        return obstacle(TRACE_ALIKE, "could not see that line, as %s", cause);
    if (change->subject == SUBJECT_HOLDER && !jvm->survey)
        return obstacle(TRACE_ALIKE, "has no survey of the heap");
    if (change->subject == SUBJECT_ACCOUNT &&
        (change->account == ACCOUNT_HEAP ? jvm->filtered : !jvm_has_gauged(jvm, change->account)))
        return obstacle(TRACE_ALIKE, "did not measure that%s", jvm->filtered ? ", under --class" : "");
    return (struct obstacle){0};
}

/* Bytes a second, from this share of the trace on. Version 1 captures have only the total. */
static double allocation_since(const struct jvm_report *jvm, double share)
{
    const struct moment *moments = curves_moments(jvm, BY_READING), *from, *last;

    if (jvm->moments[BY_READING]->len < 2)
        return ((double)jvm->sampling.covered_bytes + (double)jvm->sampling.missed_bytes) /
               MAX(jvm_running_s(jvm), 1);
    from = &moments[curves_moment_at(jvm, BY_READING, share * jvm_running_s(jvm))];
    last = &moments[jvm->moments[BY_READING]->len - 1];
    return MAX((double)last->allocated_bytes - (double)from->allocated_bytes, 0) /
           MAX(last->time_s - from->time_s, 1);
}

/* Allocation stands for the load, less that of the leak itself, which a fix may remove. */
static double work_since(const struct jvm_report *jvm, double share)
{
    double allocation = allocation_since(jvm, share);

    return MAX(allocation - jvm->heap.growth_bytes_per_s, LEAST_WORK_SHARE * allocation);
}

/* A load that stops half-way makes a leak look like a cache that has filled. */
static double load_share(const struct absence *absence)
{
    const struct jvm_report *jvm = absence->jvm, *other = absence->seen->jvm;
    double whole = work_since(jvm, 0), late = work_since(jvm, 0.5), share = 0;

    if (whole > 0)
        share = MIN(whole / MAX(work_since(other, 0), 1), (late + 1) / (work_since(other, 0.5) + 1));
    if (absence->seen->created && late >= IDLE_SHARE * whole)
        share = MAX(share, (double)absence->unseen->created / MAX(jvm_running_s(jvm), 1) /
                               ((double)absence->seen->created / MAX(jvm_running_s(other), 1)));
    return MIN(share, 1);
}

static struct obstacle find_idleness(const struct absence *absence)
{
    if (load_share(absence) >= IDLE_SHARE)
        return (struct obstacle){0};
    return obstacle(APPLY_LOAD,
                    "was nearly idle, with %.0f%% of the other's load, going by what it allocated",
                    100 * load_share(absence));
}

/* What it held over time, to be cleared; it may be empty. */
static struct series curve_of(const struct leak_change *change, const struct leak_state *state)
{
    const struct level *levels =
        state->holder ? curves_levels(state->jvm, BY_SURVEY, state->holder->levels) : NULL;
    struct series curve = {0};

    if (change->subject == SUBJECT_ACCOUNT && change->account >= FIRST_GAUGED_ACCOUNT)
        return series_copy(&state->jvm->totals.used[change->account]);
    curve.length = levels ? state->jvm->moments[BY_SURVEY]->len : 0;
    curve.points = g_new0(struct point, curve.length);
    for (guint i = 0; i < curve.length; i++) {
        curve.points[i].time_s = curves_moments(state->jvm, BY_SURVEY)[i].time_s;
        curve.points[i].value = (uint64_t)CLAMP(levels[i].bytes, 0, 1e18);
    }
    return curve;
}

/* A leak that comes in bursts, or began late, was seen to stand still for so long. */
static double longest_pause_s(const struct absence *absence)
{
    __attribute__((cleanup(series_clear))) struct series curve = curve_of(absence->change, absence->seen);
    double longest_s = 0;

    for (guint i = 1, top = 0; i < curve.length; i++) {
        const struct point *from = &curve.points[top], *now = &curve.points[i];
        double least_rise = STILL_RISING_SHARE * absence->seen->per_s * (now->time_s - now[-1].time_s);

        if ((double)now->value <= (double)from->value + least_rise)
            continue;
        longest_s = MAX(longest_s, i > top + 1 ? now->time_s - from->time_s : 0);
        top = i;
    }
    return longest_s;
}

static struct obstacle find_haste(const struct absence *absence)
{
    const struct leak_change *change = absence->change;
    const struct account_row *row = account_row(change->account);
    double least_rise = change->is_counted == row->is_in_bytes ? 0
                        : change->account == ACCOUNT_HEAP      ? HEAP_FLOOR_BYTES
                                                               : row->floor;
    double needed_s =
        MIN(MAX(row->patience_s, curves_heap_standard(absence->jvm).patience_s), LONGEST_PATIENCE_S);

    if (absence->seen->per_s > 0)
        needed_s = MAX(needed_s, least_rise / absence->seen->per_s);
    needed_s = MIN(TIME_TO_SPARE * MAX(needed_s, longest_pause_s(absence)),
                   AS_LONG_SHARE * jvm_running_s(absence->seen->jvm));
    if (jvm_running_s(absence->jvm) >= needed_s)
        return (struct obstacle){0};
    return obstacle(TRACE_LONGER, "was too short, at %.0fs where this leak needs %.0fs to show",
                    floor(jvm_running_s(absence->jvm)), ceil(needed_s));
}

static bool was_surveyed_enough(const struct absence *absence)
{
    return jvm_surveys(absence->jvm) >=
               MIN(DECIDING_SURVEYS, jvm_surveys(absence->seen->jvm) ?: DECIDING_SURVEYS) &&
           !jvm_survey_is_outdated(absence->jvm);
}

/* Those that the leak would have had among the second's. */
static double expected_samples(const struct absence *absence)
{
    return (double)absence->seen->site->tally.alive.entries * (double)absence->jvm->sampling.kept /
           (double)MAX(absence->seen->jvm->sampling.kept, 1);
}

static struct obstacle find_lack_of_examinations(const struct absence *absence)
{
    const struct leak_change *change = absence->change;
    const struct jvm_report *jvm = absence->jvm;
    const struct site_report *line = change->subject == SUBJECT_LINE ? absence->seen->site : NULL;

    if (change->account == ACCOUNT_FINALIZER_QUEUE &&
        jvm->collections < MIN(FEWEST_COLLECTIONS, absence->seen->jvm->collections ?: 1))
        return obstacle(TRACE_LONGER, "saw too few garbage collections, which are what fills the queue");
    if (change->subject == SUBJECT_HOLDER && !was_surveyed_enough(absence))
        return obstacle(TRACE_LONGER, "has too few surveys of the heap");
    if ((line ? line->origin->source != SOURCE_NATIVE : change->account == ACCOUNT_HEAP) &&
        !was_surveyed_enough(absence) && jvm->old_collections < FEWEST_OLD_COLLECTIONS)
        return obstacle(TRACE_LONGER,
                        "has too few surveys, or collections of old objects, to tell a leak from garbage");
    if (line && line->origin->source == SOURCE_SAMPLED &&
        expected_samples(absence) < MIN(FEWEST_SAMPLES, AS_LONG_SHARE * (double)line->tally.alive.entries))
        return obstacle(TRACE_LONGER, "has too few samples to show that line");
    return (struct obstacle){0};
}

/* What has reached its limit cannot grow. */
static struct obstacle find_exhaustion(const struct absence *absence)
{
    enum account_kind kind = absence->change->account;
    struct allowance allowance = absence->jvm->gauges.accounts[kind];

    if (kind == ACCOUNT_HEAP)
        allowance = (struct allowance){heap_held_bytes(absence->jvm), absence->jvm->identity.heap_max_bytes};
    if (absence->jvm->heap.ran_out_at_s)
        return obstacle("Read its report, with `jleakbpf report`.", "ran out of heap");
    if (allowance.limit && (double)allowance.used > SPENT_SHARE * (double)allowance.limit)
        return obstacle("Restart the JVM, and trace it again.", "is at its limit, with no room to grow");
    return (struct obstacle){0};
}

/* The judge needs more to convict than we do to doubt a fix. A total that collections release holds garbage.
 */
static struct obstacle find_late_rise(const struct absence *absence)
{
    __attribute__((cleanup(series_clear))) struct series curve = curve_of(absence->change, absence->unseen);
    const struct holder *first = jvm_growing_holder(absence->jvm);
    double third_s = series_last(&curve).time_s / 3,
           telling_per_s = STILL_RISING_SHARE * absence->seen->per_s * load_share(absence);
    double rise = curve.length < 2 ? 0
                                   : (double)series_floor(&curve, 2 * third_s, INFINITY).value -
                                         (double)series_floor(&curve, third_s, 2 * third_s).value;

    if (account_row(absence->change->account)->releasing == BY_THE_PROGRAM &&
        rise > MAX(telling_per_s * third_s, 1))
        return obstacle("Trace for longer, until it levels off.",
                        "shows it still rising, though not surely a leak");
    if (absence->change->account == ACCOUNT_HEAP && !absence->change->is_counted &&
        absence->jvm->heap.growth_bytes_per_s > telling_per_s &&
        !(first && first->growth_bytes_per_s > telling_per_s))
        return obstacle("Trace for longer, until it levels off.", "shows the heap as a whole still growing");
    return (struct obstacle){0};
}

static struct obstacle find_obstacle(const struct leak_change *change, enum side side)
{
    static struct obstacle (*const FINDERS[])(const struct absence *) = {
        find_blindness,  find_haste,    find_idleness, find_lack_of_examinations,
        find_exhaustion, find_late_rise};
    struct absence absence = {change, &change->sides[!side], &change->sides[side], change->sides[side].jvm};
    struct obstacle found = {0};

    for (guint i = 0; i < G_N_ELEMENTS(FINDERS) && !found.cause; i++)
        found = FINDERS[i](&absence);
    return found;
}

/* Some probes go on only while their account grows. */
bool leak_line_fell_silent(const struct leak_change *change)
{
    const struct site_report *site = change->sides[BEFORE].site;
    struct absence absence = {change, &change->sides[BEFORE], &change->sides[AFTER],
                              change->sides[AFTER].jvm};

    return site && absence.jvm && !absence.unseen->created && !account_row(change->account)->warms_up &&
           !blind_to_line(absence.jvm, site->origin) &&
           (site->origin->source != SOURCE_SAMPLED || expected_samples(&absence) >= FEWEST_SAMPLES);
}

/* The rate of a line alone is an estimate. */
static double spread_of(const struct leak_change *change, enum side side)
{
    const struct site_report *site = change->subject == SUBJECT_LINE ? change->sides[side].site : NULL;

    return site && site->tally.alive.bytes > 0
               ? MIN(margin_of(site->tally.alive.bytes_variance) / site->tally.alive.bytes, 1)
               : 0;
}

static bool is_near_one(double factor, double tolerance)
{
    return factor <= tolerance && factor * tolerance >= 1;
}

static enum outcome compare_rates(struct leak_change *change)
{
    const struct leak_state *before = &change->sides[BEFORE], *after = &change->sides[AFTER];
    double tolerance = SAME_RATE_FACTOR + hypot(spread_of(change, BEFORE), spread_of(change, AFTER));
    double load = work_since(after->jvm, 0) / MAX(work_since(before->jvm, 0), 1);

    if (change->account == ACCOUNT_FINALIZER_QUEUE &&
        (jvm_is_blocked(before->jvm) || jvm_is_blocked(after->jvm)))
        return jvm_is_blocked(before->jvm) ? OUTCOME_UNCHANGED : OUTCOME_WORSE;
    if (before->per_s <= 0 || after->per_s <= 0 || is_near_one(after->per_s / before->per_s, tolerance))
        return OUTCOME_UNCHANGED;
    if (load > 0 && !is_near_one(load, SAME_RATE_FACTOR) &&
        is_near_one(after->per_s / before->per_s / load, tolerance) &&
        2 * work_since(before->jvm, 0) > allocation_since(before->jvm, 0)) {
        change->load_factor = load;
        return OUTCOME_UNCHANGED;
    }
    return after->per_s > before->per_s ? OUTCOME_WORSE : OUTCOME_SLOWER;
}

void outcome_decide(struct leak_change *change)
{
    enum verdict before = change->sides[BEFORE].verdict, after = change->sides[AFTER].verdict;

    if (after == VERDICT_UNCONFIRMED) {
        change->outcome = OUTCOME_UNKNOWN;
    } else if (after == VERDICT_OK) {
        change->obstacle = find_obstacle(change, AFTER);
        change->outcome = change->obstacle.cause ? OUTCOME_UNKNOWN : OUTCOME_FIXED;
    } else if (before == VERDICT_OK) {
        change->obstacle = find_obstacle(change, BEFORE);
        change->outcome = change->obstacle.cause ? OUTCOME_LEAKING : OUTCOME_NEW;
    } else {
        change->outcome = compare_rates(change);
    }
}
