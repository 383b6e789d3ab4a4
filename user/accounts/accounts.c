#include "accounts/accounts.h"

#include <math.h>

#include "ledger/lines.h"

/* Its holders and sites decide. Growth that none of them has is a leak once it has used the heap up. */
static bool read_heap(const struct jvm_report *jvm, struct account *account)
{
    const struct holder *holder = jvm_growing_holder(jvm);

    account->used = heap_held_bytes(jvm);
    account->limit = jvm->identity.heap_max_bytes;
    account->growth_per_s = jvm->heap.growth_bytes_per_s;
    account->verdict = holder ? holder->verdict : jvm->is_untraced ? VERDICT_UNCONFIRMED : VERDICT_OK;
    if (account->growth_per_s > 0 && !jvm->filtered)
        account->verdict = MIN(account->verdict, jvm->heap.ran_out_at_s && account->used > account->limit / 2
                                                     ? VERDICT_LEAK
                                                     : VERDICT_UNCONFIRMED);
    for (guint i = 0; i < jvm->sites->len && report_site(jvm, i)->verdict <= VERDICT_LEAK; i++) {
        if (report_site(jvm, i)->verdict == VERDICT_LEAK &&
            total_of(report_site(jvm, i)->origin) == TOTAL_HEAP)
            account->verdict = VERDICT_LEAK;
    }
    return true;
}

static bool read_finalizer_queue(const struct jvm_report *jvm, struct account *account)
{
    account->used = jvm->queue.length;
    account->growth_per_s = jvm->queue.trend.per_second;
    account->verdict =
        jvm_is_blocked(jvm) || jvm->queue.trend.direction == TREND_GROWING ? VERDICT_BACKLOG : VERDICT_OK;
    return jvm->queue.read_at_s >= 0 || account->verdict != VERDICT_OK;
}

/* What is asked for may never be touched, and only what is resident counts towards the limit. */
static void measure_native_growth(const struct jvm_report *jvm, struct account *account, double asked_per_s,
                                  double asking_s)
{
    const struct series *resident = &jvm->totals.used[account->kind];

    account->growth_per_s = jvm->accounts[account->kind].growth_per_s
                                ?: series_pace_since(resident, series_last(resident).time_s - asking_s);
    account->asked_per_s = asked_per_s > 2 * account->growth_per_s ? asked_per_s : 0;
}

/* A site can be convicted before its account, as its counts are exact. Under --class only sites count. */
static bool read_gauged(const struct jvm_report *jvm, struct account *account)
{
    const struct account_ruling *ruling = &jvm->accounts[account->kind];
    double leaked = 0, leaking_s = 0;

    account->used = jvm->gauges.accounts[account->kind].used;
    account->limit = jvm->gauges.accounts[account->kind].limit;
    account->verdict = jvm->is_untraced ? VERDICT_UNCONFIRMED : jvm->filtered ? VERDICT_OK : ruling->verdict;
    account->doubt = jvm->filtered ? DOUBT_NONE : ruling->doubt;
    for (guint i = 0; i < jvm->sites->len && report_site(jvm, i)->verdict <= VERDICT_LEAK; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->verdict == VERDICT_LEAK && site->origin->source == SOURCE_NATIVE &&
            origin_row(site->origin)->account == account->kind) {
            leaked += site_pace(site);
            leaking_s = MAX(leaking_s, site->tally.oldest_age_s);
            account->verdict = VERDICT_LEAK;
            account->doubt = DOUBT_NONE;
        }
    }
    if (account->verdict != VERDICT_OK) {
        account->growth_per_s = ruling->growth_per_s ?: leaked;
        if (account->kind == ACCOUNT_NATIVE_MEMORY && leaked)
            measure_native_growth(jvm, account, leaked, leaking_s ?: jvm->duration_s);
        account->holder = heap_survey_holder(jvm->survey, ruling->holder) ? ruling->holder : 0;
    }
    return account->used || account->limit || account->verdict == VERDICT_LEAK;
}

double seconds_until_spent(struct allowance allowance, double per_s)
{
    return per_s > 0 && allowance.limit
               ? (double)(allowance.limit - MIN(allowance.used, allowance.limit)) / per_s
               : -1;
}

static void bound_by(struct account *account, double seconds, const char *bound)
{
    if (seconds >= 0 && (account->full_in_s < 0 || seconds < account->full_in_s)) {
        account->full_in_s = seconds;
        account->bound = bound;
    }
}

