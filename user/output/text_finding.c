#include <math.h>

#include "ledger/ranking.h"
#include "output/next_step.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    NAMED = 3, /* classes, threads or other callers */
    CONSTRUCTORS_NAMED = 8,
    BRIEF_FRAMES = 2,
};

static const struct site_report *member(const struct finding *finding, guint i)
{
    return finding->sites->pdata[i];
}

static void write_heading(FILE *out, const struct finding *finding, guint number)
{
    g_autoptr(GHashTable) classes = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);

    for (guint i = 0; i < finding->sites->len; i++) {
        const char *name = member(finding, i)->origin->class_name;

        if (g_hash_table_add(classes, (gpointer)name) && g_hash_table_size(classes) <= NAMED)
            g_string_append_printf(names, "%s%s", i ? ", " : "", name);
    }
    if (g_hash_table_size(classes) > NAMED)
        g_string_append_printf(names, " and %u more", g_hash_table_size(classes) - NAMED);
    page_print(out, 0, 4, "#%-2u %s  %s", number, verdict_word(finding->sum.verdict), names->str);
}

static void write_role_in_queue(FILE *out, const struct jvm_report *jvm, const struct site_report *site)
{
    g_autoptr(GString) line = g_string_new(NULL);

    if (site->blocker)
        page_print(out, 4, 2, "made the object that blocks the finalizer thread");
    if (site->finalizer_share > 0)
        page_print(out, 4, 2, "its finalize() takes %s of the finalizer thread's time",
                   share_text(site->finalizer_share).text);
    if (site->verdict != VERDICT_BACKLOG || !site->waiting)
        return;
    g_string_printf(line, "%s %s", count_text(site->waiting).text,
                    jvm->queue.thread.activity == FINALIZER_STUCK ? "waiting behind the stuck finalize()"
                                                                  : "piled up in the queue");
    if (site->growth_share > 0)
        g_string_append_printf(line, ", %s of the queue's growth", share_text(site->growth_share).text);
    page_print(out, 4, 2, "%s", line->str);
}

static void write_growth(FILE *out, const struct jvm_report *jvm, const struct site_report *site)
{
    g_autoptr(GString) line = g_string_new(NULL);
    double until_full_s = seconds_until_limit(jvm, site);
    const struct handle_row *row = origin_row(site->origin);
    g_autofree char *limit = limit_words(site->origin);

    if (row->is_measured)
        g_string_printf(line, "grows by %s (%s %ss) a minute", per_minute_text(site->growth.bytes_per_s).text,
                        rough_text(site->growth.objects_per_s * 60).text, row->noun);
    else
        g_string_printf(line, "grows by %s %s%s a minute", rough_text(site->growth.objects_per_s * 60).text,
                        row->noun, plural_ending(row->noun));
    if (site->verdict == VERDICT_LEAK && until_full_s >= 0 && until_full_s < FORECAST_LIMIT_S)
        g_string_append_printf(line, ", which alone %s in %s", limit, duration_text(until_full_s).text);
    page_print(out, 4, 2, "%s", line->str);
    if (site->doubt)
        page_print(out, 4, 2, "but %s", doubt_words(site->doubt)->cause);
}

static void append_estimate(GString *line, const struct tally *tally)
{
    struct amount lasting = tally_lasting(tally);

    g_string_append_printf(
        line, "about %s (+/-%s) live in %s (+/-%s) objects, from %s", bytes_text(lasting.bytes).text,
        bytes_text(llround(margin_of(tally->alive.bytes_variance))).text, rough_text(lasting.objects).text,
        rough_text(margin_of(tally->alive.objects_variance)).text,
        counted_text(tally->alive.entries, "sample").text);
    if (tally->young_bytes > lasting.bytes)
        g_string_append_printf(line, "; %s more is new, and may be garbage",
                               bytes_text(tally->young_bytes).text);
    if (tally->queued)
        g_string_append_printf(line, "; about %s queued", rough_text(tally->queued).text);
}

static void append_exact_counts(GString *line, const struct tally *tally, bool finalizable)
{
    g_string_append_printf(line, "%s live", count_text(tally->live).text);
    if (tally->live)
        g_string_append_printf(line, " (%s)", bytes_text(tally->live_bytes).text);
    if (finalizable || tally->queued)
        g_string_append_printf(line, ", %s queued", count_text(tally->queued).text);
    g_string_append_printf(line, ", %s freed", count_text(tally->freed).text);
    if (tally->unknown)
        g_string_append_printf(line, ", %s unknown", count_text(tally->unknown).text);
    g_string_append_printf(line, " of %s created", count_text(tally_created(tally)).text);
}

