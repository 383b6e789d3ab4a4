#include "output/headline.h"

#include "judge/gate.h"
#include "ledger/own_code.h"
#include "output/lead.h"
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

static void describe_backlog(GString *text, const struct jvm_report *jvm, const struct lead *lead)
{
    if (!jvm_is_blocked(jvm)) {
        g_string_append(text, "The finalizer queue keeps growing");
        if (lead->finding)
            append_origin(text, jvm, lead->finding->origin);
        return;
    }
    g_string_append(text, "The finalizer thread is stuck");
    if (jvm->queue.finalizing_origin)
        append_origin(text, jvm, jvm->queue.finalizing_origin);
    else if (jvm->queue.thread.object_class)
        g_string_append_printf(text, ": %s", jvm->queue.thread.object_class);
}

static void describe_leak(GString *text, const struct jvm_report *jvm, const struct lead *lead)
{
    const struct holder *holder = heap_survey_holder(jvm->survey, lead->holder);

    g_string_append(text, "Leak");
    if (lead->account.kind != ACCOUNT_HEAP)
        g_string_append_printf(text, " of %s", account_row(lead->account.kind)->title);
    if (holder || lead->account.kind == ACCOUNT_HEAP)
        g_string_append_printf(text, " in %s", holder ? holder->name : "the heap");
    if (lead->finding)
        append_origin(text, jvm, lead->finding->origin);
}

/* A JVM is `ok` only if --fail-on-leak would pass it. Unconfirmed holders go unnamed, as they come and go. */
static const char *describe(GString *text, const struct jvm_report *jvm)
{
    struct lead lead = lead_of(jvm);
    const char *words;

    if (verdict_is_suspect(lead.verdict)) {
        (lead.verdict == VERDICT_BACKLOG ? describe_backlog : describe_leak)(text, jvm, &lead);
        return verdict_word(lead.verdict);
    }
    if (!jvm->heap.ran_out_at_s &&
        (lead.verdict == VERDICT_UNCONFIRMED || (jvm->heap.growth_bytes_per_s > 0 && !jvm->filtered))) {
        g_string_append_printf(
            text, "Unconfirmed growth of %s",
            account_row(lead.verdict == VERDICT_OK ? ACCOUNT_HEAP : lead.account.kind)->title);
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
