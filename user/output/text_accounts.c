#include "accounts/accounts.h"
#include "output/next_step.h"
#include "output/page.h"
#include "output/summary_accounts.h"
#include "output/text_sections.h"
#include "output/text_survey.h"
#include "output/vocabulary.h"

enum {
    PARTS_NAMED = 4
};

static void append_heap(GString *line, const struct jvm_report *jvm)
{
    if (jvm->survey)
        g_string_append(line, " reachable at the latest survey");
    else
        g_string_append_printf(line, " in use after the latest %scollection",
                               jvm->heap.floor_bytes ? "old " : "");
    if (!jvm_survey_is_outdated(jvm))
        return;
    g_string_append_printf(line, ", %s ago", duration_text(jvm_survey_age_s(jvm)).text);
    if (jvm->heap.floor_bytes)
        g_string_append_printf(line, " (%s in use after the latest old collection)",
                               bytes_text(jvm->heap.floor_bytes).text);
}

static void append_memory(GString *line, const struct gauge_reading *gauges)
{
    const char *separator = " resident, as ";

    for (enum memory_part part = 0; part < MEMORY_PARTS; part++) {
        if (gauges->memory[part])
            g_string_append_printf(line, "%s%s %s", separator, bytes_text(gauges->memory[part]).text,
                                   memory_part_word(part));
        separator = gauges->memory[part] ? " + " : separator;
    }
}

static void append_classes(GString *line, const struct gauge_reading *gauges)
{
    g_string_append_printf(line, " in %s, with %s", counted_text(gauges->loaders, "class loader").text,
                           bytes_text(gauges->memory[MEMORY_METASPACE]).text);
    if (gauges->metaspace_limit)
        g_string_append_printf(line, " of %s", bytes_text(gauges->metaspace_limit).text);
    g_string_append(line, " in the metaspace");
}

static void write_parts(FILE *out, const GArray *parts, enum account_kind kind)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0, named = 0; parts && i < parts->len && named < PARTS_NAMED; i++) {
        const struct account_part *part = &g_array_index(parts, struct account_part, i);

        if (part->account != kind)
            continue;
        g_string_append(line, named++ ? ", " : "");
        if (kind == ACCOUNT_THREADS)
            g_string_append_printf(line, "%s \"%s\" in group \"%s\"", count_text(part->amount).text,
                                   part->name, part->group ?: "");
        else
            g_string_append_printf(line, "%s %s%s", count_text(part->amount).text, part->name,
                                   part->amount == 1 ? "" : "s");
    }
    if (line->len)
        page_print(out, 4, 2, "mostly %s", line->str);
}

static void write_growth(FILE *out, const struct jvm_report *jvm, const struct account *account)
{
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s: grows by ", verdict_word(account->verdict));
    account_append_rate(line, account);
    if (account->doubt)
        g_string_append_printf(line, ", but %s", doubt_words(account->doubt)->cause);
    account_append_cause(line, jvm, account);
    if (account->verdict == VERDICT_LEAK)
        account_append_forecast(line, jvm, account);
    page_print(out, 4, 2, "%s", line->str);
    if (account->holder)
        text_write_holder_path(out, 4, heap_survey_holder(jvm->survey, account->holder));
}

static bool grows(const struct account *account)
{
    return account->growth_per_s > 0 || account->asked_per_s > 0;
}

static void write_account(FILE *out, const struct jvm_report *jvm, const struct account *account)
{
    const char *title = account->kind == ACCOUNT_HEAP ? "heap" : account_row(account->kind)->title;
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%c%s: %s", g_ascii_toupper(*title), title + 1,
                    amount_text(account->kind, account->used).text);
    if (account->limit)
        g_string_append_printf(line, " of %s", amount_text(account->kind, account->limit).text);
    if (account->kind == ACCOUNT_PROCESS_MEMORY)
        append_memory(line, &jvm->gauges);
    else if (account->kind == ACCOUNT_CLASSES)
        append_classes(line, &jvm->gauges);
    else if (account->kind == ACCOUNT_HEAP)
        append_heap(line, jvm);
    if (account->kind == ACCOUNT_HEAP && account->growth_per_s > 0)
        g_string_append_printf(line, ", growing by %s a minute", per_minute_text(account->growth_per_s).text);
    if (account->kind == ACCOUNT_HEAP && jvm->heap.ran_out_at_s)
        g_string_append_printf(line, "; OutOfMemoryError after %s",
                               duration_text(jvm->heap.ran_out_at_s).text);
    page_print(out, 0, 2, "%s", line->str);
    if (account->kind >= FIRST_GAUGED_ACCOUNT && grows(account))
        write_growth(out, jvm, account);
    if (account->growth_per_s > 0 || account_is_nearly_spent(account))
        write_parts(out, jvm->gauges.parts, account->kind);
    if (account->kind == ACCOUNT_HEAP ? !jvm_growing_holder(jvm) && !account_culprit(jvm, ACCOUNT_HEAP)
                                      : grows(account))
        next_step_print(out, next_step_of_account(jvm, account));
}

/* The finalizer queue has a section of its own, as has the heap of a single survey. While native memory is
 * level, the process's shows it. */
void text_write_accounts(FILE *out, const struct jvm_report *jvm)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    for (const struct account *account = accounts; account < accounts + count; account++) {
        if (account->used && account->kind != ACCOUNT_FINALIZER_QUEUE &&
            (account->kind != ACCOUNT_HEAP || !jvm->is_untraced) &&
            (account->kind != ACCOUNT_NATIVE_MEMORY || grows(account)))
            write_account(out, jvm, account);
    }
}
