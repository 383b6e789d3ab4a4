#include "output/format_options.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    CLASSES_NAMED = 8,
    TELLING_BYTES = 1 << 20, /* of one array, which is sampled for certain */
    TELLING_SAMPLES = 4,     /* with fewer, the margin is as large as the estimate */
    TELLING_OBJECTS = 10,
    HEALTHY_SHOWN = 3,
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

static bool is_finding(const struct site_report *site)
{
    return site->verdict != VERDICT_OK || forgets_to_close(site->origin, &site->tally);
}

static bool is_counted_exactly(const struct site_report *site)
{
    return site->origin->source == SOURCE_FINALIZABLE || site->origin->source == SOURCE_USDT;
}

static bool holds_something(const struct site_report *site)
{
    if (site->origin->source == SOURCE_SAMPLED && site->tally.estimated)
        return site->tally.alive.entries >= TELLING_SAMPLES ||
               (tally_lasting(&site->tally).bytes >= TELLING_BYTES &&
                margin_of(site->tally.alive.bytes_variance) < (double)tally_lasting(&site->tally).bytes / 2);
    return !tally_holds_nothing(&site->tally);
}

/* Any program has a few sockets open, and a few of the JDK's own finalizable objects. */
static bool holds_much(const struct site_report *site)
{
    const struct account_row *account = account_row(origin_row(site->origin)->account);
    struct amount lasting = tally_lasting(&site->tally);

    if (is_counted_exactly(site))
        return !is_jdk_class(site->origin->class_name) ||
               site->tally.live + site->tally.queued >= TELLING_OBJECTS;
    return site->origin->stack.depth && (double)(account->is_in_bytes ? lasting.bytes : lasting.objects) >=
                                            (account->floor ?: TELLING_BYTES);
}

struct selection {
    GPtrArray *shown;              /* struct finding */
    guint cut_sites, cut_suspects; /* by --top */
    guint idle_sites;              /* not worth showing */
};

/* With --top or --class, the reader has asked for what is healthy too. */
static struct selection select_findings(const struct jvm_report *jvm, guint top)
{
    struct selection selection = {.shown = g_ptr_array_new()};
    bool wants_all = top != TOP_DEFAULT || jvm->filtered, any_telling = false;
    guint healthy = 0;

    for (guint rank = 0; rank < jvm->findings->len; rank++)
        any_telling |=
            is_finding(&finding_at(jvm, rank)->sum) || holds_something(&finding_at(jvm, rank)->sum);
    for (guint rank = 0; rank < jvm->findings->len; rank++) {
        const struct finding *finding = finding_at(jvm, rank);
        const struct site_report *sum = &finding->sum;
        /* Exact counts, and the classes that were asked for, are worth a look if there is nothing else. */
        bool wanted = is_finding(sum) || holds_something(sum) ||
                      (!any_telling && (jvm->filtered || is_counted_exactly(sum)));
        bool is_noise = wanted && !wants_all && !is_finding(sum) &&
                        (!holds_much(sum) || (!is_counted_exactly(sum) && healthy++ >= HEALTHY_SHOWN));

        if (!wanted) {
            selection.idle_sites += finding->sites->len;
        } else if ((selection.shown->len < top && !is_noise) || sum->blocker) {
            g_ptr_array_add(selection.shown, (gpointer)finding);
        } else {
            selection.cut_sites += finding->sites->len;
            selection.cut_suspects += verdict_is_suspect(sum->verdict) ? finding->sites->len : 0;
        }
    }
    return selection;
}

static void write_introduction(FILE *out, const struct jvm_report *jvm, const GPtrArray *shown)
{
    if (shown->len)
        page_print(out, 0, 2, "Sites (where things are made), %s; > marks the line to read first:",
                   ((const struct finding *)shown->pdata[0])->sum.verdict == VERDICT_OK
                       ? "of which none keeps growing"
                       : "most suspicious first");
    else if (jvm->sites->len)
        page_print(out, 0, 2, "Sites (where things are made): none grows or holds much");
    else
        page_print(out, 0, 2, "Sites: none%s", jvm->hidden_sites ? " that match --class" : "");
    if (jvm->hidden_sites)
        page_print(out, 2, 0, "--class hides %s (%s).", counted_text(jvm->hidden_sites, "site").text,
                   counted_text(jvm->hidden_suspects, "suspect").text);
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
    if (selection->shown->len && (selection->cut_sites || selection->idle_sites))
        fputc('\n', out);
    if (selection->cut_sites)
        page_print(out, 0, 2, "Not shown: %s (%s). Raise --top to see more.",
                   counted_text(selection->cut_sites, "more site").text,
                   counted_text(selection->cut_suspects, "suspect").text);
    else if (selection->idle_sites && selection->shown->len)
        page_print(out, 0, 2, "Not shown: %s whose objects were all freed, or nearly all.",
                   counted_text(selection->idle_sites, "more site").text);
}

void text_write_sites(FILE *out, const struct jvm_report *jvm, guint top)
{
    struct selection selection = select_findings(jvm, top);

    write_filter_misses(out, jvm);
    write_introduction(out, jvm, selection.shown);
    write_findings(out, jvm, selection.shown);
    write_rest(out, &selection);
    g_ptr_array_unref(selection.shown);
}