static void append_handle_counts(GString *line, const struct tally *tally, const struct handle_row *row)
{
    if (tally->estimated)
        g_string_append(line, "watched only part of the time: ");
    if (tally->live || !tally->left_open)
        g_string_append_printf(line, "%s still %s", counted_text(tally->live, row->noun).text, row->held);
    else
        g_string_append_printf(line, "%s still %s when last seen",
                               counted_text(tally->left_open, row->noun).text, row->held);
    if (tally->estimated && tally->live)
        g_string_append_printf(line, " (+/-%s)", rough_text(margin_of(tally->alive.objects_variance)).text);
    if (tally->live && row->is_measured)
        g_string_append_printf(line, " (%s)", bytes_text(tally->live_bytes).text);
    g_string_append_printf(line, ", %s %s", count_text(tally->freed - tally->cleaned).text, row->released);
    if (tally->cleaned)
        g_string_append_printf(line, ", %s released only by a Cleaner or finalizer",
                               count_text(tally->cleaned).text);
    if (tally->unknown)
        g_string_append_printf(line, ", %s of unknown fate", count_text(tally->unknown).text);
    if (tally->left_open && tally->live)
        g_string_append_printf(line, " (%s still %s when last seen)", count_text(tally->left_open).text,
                               row->held);
}

static void write_closing(FILE *out, const struct finding *finding)
{
    const struct site_report *sum = &finding->sum;
    g_autoptr(GString) line = g_string_new(NULL);

    if (sum->origin->resource && sum->tally.queued)
        page_print(out, 4, 2, "of the queued, %s had been closed and %s never closed",
                   count_text(sum->tally.queued - sum->tally.queued_open).text,
                   count_text(sum->tally.queued_open).text);
    if (tally_created(&finding->handles)) {
        append_handle_counts(line, &finding->handles, origin_row(sum->origin));
        page_print(out, 4, 2, "%s", line->str);
    }
    if (forgets_to_close(sum->origin, &sum->tally))
        page_print(out, 4, 2, "WARNING: close() is forgotten here, so only a collection releases them.");
}

static void write_counts(FILE *out, const struct jvm_report *jvm, const struct site_report *site)
{
    const struct tally *tally = &site->tally;
    g_autoptr(GString) line = g_string_new(NULL);

    if (site->doubt == DOUBT_NOT_FOLLOWED ||
        (site->origin->source == SOURCE_USDT && !jvm->identity.traces_allocations))
        g_string_printf(line, "%s%s created, not followed", tally->estimated ? "about " : "",
                        count_text(tally_created(tally)).text);
    else if (site->origin->source == SOURCE_NATIVE)
        append_handle_counts(line, tally, origin_row(site->origin));
    else if (tally->estimated)
        append_estimate(line, tally);
    else
        append_exact_counts(line, tally, site->origin->source == SOURCE_FINALIZABLE);
    if ((tally->live || tally->queued) && site->verdict == VERDICT_OK)
        g_string_append_printf(line, "; oldest %s", duration_text(tally->oldest_age_s).text);
    page_print(out, 4, 2, "%s", line->str);
    if ((!tally->live && !tally->queued) || site->verdict == VERDICT_OK)
        return;
    if (jvm->identity.unfollowed_because)
        page_print(out, 4, 2, "the oldest has lasted %s", duration_text(tally->oldest_age_s).text);
    else
        page_print(out, 4, 2, "the oldest has lasted %s, through %s", duration_text(tally->oldest_age_s).text,
                   counted_text(site->collections_survived, "collection").text);
}

static void write_makers(FILE *out, const struct finding *finding)
{
    g_autoptr(GArray) makers = g_array_new(false, false, sizeof(struct maker));
    g_autoptr(GString) line = g_string_new(NULL);

    for (guint i = 0; i < finding->sites->len; i++)
        if (member(finding, i)->makers)
            g_array_append_vals(makers, member(finding, i)->makers->data, member(finding, i)->makers->len);
    rank_makers(makers);
    for (guint i = 0; i < MIN(makers->len, NAMED); i++) {
        const struct maker *maker = &g_array_index(makers, struct maker, i);

        g_string_append(line, i ? ", " : "");
        if (maker->thread && *maker->thread)
            g_string_append_printf(line, "\"%s\"", maker->thread);
        else
            g_string_append(line, maker->thread ? "<unnamed>" : "<others>");
        if (maker->group)
            g_string_append_printf(line, " in group \"%s\"", maker->group);
        if (makers->len > 1 && finding->sum.tally.live_bytes)
            g_string_append_printf(line, " (%s)",
                                   share_text(maker->bytes / finding->sum.tally.live_bytes).text);
    }
    if (makers->len)
        page_print(out, 4, 2, "%s %s%s",
                   finding->sum.origin->resource == RESOURCE_THREAD ? "named"
                   : makers->len > 1                                ? "made by threads"
                                                                    : "made by thread",
                   line->str, makers->len > NAMED ? " and others" : "");
}