/* The process's memory leaks only through one of its parts. The heap is one if it is allowed more than there
 * is. */
static void join_memory(const struct jvm_report *jvm, struct account all[static ACCOUNTS])
{
    struct account *process = &all[ACCOUNT_PROCESS_MEMORY], *heap = &all[ACCOUNT_HEAP];
    uint64_t outside = process->used - MIN(jvm->gauges.memory[MEMORY_HEAP], process->used);
    enum verdict worst = VERDICT_OK;

    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++)
        worst = account_row(kind)->takes_memory ? MIN(worst, all[kind].verdict) : worst;
    if (worst > process->verdict)
        *process = (struct account){process->kind,
                                    .used = process->used,
                                    .limit = process->limit,
                                    .growth_per_s = worst == VERDICT_OK ? 0 : process->growth_per_s,
                                    .full_in_s = -1,
                                    .verdict = worst,
                                    .doubt = worst == VERDICT_OK ? DOUBT_NONE : DOUBT_TOO_SOON};
    if (heap->verdict == VERDICT_LEAK && process->limit && heap->limit + outside > process->limit) {
        process->growth_per_s += heap->growth_per_s;
        process->verdict = VERDICT_LEAK;
        process->doubt = DOUBT_NONE;
        bound_by(heap,
                 seconds_until_spent((struct allowance){outside + heap->used, process->limit},
                                     process->growth_per_s),
                 account_row(ACCOUNT_PROCESS_MEMORY)->limit);
        bound_by(process, heap->full_in_s, account_row(ACCOUNT_PROCESS_MEMORY)->limit);
    }
}

static void forecast(const struct jvm_report *jvm, struct account *account, const struct account *process)
{
    const struct account_row *row = account_row(account->kind);

    bound_by(account,
             seconds_until_spent((struct allowance){account->used, account->limit}, account->growth_per_s),
             row->limit);
    if (account->growth_per_s <= 0)
        return;
    bound_by(account,
             seconds_until_spent(
                 (struct allowance){jvm->gauges.memory[MEMORY_METASPACE], jvm->gauges.metaspace_limit},
                 jvm->accounts[account->kind].metaspace_per_s),
             row->limit);
    if (row->takes_memory)
        bound_by(account,
                 seconds_until_spent((struct allowance){process->used, process->limit},
                                     MAX(process->growth_per_s,
                                         row->is_in_bytes ? account->growth_per_s
                                                          : jvm->accounts[account->kind].metaspace_per_s)),
                 account_row(ACCOUNT_PROCESS_MEMORY)->limit);
}

int account_compare_urgency(const void *left, const void *right)
{
    const struct account *a = left, *b = right;
    double a_s = a->full_in_s < 0 ? INFINITY : a->full_in_s, b_s = b->full_in_s < 0 ? INFINITY : b->full_in_s;

    return (int)a->verdict - (int)b->verdict ?: (a_s > b_s) - (a_s < b_s) ?: (int)a->kind - (int)b->kind;
}

guint accounts_read(const struct jvm_report *jvm, struct account accounts[static ACCOUNTS])
{
    struct account all[ACCOUNTS];
    bool is_known[ACCOUNTS];
    guint count = 0;

    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++) {
        all[kind] = (struct account){kind, .full_in_s = -1};
        is_known[kind] = (kind >= FIRST_GAUGED_ACCOUNT ? read_gauged
                          : kind == ACCOUNT_HEAP       ? read_heap
                                                       : read_finalizer_queue)(jvm, &all[kind]);
    }
    join_memory(jvm, all);
    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++) {
        forecast(jvm, &all[kind], &all[ACCOUNT_PROCESS_MEMORY]);
        if (is_known[kind])
            accounts[count++] = all[kind];
    }
    qsort(accounts, count, sizeof(*accounts), account_compare_urgency);
    return count;
}

const struct frame *account_pool(const struct jvm_report *jvm, enum account_kind kind)
{
    const struct frame *first = NULL;
    uint64_t all = 0, pooled = 0;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);
        const struct frame *pool;

        if (site->origin->source != SOURCE_NATIVE || origin_row(site->origin)->account != kind)
            continue;
        pool = origin_pool_frame(site->origin);
        first = first ?: site->tally.live_bytes ? pool : NULL;
        all += site->tally.live_bytes;
        pooled += pool && first && pool->class_name == first->class_name ? site->tally.live_bytes : 0;
    }
    return 2 * pooled > all ? first : NULL;
}
