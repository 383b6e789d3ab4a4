#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    CLASSES_NAMED = 8,
    COMPARED_NEIGHBOURS = 50, /* on either side; keeps a huge --top from taking quadratic time */
};

static const struct site_report *site_at(const struct jvm_report *jvm, guint rank)
{
    return &g_array_index(jvm->sites, struct site_report, rank);
}

static void write_unmatched_glob(FILE *out, const struct unmatched_glob *glob)
{
    static const char *const HINTS[] = {
        [MISS_NONE] = "Only classes with a finalize() method are traced.",
        [MISS_ONLY_UNTRACKED] = "It matches only queued objects that have no site, of class ",
        [MISS_LETTER_CASE] = "Letter case matters: did you mean ",
        [MISS_PACKAGE] = "It must match the whole name, package included: did you mean ",
    };
    const char *ending = glob->miss == MISS_NONE ? "" : glob->miss == MISS_ONLY_UNTRACKED ? "." : "?";

    page_print(out, 0, 2, "--class '%s' matches no site. %s%s%s", glob->glob, HINTS[glob->miss],
               glob->nearest_class ?: "", ending);
}

static void write_filter_misses(FILE *out, const struct jvm_report *jvm)
{
    if (!jvm->unmatched_globs->len)
        return;
    for (guint i = 0; i < jvm->unmatched_globs->len; i++)
        write_unmatched_glob(out, &g_array_index(jvm->unmatched_globs, struct unmatched_glob, i));
    if (jvm->classes->len)
        page_print(out, 2, 0, "Classes that were seen:");
    for (guint i = 0; i < MIN(jvm->classes->len, CLASSES_NAMED); i++) {
        const struct class_count *entry = &g_array_index(jvm->classes, struct class_count, i);

        page_print(out, 4, 2, "%s (%s created)", entry->class_name, count_text(entry->count).text);
    }
    if (jvm->classes->len > CLASSES_NAMED)
        page_print(out, 4, 0, "... and %s more", count_text(jvm->classes->len - CLASSES_NAMED).text);
    fputc('\n', out);
}

static void write_role_in_queue(FILE *out, const struct jvm_report *jvm, const struct site_report *site)
{
    g_autoptr(GString) line = g_string_new(NULL);

    if (site->blocker)
        page_print(out, 4, 2, "made the object that blocks the finalizer thread");
    if (site->verdict != VERDICT_BACKLOG || !site->waiting)
        return;
    g_string_printf(line, "%s %s", count_text(site->waiting).text,
                    jvm->queue.thread.activity == FINALIZER_STUCK ? "waiting behind the stuck finalize()"
                                                                  : "piled up in the queue");
    if (site->growth_share > 0)
        g_string_append_printf(line, ", %s of the queue's growth", share_text(site->growth_share).text);
    page_print(out, 4, 2, "%s", line->str);
}

static void write_counts(FILE *out, const struct tally *tally)
{
    g_autoptr(GString) line = g_string_new(NULL);

    g_string_printf(line, "%s live", count_text(tally->live).text);
    if (tally->live)
        g_string_append_printf(line, " (%s)", bytes_text(tally->live_bytes).text);
    g_string_append_printf(line, ", %s queued, %s freed", count_text(tally->queued).text,
                           count_text(tally->freed).text);
    if (tally->unknown)
        g_string_append_printf(line, ", %s unknown", count_text(tally->unknown).text);
    g_string_append_printf(line, " of %s created", count_text(tally_created(tally)).text);
    if (tally->live || tally->queued)
        g_string_append_printf(line, "; oldest %s", duration_text(tally->oldest_age_s).text);
    page_print(out, 4, 2, "%s", line->str);
}

static void write_site(FILE *out, const struct jvm_report *jvm, guint rank, const struct stack *stacks,
                       guint shown)
{
    const struct site_report *site = site_at(jvm, rank);
    guint from = rank - MIN(rank, COMPARED_NEIGHBOURS), until = MIN(shown, rank + COMPARED_NEIGHBOURS);

    fputc('\n', out);
    page_print(out, 0, 4, "#%-2u %s  %s", rank + 1, verdict_word(site->verdict), site->origin->class_name);
    write_role_in_queue(out, jvm, site);
    write_counts(out, &site->tally);
    if (site->folded)
        page_print(out, 6, 0, "(every site that came after the limit on sites was reached)");
    else
        stack_print(out, 6, &stacks[rank], stacks + from, until - from);
}

static bool holds_nothing(const struct site_report *site)
{
    return site->tally.freed == tally_created(&site->tally);
}

static void write_rest(FILE *out, const struct jvm_report *jvm, guint shown)
{
    struct tally rest = {0};
    guint suspects = 0;
    struct quantity sites = counted_text(jvm->sites->len - shown, "more site");

    if (shown == jvm->sites->len)
        return;
    for (guint rank = shown; rank < jvm->sites->len; rank++) {
        tally_add(&rest, &site_at(jvm, rank)->tally);
        suspects += verdict_is_suspect(site_at(jvm, rank)->verdict);
    }
    fputc('\n', out);
    if (holds_nothing(site_at(jvm, shown)))
        page_print(out, 0, 2, "Not shown: %s whose objects were all freed (%s).", sites.text,
                   count_text(rest.freed).text);
    else
        page_print(out, 0, 2, "Not shown: %s (%s) with %s live and %s queued. Raise --top to see more.",
                   sites.text, counted_text(suspects, "suspect").text, count_text(rest.live).text,
                   count_text(rest.queued).text);
}

/* Sites that hold nothing rank last, and are worth a look only if there are no others. */
static guint count_shown(const struct jvm_report *jvm, guint top)
{
    guint most = MIN(top, jvm->sites->len), holding = 0;

    while (holding < most && !holds_nothing(site_at(jvm, holding)))
        holding++;
    return holding ?: most;
}

void text_write_sites(FILE *out, const struct jvm_report *jvm, guint top)
{
    guint shown = count_shown(jvm, top);
    g_autofree struct stack *stacks = g_new(struct stack, shown);

    write_filter_misses(out, jvm);
    if (shown)
        page_print(out, 0, 2, "Sites: %s of %s, most suspicious first", count_text(shown).text,
                   count_text(jvm->sites->len).text);
    else
        page_print(out, 0, 2, "Sites: none%s", jvm->hidden_sites ? " that match --class" : "");
    if (jvm->hidden_sites)
        page_print(out, 2, 0, "--class hides %s (%s).", counted_text(jvm->hidden_sites, "site").text,
                   counted_text(jvm->hidden_suspects, "suspect").text);
    if (jvm->queue.thread.activity == FINALIZER_STUCK && shown && site_at(jvm, 0)->waiting)
        page_print(
            out, 2, 0,
            "Fix the stuck finalize() first: behind it every caller queues up, well-behaved ones too.");
    for (guint rank = 0; rank < shown; rank++)
        stacks[rank] = stack_from_new(site_at(jvm, rank)->origin);
    for (guint rank = 0; rank < shown; rank++)
        write_site(out, jvm, rank, stacks, shown);
    write_rest(out, jvm, shown);
}
