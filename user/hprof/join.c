#include "hprof/join.h"

#include "hprof/dump_feeder.h"
#include "hprof/path_text.h"
#include "output/holdings.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/vocabulary.h"

enum {
    BRIEF_FRAMES = 1,
    MOST_PATHS = 3,
    RAREST_PERCENT = 10, /* for a path after the first */
};

struct path {
    const struct node *node;
    uint32_t count;
};

/* Of the objects of one finding. */
struct whereabouts {
    uint32_t tracked, absent, unreached;
    uint32_t only_finalizer; /* reached, but only from a Finalizer that is not queued */
    GArray *paths;           /* struct path, the commonest first */
};

static const struct site_report *finding_sum(const struct match *match, guint finding)
{
    return &g_array_index(match->jvm->findings, struct finding, finding).sum;
}

static bool is_suspect(const struct site_report *sum)
{
    return verdict_is_suspect(sum->verdict) || sum->blocker;
}

static int compare_findings(gconstpointer left, gconstpointer right, gpointer match)
{
    const struct site_report *a = finding_sum(match, *(const guint *)left);
    const struct site_report *b = finding_sum(match, *(const guint *)right);

    if (a->verdict != VERDICT_OK || b->verdict != VERDICT_OK)
        return (int)a->verdict - (int)b->verdict;
    return (held_bytes(a) < held_bytes(b)) - (held_bytes(a) > held_bytes(b));
}

static GArray *choose_findings(const struct match *match, guint top)
{
    GArray *findings = g_array_new(false, false, sizeof(guint));

    for (guint i = 0; i < match->nodes->len; i++)
        if (is_suspect(finding_sum(match, i)))
            g_array_append_val(findings, i);
    if (findings->len)
        return findings;
    for (guint i = 0; i < match->nodes->len; i++)
        if (((const GArray *)match->nodes->pdata[i])->len)
            g_array_append_val(findings, i);
    g_array_sort_with_data(findings, compare_findings, (gpointer)match);
    return g_array_set_size(findings, MIN(findings->len, top));
}

GArray *join_choose(const struct match *match, struct marker *marker, guint top)
{
    GArray *findings = choose_findings(match, top);

    for (guint i = 0; i < findings->len; i++) {
        const GArray *nodes = match->nodes->pdata[g_array_index(findings, guint, i)];

        for (guint j = 0; j < nodes->len; j++)
            witnesses_ask_about(marker_witnesses(marker),
                                dump_feeder_address(g_array_index(nodes, uint32_t, j)));
    }
    return findings;
}

static int compare_paths(gconstpointer left, gconstpointer right)
{
    const struct path *a = left, *b = right;

    return (a->count < b->count) - (a->count > b->count) ?: a->node->via->depth - b->node->via->depth;
}

static struct whereabouts find_whereabouts(struct marker *marker, const GArray *nodes)
{
    struct whereabouts found = {nodes->len, .paths = g_array_new(false, false, sizeof(struct path))};
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < nodes->len; i++) {
        uint64_t address = dump_feeder_address(g_array_index(nodes, uint32_t, i));
        struct node *node = witnesses_find(marker_witnesses(marker), address)->node;
        guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, node));

        if (!node || node->via->tier == TIER_SOFT || node->via->tier == TIER_WEAK) {
            found.absent += !address;
            found.unreached += address != 0;
            continue;
        }
        if (!place) {
            place = g_array_append_vals(found.paths, &(struct path){node, 0}, 1)->len;
            g_hash_table_insert(places, node, GUINT_TO_POINTER(place));
        }
        g_array_index(found.paths, struct path, place - 1).count++;
        found.only_finalizer += node->via->tier == TIER_FINALIZER;
    }
    g_array_sort(found.paths, compare_paths);
    return found;
}

static void write_paths(FILE *out, const struct whereabouts *found)
{
    uint32_t other_paths = 0, on_other_paths = 0;

    for (guint i = 0; i < found->paths->len; i++) {
        const struct path *path = &g_array_index(found->paths, struct path, i);

        if (!i || (i < MOST_PATHS && path->count * 100.0 >= (double)found->tracked * RAREST_PERCENT)) {
            path_print(out, 4, path->node, path->count, found->tracked);
        } else {
            other_paths++;
            on_other_paths += path->count;
        }
    }
    if (other_paths)
        page_print(out, 4, 4, "%s held by %s", count_text(on_other_paths).text,
                   counted_text(other_paths, "other path").text);
}

static void write_heading(FILE *out, const struct match *match, const GArray *findings,
                          const struct heap_survey *survey)
{
    page_print(out, 0, 0, "The heap dump of pid %d has %s, of which the trace knows %s.",
               match->jvm->identity.pid, counted_text(survey->dumped_objects, "object").text,
               count_text(match->found).text);
    if (match->mistaken)
        page_print(out, 0, 0, "Left out: %s with another class at the address.",
                   counted_text(match->mistaken, "tracked object").text);
    if (findings->len && !is_suspect(finding_sum(match, g_array_index(findings, guint, 0))))
        page_print(out, 0, 0, "No site is a suspect, so these are the unconfirmed and the largest ones.");
}

static void write_remainder(FILE *out, const struct whereabouts *found, const struct heap_survey *survey)
{
    if (found->unreached)
        page_print(out, 4, 4,
                   "%s of %s with no strong path: garbage, or held only by weak, soft or phantom references",
                   count_text(found->unreached).text, count_text(found->tracked).text);
    if ((found->unreached || found->only_finalizer) && survey->omits_unmounted)
        page_print(out, 4, 0,
                   "Those with no strong path may be held by a local variable of an unmounted virtual "
                   "thread. This JDK's dumps omit those roots; JDK 25's have them.");
    if (found->absent)
        page_print(out, 4, 4, "%s of %s not in the dump, which may leave garbage out",
                   count_text(found->absent).text, count_text(found->tracked).text);
}

static void write_finding(FILE *out, const struct match *match, guint finding,
                          const struct whereabouts *found, const struct heap_survey *survey)
{
    const struct site_report *sum = finding_sum(match, finding);
    struct stack stack = stack_from_new(sum->origin);

    fputc('\n', out);
    page_print(out, 0, 4, "#%-2u %s  %s", finding + 1, verdict_word(sum->verdict), sum->origin->class_name);
    if (stack.depth)
        stack_print_own_part(out, 6, match->jvm, &stack, BRIEF_FRAMES);
    if (!found->tracked)
        page_print(out, 4, 2, "%s",
                   sum->origin->source == SOURCE_NATIVE
                       ? "native handles are not in a heap dump"
                       : "none of its objects was tracked when the dump was written");
    else if (sum->tally.estimated)
        page_print(out, 4, 2, "the counts are of its sampled objects");
    write_paths(out, found);
    write_remainder(out, found, survey);
}

void join_write(FILE *out, const struct match *match, const GArray *findings, struct marker *marker,
                const struct heap_survey *survey)
{
    write_heading(out, match, findings, survey);
    for (guint i = 0; i < findings->len; i++) {
        guint finding = g_array_index(findings, guint, i);
        struct whereabouts found = find_whereabouts(marker, match->nodes->pdata[finding]);

        write_finding(out, match, finding, &found, survey);
        g_array_unref(found.paths);
    }
}
