#include "ledger/ranking.h"

#include "ledger/report.h"

#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define DESCENDING(a, b) ASCENDING(b, a)

static int compare_frames(const struct frame *a, const struct frame *b)
{
    return strcmp(a->class_name, b->class_name)
               ?: strcmp(a->method, b->method) ?: ASCENDING(a->line, b->line) ?: g_strcmp0(a->file, b->file);
}

static int compare_origins(const struct origin *a, const struct origin *b)
{
    int order = strcmp(a->class_name, b->class_name);

    for (guint i = 0; !order && i < MIN(a->stack.depth, b->stack.depth); i++)
        if (a->stack.frames[i] != b->stack.frames[i])
            order = compare_frames(a->stack.frames[i], b->stack.frames[i]);
    return order ?: ASCENDING(a->stack.depth, b->stack.depth) ?: ASCENDING(a->stack.end, b->stack.end);
}

static int compare_counts(const struct tally *a, const struct tally *b)
{
    return DESCENDING(a->live, b->live)
               ?: DESCENDING(a->queued, b->queued)
                      ?: DESCENDING(a->unknown, b->unknown) ?: DESCENDING(a->freed, b->freed);
}

static int compare_sites(gconstpointer left, gconstpointer right)
{
    const struct site_report *a = left, *b = right;
    int order = ASCENDING(a->verdict, b->verdict);

    if (!order && a->verdict == VERDICT_BACKLOG)
        order = DESCENDING(a->tally.queued, b->tally.queued) ?: DESCENDING(a->waiting, b->waiting);
    return order ?: compare_counts(&a->tally, &b->tally) ?: compare_origins(a->origin, b->origin);
}

void rank_sites(GArray *sites)
{
    g_array_sort(sites, compare_sites);
}

static int compare_classes(gconstpointer left, gconstpointer right)
{
    const struct class_count *a = left, *b = right;

    return DESCENDING(a->count, b->count) ?: strcmp(a->class_name, b->class_name);
}

void rank_classes(GArray *classes)
{
    g_array_sort(classes, compare_classes);
}
