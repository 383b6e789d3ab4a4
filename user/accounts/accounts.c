#include "accounts/accounts.h"

#include <math.h>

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

static const struct {
    const char *name;
    bool is_in_bytes;
    bool (*read)(const struct jvm_report *jvm, struct account *account); /* false if it is unknown */
} ROWS[ACCOUNTS] = {
    {"heap", true, read_heap},
    {"finalizer_queue", false, read_finalizer_queue},
};

static int compare_urgency(const void *left, const void *right)
{
    const struct account *a = left, *b = right;
    double a_s = a->full_in_s < 0 ? INFINITY : a->full_in_s, b_s = b->full_in_s < 0 ? INFINITY : b->full_in_s;

    return (int)a->verdict - (int)b->verdict ?: (a_s > b_s) - (a_s < b_s) ?: (a->limit < b->limit) - (a->limit > b->limit);
}

guint accounts_read(const struct jvm_report *jvm, struct account accounts[static ACCOUNTS])
{
    guint count = 0;

    for (guint i = 0; i < ACCOUNTS; i++) {
        struct account account = {ROWS[i].name, ROWS[i].is_in_bytes, .full_in_s = -1};

        if (!ROWS[i].read(jvm, &account))
            continue;
        if (account.limit && account.growth_per_s > 0)
            account.full_in_s =
                (double)(account.limit - MIN(account.used, account.limit)) / account.growth_per_s;
        accounts[count++] = account;
    }
    qsort(accounts, count, sizeof(*accounts), compare_urgency);
    return count;
}
