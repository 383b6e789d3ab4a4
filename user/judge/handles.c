#include "judge/handles.h"

#include <math.h>

#include "judge/curves.h"
#include "judge/gauges.h"
#include "judge/holders.h"
#include "ledger/lines.h"

#define PATIENCE_S 20.0        /* a pool fills for some seconds */
#define BACKED_PATIENCE_S 10.0 /* once its account has been convicted */
#define PASSING_SHARE 0.1
#define MINOR_SHARE 0.25
#define RISE_PER_LATE_RISE 3
#define PACE_SLACK 2.5

enum {
    ENOUGH_KIN = 2,
    MOST_KEPT = 1024,
};

bool site_has_handles_of(const struct site_report *site, enum account_kind kind)
{
    return site->origin->source == SOURCE_NATIVE && origin_row(site->origin)->account == kind;
}

/* Beside collections, surveys are the better witness of classes, and of a leak that they have seen held. */
static bool needs_surveys(const struct jvm_report *jvm, const struct handle_row *row)
{
    const struct account_ruling *account = &jvm->accounts[row->account];
    enum releasing releasing = account_row(row->account)->releasing;

    return !gauge_was_collected(jvm, row->account) ||
           (releasing != BY_THE_PROGRAM && jvm_surveys(jvm) >= DECIDING_SURVEYS &&
            (releasing == BY_OLD_COLLECTION ||
             (account->verdict == VERDICT_LEAK && account->holder && !account->awaits_collection)));
}

/* That a line may seem to have. A small line of dead buffers would fit in the total beside the leak's. */
static double most_dead_bytes(const struct jvm_report *jvm)
{
    double bytes = (double)series_last(&jvm->totals.dropped_capacity).peak;

    return bytes && jvm->totals.shifts[RESOURCE_MEMORY].unseen_released[PARTY_ANYONE].length ? INFINITY
                                                                                             : 2 * bytes;
}

/* What a JVM loaded and opened at first is no room for a line that has only made garbage since. */
static void discount_warm_up(struct backing *backing)
{
    struct ruling *rise = &backing->total_rise;
    double late = series_rise_since(&backing->total, rise->since_s + rise->seconds / 2);

    rise->rise = MIN(rise->rise, RISE_PER_LATE_RISE * MAX(late, 0));
}

struct backing handles_backing(const struct jvm_report *jvm, const struct handle_row *row)
{
    const struct account_row *account = account_row(row->account);
    const struct series *total = &jvm->totals.shifts[row->resource].total;
    struct standard any_rise = curves_gauge_standard(0, 0);
    struct backing backing = {
        curves_gauge_standard(jvm->accounts[row->account].verdict == VERDICT_LEAK ? BACKED_PATIENCE_S
                                                                                  : PATIENCE_S,
                              row->floor_bytes),
        .counts_objects = !resource_row(row->resource)->has_sizes,
        .until_s = gauge_spent_since_s(&jvm->totals, &jvm->gauges, row->account),
    };

    backing.standard.has_outliers = false;
    backing.standard.is_over = jvm->jvm_ended && !account->warms_up;
    if (isfinite(backing.until_s) && jvm->accounts[row->account].verdict == VERDICT_LEAK)
        backing.standard.patience_s = 0;
    if (needs_surveys(jvm, row)) {
        backing.counts_objects = !gauge_has_capacities(&jvm->totals, row->account);
        total = backing.counts_objects ? &jvm->totals.held[row->wrapper] : &jvm->totals.steady_capacity;
        backing.doubt = total->length < 2 ? DOUBT_NO_OLD_COLLECTION : DOUBT_NONE;
    } else if (row->account != resource_row(row->resource)->account) {
        total = &jvm->totals.used[row->account];
    }
    backing.total = series_until(total, backing.until_s);
    backing.total = series_copy(&backing.total);
    backing.total_rise = curves_judge_series(&backing.total, 0, &any_rise);
    if (total == &jvm->totals.held[row->wrapper])
        discount_warm_up(&backing);
    if (total == &jvm->totals.steady_capacity)
        backing.standard.floor =
            MAX(backing.standard.floor, MIN(most_dead_bytes(jvm), MINOR_SHARE * backing.total_rise.rise));
    return backing;
}

