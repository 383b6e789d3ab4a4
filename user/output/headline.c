#include "output/headline.h"

#include "judge/gate.h"
#include "ledger/own_code.h"
#include "output/site_label.h"
#include "output/summary_accounts.h"
#include "output/vocabulary.h"

static void append_origin(GString *text, const struct jvm_report *jvm, const struct origin *origin)
{
    const struct frame *line = origin_own_frame(jvm, origin);

    g_string_append_printf(text, ": %s", origin->class_name);
    if (line)
        frame_label_append(g_string_append(text, " made at "), line);
}

/* With a holder's rank, only among the findings that feed it. */
static void append_first_finding(GString *text, const struct jvm_report *jvm, enum verdict verdict,
                                 guint holder)
{
    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;

        if (sum->verdict == verdict && (!holder || sum->holder == holder)) {
            append_origin(text, jvm, sum->origin);
            return;
        }
    }
}

static void describe_backlog(GString *text, const struct jvm_report *jvm)
{
    if (!jvm_is_blocked(jvm)) {
        g_string_append(text, "The finalizer queue keeps growing");
        append_first_finding(text, jvm, VERDICT_BACKLOG, 0);
        return;
    }
    g_string_append(text, "The finalizer thread is stuck");
    if (jvm->queue.finalizing_origin)
        append_origin(text, jvm, jvm->queue.finalizing_origin);
    else if (jvm->queue.thread.object_class)
        g_string_append_printf(text, ": %s", jvm->queue.thread.object_class);
}

static void describe_leak(GString *text, const struct jvm_report *jvm)
{
    const struct holder *holder = jvm_growing_holder(jvm);
    struct account account;

    if (account_find_leading(jvm, VERDICT_LEAK, &account)) {
        const struct site_report *culprit = account_culprit(jvm, account.kind);

        g_string_append_printf(text, "Leak of %s", account_row(account.kind)->title);
        if ((holder = heap_survey_holder(jvm->survey, account.holder)))
            g_string_append_printf(text, " in %s", holder->name);
        if (culprit)
            append_origin(text, jvm, culprit->origin);
    } else if (holder && holder->verdict == VERDICT_LEAK) {
        g_string_append_printf(text, "Leak in %s", holder->name);
        append_first_finding(text, jvm, VERDICT_LEAK, 1);
    } else {
        g_string_append(text, "Leak in the heap");
        append_first_finding(text, jvm, VERDICT_LEAK, 0);
    }
}

/* What grows without being a suspect, or NULL. Holders and lines go unnamed, as they come and go. */
static const char *find_unconfirmed(const struct jvm_report *jvm)
{
    bool has_line = jvm->findings->len && !jvm_blind_because(jvm) && !jvm_never_ran(jvm) &&
                    g_array_index(jvm->findings, struct finding, 0).sum.verdict == VERDICT_UNCONFIRMED;
    struct account account;

    if (account_find_leading(jvm, VERDICT_UNCONFIRMED, &account))
        return account_row(account.kind)->title;
    if (jvm_growing_holder(jvm) || (jvm->heap.growth_bytes_per_s > 0 && !jvm->filtered))
        return account_row(ACCOUNT_HEAP)->title;
    return has_line ? "what a line makes" : NULL;
}

/* A JVM is `ok` only if --fail-on-leak would pass it. */
static const char *describe(GString *text, const struct jvm_report *jvm)
{
    const char *words;

    if (jvm_has_suspect(jvm)) {
        (jvm_verdict(jvm) == VERDICT_BACKLOG ? describe_backlog : describe_leak)(text, jvm);
        return verdict_word(jvm_verdict(jvm));
    }
    if (!jvm->heap.ran_out_at_s && (words = find_unconfirmed(jvm))) {
        g_string_append_printf(text, "Unconfirmed growth of %s", words);
        return verdict_word(VERDICT_UNCONFIRMED);
    }
    if ((words = gate_rule_alone(jvm).cause)) {
        g_string_append_printf(text, "No verdict: %s", words);
        return HEADLINE_UNKNOWN;
    }
    g_string_append(text, jvm->filtered ? "No suspect under --class" : "No suspect");
    return verdict_word(VERDICT_OK);
}

struct headline headline_of(const struct jvm_report *jvm)
{
    GString *text = g_string_new(NULL);
    const char *verdict = describe(text, jvm);
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    for (guint i = 0; i < count; i++) {
        if (account_is_nearly_spent(&accounts[i]) && accounts[i].verdict != VERDICT_LEAK)
            g_string_append_printf(text, "; close to %s", account_row(accounts[i].kind)->limit);
    }
    if (jvm->heap.ran_out_at_s && jvm_has_suspect(jvm))
        g_string_append(text, "; the heap ran out");
    return (struct headline){verdict, g_string_free(text, false)};
}
