#include "output/summary_accounts.h"

#include "judge/classes.h"
#include "judge/gauges.h"
#include "judge/shifts.h"
#include "ledger/lines.h"
#include "output/vocabulary.h"

#define NEARLY_SPENT_SHARE 0.9
#define CLASS_LOADING_S 40.0 /* a start-up keeps a steady pace for no longer */
#define ENTRIES_PER_THREAD 4
#define TELLING_FLOORS 8 /* of growth that is unconfirmed, in a minute */

const struct site_report *account_culprit(const struct jvm_report *jvm, enum account_kind kind)
{
    bool wants_loader = jvm->accounts[kind].loaders_per_s > 0;
    const struct site_report *first = NULL;

    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;
        const struct handle_row *row = origin_row(sum->origin);

        if (sum->verdict != VERDICT_LEAK || row->account != kind)
            continue;
        if (!wants_loader || row->wrapper == WRAPPER_LOADER)
            return sum;
        first = first ?: sum;
    }
    return first;
}

guint account_count_culprits(const struct jvm_report *jvm, const struct site_report *culprit)
{
    const struct handle_row *own = origin_row(culprit->origin);
    guint count = 0;

    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;
        const struct handle_row *row = origin_row(sum->origin);

        count += sum->verdict == VERDICT_LEAK && row->account == own->account &&
                 (row->account != ACCOUNT_CLASSES || row == own);
    }
    return count;
}

static bool heap_has_line_of_its_own(const struct jvm_report *jvm, const struct site_report *culprit)
{
    struct stack theirs = culprit ? stack_from_line(culprit->origin) : (struct stack){0};

    for (guint i = 0; i < jvm->findings->len; i++) {
        const struct site_report *sum = &g_array_index(jvm->findings, struct finding, i).sum;
        struct stack own = stack_from_line(sum->origin);

        if (sum->verdict == VERDICT_LEAK && sum->holder == 1 && sum->origin->source != SOURCE_NATIVE)
            return own.depth && !stack_first_difference(&own, &theirs);
    }
    return false;
}

/* One long-lived thread of the same name, with a queue that grows, would have far more entries. */
bool holder_hangs_on_leaking_threads(const struct jvm_report *jvm, const struct holder *holder)
{
    const struct site_report *culprit = account_culprit(jvm, ACCOUNT_THREADS);
    const char *name =
        culprit && culprit->makers ? g_array_index(culprit->makers, struct maker, 0).thread : NULL;
    g_autofree char *root = name ? g_strdup_printf("thread \"%s\"", name) : NULL;

    return root && holder && holder->path->len &&
           strstr(g_array_index(holder->path, const char *, 0), root) &&
           holder->entries <= ENTRIES_PER_THREAD * jvm->gauges.accounts[ACCOUNT_THREADS].used;
}

/* The heap then grows only by the wrappers, and by what they hold. A loader holds what any line makes. */
static bool explains_heap(const struct jvm_report *jvm, const struct account *account)
{
    const struct holder *own = heap_survey_holder(jvm->survey, account->holder),
                        *first = jvm_growing_holder(jvm);

    if (account->kind == ACCOUNT_THREADS)
        return holder_hangs_on_leaking_threads(jvm, first);
    return own && first && own->path->len && first->path->len &&
           g_array_index(own->path, const char *, 0) == g_array_index(first->path, const char *, 0) &&
           (account->kind == ACCOUNT_CLASSES ||
            !heap_has_line_of_its_own(jvm, account_culprit(jvm, account->kind)));
}

/* Every other leak takes some native memory too, and a JVM's warm-up is no news. */
static bool may_lead(const struct jvm_report *jvm, const struct account *account, bool has_rival)
{
    const struct account_row *row = account_row(account->kind);

    if (account->kind == ACCOUNT_FINALIZER_QUEUE || account->kind == ACCOUNT_PROCESS_MEMORY)
        return false;
    if (account->kind == ACCOUNT_NATIVE_MEMORY && !has_rival && gauge_native_growth_is_open(jvm))
        return true;
    if (account->verdict == VERDICT_UNCONFIRMED && row->warms_up)
        return account->growth_per_s * 60 > TELLING_FLOORS * row->floor &&
               (row->is_in_bytes || account->doubt != DOUBT_UNSTEADY) &&
               (account->kind != ACCOUNT_CLASSES || jvm->accounts[account->kind].loaders_per_s > 0 ||
                jvm->accounts[account->kind].growing_s > CLASS_LOADING_S);
    return account->kind != ACCOUNT_NATIVE_MEMORY || !has_rival || account_culprit(jvm, account->kind);
}

bool account_find_leading(const struct jvm_report *jvm, enum verdict verdict, struct account *leading)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts), rivals = 0;
    const struct account *first = NULL;

    for (guint i = 0; i < count; i++)
        rivals += accounts[i].verdict == verdict && account_row(accounts[i].kind)->takes_memory;
    for (const struct account *account = accounts; account < accounts + count; account++) {
        if (account->verdict == verdict && may_lead(jvm, account, rivals > 1) &&
            (!first || (first->kind == ACCOUNT_HEAP && explains_heap(jvm, account))))
            first = account;
    }
    if (first)
        *leading = *first;
    return first && first->kind != ACCOUNT_HEAP;
}

static bool are_mostly_garbage(const struct jvm_report *jvm)
{
    bool counts_loaders = jvm->accounts[ACCOUNT_CLASSES].loaders_per_s > 0;

    return classes_include_garbage(jvm) &&
           2 * series_last(&jvm->totals.held[counts_loaders ? WRAPPER_LOADER : WRAPPER_CLASS]).value <
               (counts_loaders ? jvm->gauges.loaders : jvm->gauges.accounts[ACCOUNT_CLASSES].used);
}