static void write_constructors(FILE *out, const struct finding *finding)
{
    g_autoptr(GArray) calls = g_array_new(false, false, sizeof(struct constructor_count));

    for (guint i = 0; i < finding->sites->len; i++) {
        const GArray *own = member(finding, i)->constructors;

        if (own)
            g_array_append_vals(calls, own->data, own->len);
    }
    rank_constructors(calls);
    for (guint i = 0; i < MIN(calls->len, CONSTRUCTORS_NAMED); i++) {
        const struct constructor_count *row = &g_array_index(calls, struct constructor_count, i);

        page_print(out, 4, 2, "constructor %s: %s", row->signature ?: UNKNOWN_NAME,
                   counted_text(row->count, "call").text);
    }
    if (calls->len > CONSTRUCTORS_NAMED)
        page_print(out, 4, 2, "and %s",
                   counted_text(calls->len - CONSTRUCTORS_NAMED, "more constructor").text);
}

static int compare_stacks(gconstpointer left, gconstpointer right)
{
    return stack_compare(left, right);
}

static guint count_stacks(const struct finding *finding)
{
    g_autofree struct stack *stacks = g_new(struct stack, finding->sites->len);
    guint count = 1;

    for (guint i = 0; i < finding->sites->len; i++)
        stacks[i] = stack_from_line(member(finding, i)->origin);
    qsort(stacks, finding->sites->len, sizeof(*stacks), compare_stacks);
    for (guint i = 1; i < finding->sites->len; i++)
        count += stack_compare(&stacks[i - 1], &stacks[i]) != 0;
    return count;
}

/* Names the frames at which the next largest stacks part from the one shown, or their own if those are a
 * library's. */
static void write_other_callers(FILE *out, const struct jvm_report *jvm, const struct finding *finding)
{
    struct stack shown = stack_from_line(finding->sum.origin);
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    guint count = count_stacks(finding);

    if (count > 1)
        page_print(out, 4, 2, "the figures add up %s, of which this is the largest",
                   counted_text(count, "stack").text);
    for (guint i = 1;
         finding->sum.verdict != VERDICT_OK && i < finding->sites->len && g_hash_table_size(named) < NAMED;
         i++) {
        struct stack other = stack_from_line(member(finding, i)->origin);
        guint parting = stack_first_difference(&shown, &other), own = stack_own_frame(jvm, &other);

        if (parting < own && own < other.depth)
            parting = other.frames[own] == origin_own_frame(jvm, finding->sum.origin) ? other.depth : own;
        if (parting < other.depth && g_hash_table_add(named, (gpointer)other.frames[parting]))
            frame_print(out, 6, "also via ", other.frames[parting]);
    }
}

static void write_stack(FILE *out, const struct jvm_report *jvm, const struct site_report *site,
                        const struct stack *others, guint other_count)
{
    struct stack stack = stack_from_new(site->origin);

    if (site->folded) {
        page_print(out, 6, 0, "(every site that came after the limit on sites was reached)");
        return;
    }
    if (site->origin->stack.depth && site->origin->stack.frames[0]->kind == FRAME_NATIVE) {
        /* --frames full: nothing is left out. */
        for (guint i = 0; i < site->origin->stack.depth; i++)
            frame_print(out, 6, "at ", site->origin->stack.frames[i]);
    } else if (site->verdict == VERDICT_OK && stack.depth &&
               (site->origin->source == SOURCE_SAMPLED ||
                (site->origin->source == SOURCE_NATIVE && !forgets_to_close(site->origin, &site->tally)))) {
        stack_print_own_part(out, 6, jvm, &stack, BRIEF_FRAMES);
    } else {
        stack_print(out, 6, jvm, &stack, others, other_count);
    }
    if (site->tally.top_frame_guessed)
        page_print(out, 6, 2,
                   "(the top of the stack is uncertain: compiled code records no exact position there)");
}

void text_write_finding(FILE *out, const struct jvm_report *jvm, const struct finding *finding, guint number,
                        const struct stack *others, guint other_count)
{
    const struct site_report *sum = &finding->sum;

    write_heading(out, finding, number);
    write_role_in_queue(out, jvm, sum);
    if (sum->verdict == VERDICT_LEAK ||
        (sum->verdict == VERDICT_UNCONFIRMED && sum->doubt != DOUBT_NOT_FOLLOWED))
        write_growth(out, jvm, sum);
    write_counts(out, jvm, sum);
    if (heap_survey_holder(jvm->survey, sum->holder))
        page_print(out, 4, 2, "held by %s (H%u)", heap_survey_holder(jvm->survey, sum->holder)->name,
                   sum->holder);
    write_closing(out, finding);
    if (sum->verdict != VERDICT_OK)
        write_makers(out, finding);
    write_constructors(out, finding);
    write_stack(out, jvm, sum, others, other_count);
    write_other_callers(out, jvm, finding);
    next_step_print(out, next_step_of_site(jvm, sum));
}
