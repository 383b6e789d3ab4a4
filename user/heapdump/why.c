#include "heapdump/why.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "heapdump/dump_names.h"
#include "heapdump/match.h"
#include "heapdump/path_text.h"
#include "output/holdings.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/vocabulary.h"

enum {
    BRIEF_FRAMES = 1
};

struct answer {
    guint finding; /* counted from 0 */
    struct holders holders;
};

static const struct site_report *finding_sum(const struct match *match, guint finding)
{
    return &g_array_index(match->jvm->findings, struct finding, finding).sum;
}

static bool is_suspect(const struct site_report *sum)
{
    return verdict_is_suspect(sum->verdict) || sum->blocker;
}

static int compare_answers(gconstpointer left, gconstpointer right, gpointer match)
{
    const struct site_report *a = finding_sum(match, ((const struct answer *)left)->finding);
    const struct site_report *b = finding_sum(match, ((const struct answer *)right)->finding);

    if (a->verdict != VERDICT_OK || b->verdict != VERDICT_OK)
        return (int)a->verdict - (int)b->verdict;
    return (held_bytes(a) < held_bytes(b)) - (held_bytes(a) > held_bytes(b));
}

static void clear_answer(gpointer answer)
{
    holders_clear(&((struct answer *)answer)->holders);
}

static GArray *choose_findings(struct match *match, guint top)
{
    GArray *answers = g_array_new(false, false, sizeof(struct answer));

    g_array_set_clear_func(answers, clear_answer);
    for (guint i = 0; i < match->nodes->len; i++)
        if (is_suspect(finding_sum(match, i)))
            g_array_append_vals(answers, &(struct answer){.finding = i}, 1);
    if (answers->len)
        return answers;
    for (guint i = 0; i < match->nodes->len; i++)
        if (((const GArray *)match->nodes->pdata[i])->len)
            g_array_append_vals(answers, &(struct answer){.finding = i}, 1);
    g_array_sort_with_data(answers, compare_answers, match);
    return g_array_set_size(answers, MIN(answers->len, top));
}

static void write_heading(FILE *out, const struct match *match, const GArray *answers)
{
    page_print(out, 0, 0, "The heap dump of pid %d has %s, of which the trace knows %s.",
               match->jvm->identity.pid, counted_text(match->graph->count, "object").text,
               count_text(match->found).text);
    if (match->mistaken)
        page_print(out, 0, 0, "Left out: %s with another class at the address.",
                   counted_text(match->mistaken, "tracked object").text);
    if (answers->len && !is_suspect(finding_sum(match, g_array_index(answers, struct answer, 0).finding)))
        page_print(out, 0, 0, "No site is a suspect, so these are the unconfirmed and the largest ones.");
}

static void write_remainder(FILE *out, const struct holders *holders, const struct roots *roots)
{
    if (holders->other_paths)
        page_print(out, 4, 4, "%s held by %s", count_text(holders->on_other_paths).text,
                   counted_text(holders->other_paths, "other path").text);
    if (holders->unreached)
        page_print(out, 4, 4,
                   "%s of %s with no strong path: garbage, or held only by weak, soft or phantom references",
                   count_text(holders->unreached).text, count_text(holders->tracked).text);
    if ((holders->unreached || holders->only_finalizer) && roots->omit_unmounted)
        page_print(out, 4, 0,
                   "Those with no strong path may be held by a local variable of an unmounted virtual "
                   "thread. This JDK's dumps omit those roots; JDK 25's have them.");
    if (holders->absent)
        page_print(out, 4, 4, "%s of %s not in the dump, which may leave garbage out",
                   count_text(holders->absent).text, count_text(holders->tracked).text);
}

static void write_answer(FILE *out, const struct match *match, const struct roots *roots,
                         const struct answer *answer)
{
    const struct site_report *sum = finding_sum(match, answer->finding);
    const struct holders *holders = &answer->holders;
    struct stack stack = stack_from_new(sum->origin);

    fputc('\n', out);
    page_print(out, 0, 4, "#%-2u %s  %s", answer->finding + 1, verdict_word(sum->verdict),
               sum->origin->class_name);
    if (stack.depth)
        stack_print_briefly(out, 6, &stack, BRIEF_FRAMES);
    if (!holders->tracked)
        page_print(out, 4, 2, "%s",
                   sum->origin->source == SOURCE_NATIVE
                       ? "native handles are not in a heap dump"
                       : "none of its objects was tracked when the dump was written");
    else if (sum->tally.estimated)
        page_print(out, 4, 2, "the counts are of its sampled objects");
    for (guint i = 0; i < holders->paths->len; i++)
        path_print(out, 4, &g_array_index(holders->paths, struct path, i), holders->tracked);
    write_remainder(out, holders, roots);
}

static void explain(FILE *out, struct match *match, guint top)
{
    g_autoptr(GArray) answers = choose_findings(match, top);
    g_autoptr(GPtrArray) threads = g_ptr_array_new();
    struct roots roots;
    struct search search;
    struct shapes *shapes;

    roots_init(&roots, match->graph);
    graph_forget_ids(match->graph);
    search_init(&search, match->graph, &roots);
    shapes = shapes_new(&search);
    for (guint i = 0; i < answers->len; i++) {
        struct answer *answer = &g_array_index(answers, struct answer, i);

        holders_init(&answer->holders, &search, shapes, match->nodes->pdata[answer->finding]);
        for (guint j = 0; j < answer->holders.paths->len; j++)
            if (g_array_index(answer->holders.paths, struct path, j).thread)
                g_ptr_array_add(threads, g_array_index(answer->holders.paths, struct path, j).thread);
    }
    if (dump_names_read(match->graph->catalog, threads)) {
        write_heading(out, match, answers);
        for (guint i = 0; i < answers->len; i++)
            write_answer(out, match, &roots, &g_array_index(answers, struct answer, i));
    }
    shapes_free(shapes);
    search_clear(&search);
    roots_clear(&roots);
}

bool why_write_from(FILE *out, const struct report *report, int dump_fd, guint top, GError **error)
{
    struct input input;
    struct match match;
    bool ok;

    input_init(&input, dump_fd);
    if (match_init(&match, report, &input))
        explain(out, &match, top);
    match_clear(&match);
    ok = !input.error;
    if (!ok)
        g_propagate_error(error, g_steal_pointer(&input.error));
    input_clear(&input);
    return ok;
}

bool why_write(FILE *out, const struct report *report, const char *dump_path, guint top, GError **error)
{
    int fd = open(dump_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a FIFO is to be refused, not awaited */
    bool ok;

    if (fd < 0)
        return fail(error, "cannot open %s: %s. Give a heap dump that you may read.", dump_path,
                    g_strerror(errno));
    ok = why_write_from(out, report, fd, top, error);
    close(fd);
    if (!ok)
        g_prefix_error(error, "%s: ", dump_path);
    return ok;
}