/* The collections of a collector that is not followed are not counted. */
bool handles_are_all_new(const struct jvm_report *jvm, const struct site_report *site, double growing_s)
{
    bool awaits_collections = account_row(origin_row(site->origin)->account)->releasing != BY_THE_PROGRAM;

    return site->tally.oldest_age_s < PASSING_SHARE * growing_s ||
           (awaits_collections && !jvm->identity.unfollowed_because && !site->collections_survived);
}

/* Native memory that is asked for may never become resident. */
static void convict_account(struct jvm_report *jvm, const struct site_report *site)
{
    enum account_kind kind = origin_row(site->origin)->account;
    struct account_ruling *account = &jvm->accounts[kind];
    double pace =
        kind == ACCOUNT_NATIVE_MEMORY
            ? series_pace_since(&jvm->totals.used[kind], jvm_running_s(jvm) - site->tally.oldest_age_s)
            : site_pace(site);

    account->verdict = VERDICT_LEAK;
    account->doubt = DOUBT_NONE;
    account->growth_per_s = MAX(account->growth_per_s, pace);
}

static bool share_their_callers(const struct site_report *a, const struct site_report *b)
{
    struct stack own = stack_from_line(a->origin), theirs = stack_from_line(b->origin);

    return !stack_compare(&own, &theirs);
}

/* The heap sites with the same own frames among those that are `kept`. A convicted one counts as enough. */
static guint count_kept_kin(const struct site_report *site, const GPtrArray *kept)
{
    guint count = 0;

    for (guint i = 0; site->origin->stack.depth && i < kept->len; i++) {
        const struct site_report *other = kept->pdata[i];

        if (share_their_callers(site, other))
            count += other->verdict == VERDICT_LEAK ? ENOUGH_KIN : 1;
    }
    return count;
}

/* Dropped wrappers stay until they are collected, so their line grows like the leak's. But only what the
 * leak's line makes in the heap has the wrappers' holder. */
static void settle_rivals(struct jvm_report *jvm, enum account_kind kind)
{
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    struct site_report *feeder = NULL;

    for (guint i = 0; i < jvm->sites->len && kept->len < MOST_KEPT; i++) {
        if (report_site(jvm, i)->holder == jvm->accounts[kind].holder &&
            report_site(jvm, i)->origin->source != SOURCE_NATIVE)
            g_ptr_array_add(kept, report_site(jvm, i));
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        if (!site_has_handles_of(site, kind) || site->doubt != DOUBT_RIVAL || !count_kept_kin(site, kept))
            continue;
        if (feeder)
            return;
        feeder = site;
    }
    if (feeder && count_kept_kin(feeder, kept) >= ENOUGH_KIN) {
        feeder->verdict = VERDICT_LEAK;
        feeder->doubt = DOUBT_NONE;
    }
}

static bool bears_out(const struct site_report *site, const struct account_ruling *account)
{
    double pace =
        origin_row(site->origin)->wrapper == WRAPPER_LOADER ? account->loaders_per_s : account->growth_per_s;

    return site->doubt == DOUBT_FEW_SAMPLES && !site->tally.freed && !site->tally.unknown &&
           !site->tally.left_open && site_pace(site) > pace / PACE_SLACK &&
           site_pace(site) < pace * PACE_SLACK;
}

/* The leak has some line. If only one grows, and none of its handles has gone, then few of them are enough.
 */
