#include "output/lead.h"

#include "output/summary_accounts.h"
#include "output/vocabulary.h"

static const struct site_report *sum_at(const struct jvm_report *jvm, guint i)
{
    return i < jvm->findings->len ? &g_array_index(jvm->findings, struct finding, i).sum : NULL;
}

static struct account account_of(const struct jvm_report *jvm, enum account_kind kind)
{
    struct account accounts[ACCOUNTS];

    for (guint i = accounts_read(jvm, accounts); i-- > 0;) {
        if (accounts[i].kind == kind)
            return accounts[i];
    }
    return (struct account){kind, .full_in_s = -1, .verdict = VERDICT_OK};
}

/* Behind a stuck finalize(), all but the blocker only wait. */
static struct lead lead_with_queue(const struct jvm_report *jvm)
{
    const struct site_report *first = sum_at(jvm, 0);
    bool is_to_blame = first && (jvm_is_blocked(jvm) ? first->blocker : first->verdict == VERDICT_BACKLOG);

    return (struct lead){VERDICT_BACKLOG, .account = account_of(jvm, ACCOUNT_FINALIZER_QUEUE),
                         is_to_blame ? first : NULL};
}

static struct lead lead_with_heap_leak(const struct jvm_report *jvm)
{
    const struct holder *holder = jvm_growing_holder(jvm);
    struct lead lead = {VERDICT_LEAK, .account = account_of(jvm, ACCOUNT_HEAP),
                        .holder = holder && holder->verdict == VERDICT_LEAK};

    for (guint i = 0; !lead.finding && sum_at(jvm, i); i++) {
        if (sum_at(jvm, i)->verdict == VERDICT_LEAK &&
            (!lead.holder || sum_at(jvm, i)->holder == lead.holder))
            lead.finding = sum_at(jvm, i);
    }
    if (lead.finding && heap_survey_holder(jvm->survey, lead.finding->holder))
        lead.holder = lead.finding->holder;
    return lead;
}

static struct lead lead_calmly(const struct jvm_report *jvm)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    for (guint i = 0; i < count && !jvm->heap.ran_out_at_s; i++) {
        if (account_is_nearly_spent(&accounts[i]))
            return (struct lead){VERDICT_OK, .account = accounts[i]};
    }
    return (struct lead){VERDICT_OK, .account = account_of(jvm, ACCOUNT_HEAP)};
}

/* Growth that is unconfirmed has no line, as its reader would act on that. */
static struct lead choose_lead(const struct jvm_report *jvm)
{
    const struct site_report *first = sum_at(jvm, 0);
    struct account account;

    if (jvm->is_untraced)
        return lead_calmly(jvm);
    if (account_of(jvm, ACCOUNT_FINALIZER_QUEUE).verdict == VERDICT_BACKLOG)
        return lead_with_queue(jvm);
    if (account_find_leading(jvm, VERDICT_LEAK, &account))
        return (struct lead){VERDICT_LEAK, .account = account, account_culprit(jvm, account.kind),
                             account.holder};
    if (jvm_verdict(jvm) == VERDICT_LEAK)
        return lead_with_heap_leak(jvm);
    if (account_find_leading(jvm, VERDICT_UNCONFIRMED, &account))
        return (struct lead){VERDICT_UNCONFIRMED, .account = account, .holder = account.holder};
    if (jvm_growing_holder(jvm))
        return (struct lead){VERDICT_UNCONFIRMED, .account = account_of(jvm, ACCOUNT_HEAP), .holder = 1};
    if (first && first->verdict == VERDICT_UNCONFIRMED && !jvm_blind_because(jvm) && !jvm_never_ran(jvm))
        return (struct lead){VERDICT_UNCONFIRMED,
                             .account = account_of(jvm, origin_row(first->origin)->account)};
    return lead_calmly(jvm);
}

struct lead lead_of(const struct jvm_report *jvm)
{
    struct lead lead = choose_lead(jvm);
    struct account heap = account_of(jvm, ACCOUNT_HEAP);

    lead.soonest = lead.account.verdict == VERDICT_LEAK && account_compare_urgency(&heap, &lead.account) < 0
                       ? heap
                       : lead.account;
    return lead;
}

double lead_forecast_s(const struct jvm_report *jvm, const struct account *account)
{
    bool has_ended = jvm->jvm_ended || (account->kind == ACCOUNT_HEAP && jvm->heap.ran_out_at_s);

    return account->verdict == VERDICT_LEAK && !has_ended && account->full_in_s < FORECAST_LIMIT_S
               ? account->full_in_s
               : -1;
}