void account_append_rate(GString *text, const struct account *account)
{
    g_string_append_printf(text, "%s a minute", growth_text(account->kind, account->growth_per_s).text);
    if (account->asked_per_s)
        g_string_append_printf(text, " (of %s asked for)",
                               growth_text(account->kind, account->asked_per_s).text);
}

void account_append_growth(GString *sentence, const struct jvm_report *jvm, const struct account *account)
{
    const struct account_row *row = account_row(account->kind);
    const struct account_ruling *ruling = &jvm->accounts[account->kind];

    if (ruling->loaders_per_s > 0) {
        g_string_append_printf(sentence, "class loaders grow by %s a minute, to %s with %s of metaspace",
                               growth_text(account->kind, ruling->loaders_per_s).text,
                               count_text(jvm->gauges.loaders).text,
                               bytes_text(jvm->gauges.memory[MEMORY_METASPACE]).text);
    } else {
        g_string_append_printf(sentence, "%s grow%s by ", row->title, row->is_in_bytes ? "s" : "");
        account_append_rate(sentence, account);
        if (account->used)
            g_string_append_printf(sentence, ", to %s", amount_text(account->kind, account->used).text);
    }
    if (account->kind == ACCOUNT_CLASSES && are_mostly_garbage(jvm))
        g_string_append(sentence, ", of which most await unloading");
}

/* Only of blocks that were all followed can we say that they do not explain it. */
static const char *explain_native_memory(const struct jvm_report *jvm)
{
    const struct site_report *culprit = account_culprit(jvm, ACCOUNT_NATIVE_MEMORY);
    const struct account_ruling *account = &jvm->accounts[ACCOUNT_NATIVE_MEMORY];
    bool has_blocks = false;
    double held_bytes = 0;

    if (culprit && !origin_is_jvm_malloc(culprit->origin))
        return NULL;
    if (culprit)
        return origin_is_jni_call(culprit->origin)
                   ? "the JVM allocates it for JNI code, which may be missing a Release or Delete call"
                   : "it is the JVM's own, which Native Memory Tracking can break down";
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->origin->source == SOURCE_NATIVE && resource_row(site->origin->resource)->has_sizes &&
            (site->verdict != VERDICT_OK || site->tally.unknown > site->tally.freed))
            return NULL;
        has_blocks |= site->origin->resource == RESOURCE_MALLOC;
        held_bytes += site->origin->resource == RESOURCE_MALLOC ? (double)site->tally.live_bytes : 0;
    }
    if (!has_blocks || held_bytes >= account->growth_per_s * account->growing_s / 2)
        return NULL;
    return shifts_were_needed(jvm, RESOURCE_MALLOC)
               ? "the calls of malloc that were watched do not explain it, so it comes from the others, from "
                 "the allocator's own fragmentation, or from aligned_alloc or mmap"
               : "the blocks of malloc that stay do not explain it, so it is the allocator's own "
                 "fragmentation, or comes from aligned_alloc or mmap, which are not traced";
}

void account_append_cause(GString *sentence, const struct jvm_report *jvm, const struct account *account)
{
    const struct frame *pool = account->verdict == VERDICT_LEAK ? account_pool(jvm, account->kind) : NULL;
    const struct holder *holder = heap_survey_holder(jvm->survey, account->holder);
    const char *cause = account->kind == ACCOUNT_NATIVE_MEMORY && account->verdict == VERDICT_LEAK
                            ? explain_native_memory(jvm)
                            : NULL;

    if (pool)
        g_string_append_printf(sentence, "; the pool %s keeps growing, so a borrower is not giving back",
                               pool->class_name);
    else if (cause)
        g_string_append_printf(sentence, "; %s", cause);
    if (jvm->accounts[account->kind].awaits_collection)
        g_string_append(sentence, "; the buffers are dead, and wait in the old generation for a collection");
    else if (holder)
        g_string_append_printf(sentence, "; the holder is %s", holder->name);
}

void account_append_forecast(GString *sentence, const struct jvm_report *jvm, const struct account *account)
{
    if (!jvm->jvm_ended && account->full_in_s >= 0 && account->full_in_s < FORECAST_LIMIT_S)
        g_string_append_printf(sentence, "; %s is reached in %s", account->bound,
                               duration_text(account->full_in_s).text);
}

/* Direct memory may sit at its limit in a healthy JVM, which collects only when it gets there. */
bool account_is_nearly_spent(const struct account *account)
{
    return account->kind >= FIRST_GAUGED_ACCOUNT && account->kind != ACCOUNT_DIRECT_MEMORY &&
           account->limit && (double)account->used > NEARLY_SPENT_SHARE * (double)account->limit;
}

void accounts_append_nearly_spent(GString *sentence, const struct jvm_report *jvm)
{
    struct account accounts[ACCOUNTS];
    guint count = accounts_read(jvm, accounts);

    for (const struct account *account = accounts; account < accounts + count; account++) {
        const struct account_row *row = account_row(account->kind);

        if (account_is_nearly_spent(account) && account->verdict != VERDICT_LEAK)
            g_string_append_printf(
                sentence, "; %s %s at %s of %s", row->title, row->is_in_bytes ? "is" : "are",
                share_text(MIN((double)account->used / (double)account->limit, 1)).text, row->limit);
    }
}
