#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    CLASSES_NAMED = 8,
    TELLING_BYTES = 1 << 20,  /* of one array, which is sampled for certain */
    TELLING_SAMPLES = 4,      /* with fewer, the margin is as large as the estimate */
    COMPARED_NEIGHBOURS = 50, /* on either side; keeps a huge --top from taking quadratic time */
};

static const struct finding *finding_at(const struct jvm_report *jvm, guint rank)
{
    return &g_array_index(jvm->findings, struct finding, rank);
}

static void write_unmatched_glob(FILE *out, const struct unmatched_glob *glob)
{
    static const char *const HINTS[] = {
        [MISS_NONE] = "None of its objects was seen being created.",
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

static bool is_telling(const struct site_report *site)
{
    if (site->verdict != VERDICT_OK || forgets_to_close(site->origin, &site->tally))
        return true;
    if (site->origin->source == SOURCE_SAMPLED && site->tally.estimated)
        return site->tally.alive.entries >= TELLING_SAMPLES ||
               (tally_lasting(&site->tally).bytes >= TELLING_BYTES &&
                margin_of(site->tally.alive.bytes_variance) < (double)tally_lasting(&site->tally).bytes / 2);
    return !tally_holds_nothing(&site->tally);
}

struct selection {
    GPtrArray *shown;              /* struct finding */
    guint cut_sites, cut_suspects; /* by --top */
    struct tally cut;
    guint idle_sites; /* not worth showing */
};

static struct selection select_findings(const struct jvm_report *jvm, guint top)
{
    struct selection selection = {.shown = g_ptr_array_new()};
    bool any_telling = false;

    for (guint rank = 0; rank < jvm->findings->len; rank++)
        any_telling |= is_telling(&finding_at(jvm, rank)->sum);
    for (guint rank = 0; rank < jvm->findings->len; rank++) {
        const struct finding *finding = finding_at(jvm, rank);
        const struct site_report *sum = &finding->sum;
        /* Exact counts, and the classes that were asked for, are worth a look if there is nothing else. */
        bool wanted =
            is_telling(sum) || (!any_telling && (jvm->filtered || sum->origin->source != SOURCE_SAMPLED));

        if (!wanted) {
            selection.idle_sites += finding->sites->len;
        } else if (selection.shown->len < top || sum->blocker) {
            g_ptr_array_add(selection.shown, (gpointer)finding);
        } else {
            selection.cut_sites += finding->sites->len;
            selection.cut_suspects += verdict_is_suspect(sum->verdict) ? finding->sites->len : 0;
            tally_add(&selection.cut, &sum->tally);
        }
    }
    return selection;
}

static void write_introduction(FILE *out, const struct jvm_report *jvm, guint shown)
{
    if (shown)
        page_print(out, 0, 2, "Sites, most suspicious first (> marks the first frame outside the JDK):");
    else if (jvm->sites->len)
        page_print(out, 0, 2, "Sites: none that holds enough to show");
    else
        page_print(out, 0, 2, "Sites: none%s", jvm->hidden_sites ? " that match --class" : "");
    if (jvm->hidden_sites)
        page_print(out, 2, 0, "--class hides %s (%s).", counted_text(jvm->hidden_sites, "site").text,
                   counted_text(jvm->hidden_suspects, "suspect").text);
    if (jvm->queue.thread.activity == FINALIZER_STUCK && shown && jvm->queue.length)
        page_print(
            out, 2, 0,
            "Fix the stuck finalize() first: behind it every caller queues up, well-behaved ones too.");
}

static void write_findings(FILE *out, const struct jvm_report *jvm, const GPtrArray *shown)
{
    g_autofree struct stack *stacks = g_new(struct stack, shown->len);

    for (guint i = 0; i < shown->len; i++)
        stacks[i] = stack_from_new(((const struct finding *)shown->pdata[i])->sum.origin);
    for (guint i = 0; i < shown->len; i++) {
        guint from = i - MIN(i, COMPARED_NEIGHBOURS), until = MIN(shown->len, i + COMPARED_NEIGHBOURS);

        fputc('\n', out);
        text_write_finding(out, jvm, shown->pdata[i], i + 1, stacks + from, until - from);
    }
}

static void write_rest(FILE *out, const struct selection *selection)
{
    if (selection->cut_sites || selection->idle_sites)
        fputc('\n', out);
    if (selection->cut_sites)
        page_print(
            out, 0, 2, "Not shown: %s (%s) with %s live and %s queued. Raise --top to see more.",
            counted_text(selection->cut_sites, "more site").text,
            counted_text(selection->cut_suspects, "suspect").text,
            (selection->cut.estimated ? rough_text(selection->cut.live) : count_text(selection->cut.live))
                .text,
            count_text(selection->cut.queued).text);
    if (selection->idle_sites)
        page_print(out, 0, 2, "Not shown: %s whose objects were all freed, or all but a stray sample.",
                   counted_text(selection->idle_sites, "more site").text);
}

/* Each doubt's remedy once, however many findings share it. */
static void write_remedies(FILE *out, const GPtrArray *shown)
{
    guint said = 0;

    for (guint i = 0; i < shown->len; i++) {
        enum doubt doubt = ((const struct finding *)shown->pdata[i])->sum.doubt;

        if (doubt == DOUBT_NONE || said & (1U << doubt))
            continue;
        if (!said)
            fputc('\n', out);
        said |= 1U << doubt;
        page_print(out, 0, 2, "To settle #%u: %s", i + 1, doubt_words(doubt)->remedy);
    }
}

void text_write_sites(FILE *out, const struct jvm_report *jvm, guint top)
{
    struct selection selection = select_findings(jvm, top);

    write_filter_misses(out, jvm);
    write_introduction(out, jvm, selection.shown->len);
    write_findings(out, jvm, selection.shown);
    write_rest(out, &selection);
    write_remedies(out, selection.shown);
    g_ptr_array_unref(selection.shown);
}