static void convict_sole_grower(struct jvm_report *jvm, enum account_kind kind)
{
    struct site_report *sole = NULL;

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        if (!site_has_handles_of(site, kind) || site->verdict == VERDICT_OK)
            continue;
        if (site->verdict == VERDICT_LEAK || (sole && !share_their_callers(site, sole)))
            return;
        if (!sole || bears_out(site, &jvm->accounts[kind]))
            sole = site;
    }
    if (sole && bears_out(sole, &jvm->accounts[kind])) {
        sole->verdict = VERDICT_LEAK;
        sole->doubt = DOUBT_NONE;
    }
}

static bool makes_loaders(const struct site_report *site)
{
    return site->origin->source == SOURCE_NATIVE && origin_row(site->origin)->wrapper == WRAPPER_LOADER;
}

/* Loaders that are dropped stay until classes are unloaded, so a line that leaks only some outgrows those
 * that are held. It stands if the other lines have too few. A loader that defines no class has no line. */
static void convict_main_maker_of_loaders(struct jvm_report *jvm)
{
    double pace = jvm->accounts[ACCOUNT_CLASSES].loaders_per_s, others = 0, seconds, gained, share;
    struct site_report *maker = NULL;

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        if (makes_loaders(site) && (!maker || site->tally.live > maker->tally.live))
            maker = site;
    }
    if (!maker || maker->doubt != DOUBT_TOTAL_NOT_GROWING || maker->tally.estimated)
        return;
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (makes_loaders(site) && site != maker)
            others += (double)(site->tally.live + site->tally.left_open + site->tally.unknown);
    }
    seconds = maker->tally.oldest_age_s;
    gained = pace * seconds;
    if (seconds < BACKED_PATIENCE_S || others >= MINOR_SHARE * gained ||
        series_rise_since(&jvm->totals.held[WRAPPER_CLASS], jvm_running_s(jvm) - seconds) < gained / 2)
        return;
    share = MIN(pace / site_pace(maker), 1);
    maker->verdict = VERDICT_LEAK;
    maker->doubt = DOUBT_NONE;
    maker->growth = (struct growth){maker->growth.bytes_per_s * share, maker->growth.objects_per_s * share};
}

/* The JVM's own blocks grow while it compiles, unlike those that JNI code asks it for. A site that grows
 * while its account is level makes garbage, or replaces what is older than the attach. */
static bool is_bystander(const struct site_report *site, const struct account_ruling *account)
{
    return (origin_is_jvm_malloc(site->origin) &&
            account->verdict > (origin_is_jni_call(site->origin) ? VERDICT_UNCONFIRMED : VERDICT_LEAK)) ||
           ((site->doubt == DOUBT_TOTAL_NOT_GROWING || site->doubt == DOUBT_RELEASES_MISSED) &&
            account->verdict == VERDICT_OK);
}

void handles_hear_accounts(struct jvm_report *jvm)
{
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        if (jvm->accounts[kind].verdict == VERDICT_LEAK && jvm->accounts[kind].holder)
            settle_rivals(jvm, kind);
        if (jvm->accounts[kind].verdict == VERDICT_LEAK)
            convict_sole_grower(jvm, kind);
    }
    if (jvm->accounts[ACCOUNT_CLASSES].verdict == VERDICT_LEAK)
        convict_main_maker_of_loaders(jvm);
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        struct account_ruling *account;

        if (site->origin->source != SOURCE_NATIVE || site->verdict == VERDICT_OK)
            continue;
        account = &jvm->accounts[origin_row(site->origin)->account];
        if (is_bystander(site, account)) {
            site->verdict = VERDICT_OK;
            site->doubt = DOUBT_NONE;
            site->growth = (struct growth){0};
        } else if (account->doubt == DOUBT_EVICTS) {
            site->verdict = VERDICT_UNCONFIRMED;
            site->doubt = DOUBT_EVICTS;
        } else if (MIN(site->verdict, account->verdict) == VERDICT_LEAK && origin_pool_frame(site->origin)) {
            convict_account(jvm, site);
            site->verdict = VERDICT_UNCONFIRMED;
            site->doubt = DOUBT_POOL;
        }
    }
}
