#include "ledger/ranking.h"

#define ASCENDING(a, b) (((a) > (b)) - ((a) < (b)))
#define DESCENDING(a, b) ASCENDING(b, a)

#define MANY_OBJECTS 10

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

/* Finalizable objects are small, but most hold something that the heap does not show. Descriptors run out by
 * number. */
static bool holds_many_resources(const struct site_report *site)
{
    return (site->origin->source == SOURCE_FINALIZABLE ||
            (site->origin->resource == RESOURCE_DESCRIPTOR && !site->owner)) &&
           (site->doubt == DOUBT_NOT_FOLLOWED ? site->tally.unknown : site->tally.live) >= MANY_OBJECTS;
}

/* One stray sample can stand for a megabyte, so an estimate ranks by what is sure of it. */
static double sure_bytes(const struct tally *tally)
{
    return MAX((double)tally_lasting(tally).bytes - margin_of(tally->alive.bytes_variance), 0);
}

static int compare_sites(gconstpointer left, gconstpointer right)
{
    const struct site_report *a = left, *b = right;
    int order = ASCENDING(a->verdict, b->verdict);

    if (!order && a->verdict == VERDICT_BACKLOG)
        order = DESCENDING(a->finalizer_share, b->finalizer_share) ?: DESCENDING(a->tally.queued, b->tally.queued) ?: DESCENDING(a->waiting, b->waiting);
    else if (!order && a->verdict != VERDICT_LEAK)
        order = ASCENDING(a->doubt == DOUBT_TOTAL_NOT_GROWING, b->doubt == DOUBT_TOTAL_NOT_GROWING) ?: DESCENDING(holds_many_resources(a), holds_many_resources(b))
                ?: DESCENDING(forgets_to_close(a->origin, &a->tally), forgets_to_close(b->origin, &b->tally));
    order = order ?: DESCENDING(a->growth.bytes_per_s, b->growth.bytes_per_s);
    order = order ?: DESCENDING(sure_bytes(&a->tally), sure_bytes(&b->tally));
    order = order ?: DESCENDING(tally_lasting(&a->tally).bytes, tally_lasting(&b->tally).bytes);
    return order ?: compare_counts(&a->tally, &b->tally) ?: compare_origins(a->origin, b->origin);
}

void rank_sites(GArray *sites)
{
    g_array_sort(sites, compare_sites);
}

/* Behind a stuck finalizer, every line that drops an object or two has a backlog. */
static bool outranks_strays(const struct site_report *site)
{
    return site->verdict == VERDICT_LEAK ||
           (site->verdict == VERDICT_BACKLOG &&
            (site->finalizer_share > 0 || site->tally.queued >= MANY_OBJECTS));
}

static int compare_findings(gconstpointer left, gconstpointer right)
{
    const struct finding *a = left, *b = right;

    return DESCENDING(a->sum.blocker, b->sum.blocker) ?: DESCENDING(outranks_strays(&a->sum), outranks_strays(&b->sum)) ?: compare_sites(&a->sum, &b->sum);
}

void rank_findings(GArray *findings)
{
    g_array_sort(findings, compare_findings);
}

static int compare_holders(gconstpointer left, gconstpointer right, gpointer survey)
{
    const struct holder *a = heap_survey_holder(survey, *(const guint *)left),
                        *b = heap_survey_holder(survey, *(const guint *)right);

    return ASCENDING(a->verdict, b->verdict) ?: DESCENDING(a->growth_bytes_per_s, b->growth_bytes_per_s) ?: DESCENDING(holder_bytes(a), holder_bytes(b));
}

static void renumber(guint *rank, const guint *new_ranks, guint count)
{
    *rank = *rank <= count ? new_ranks[*rank] : 0;
}

void rank_holders(struct jvm_report *jvm)
{
    guint count = jvm->survey ? jvm->survey->holders->len : 0;
    g_autofree guint *order = g_new(guint, count), *new_ranks = g_new0(guint, count + 1);
    g_autofree struct holder *old =
        count ? g_memdup2(jvm->survey->holders->data, count * sizeof(*old)) : NULL;

    for (guint i = 0; i < count; i++)
        order[i] = i + 1;
    g_qsort_with_data(order, (gint)count, sizeof(*order), compare_holders, jvm->survey);
    for (guint i = 0; i < count; i++)
        new_ranks[order[i]] = i + 1;
    for (guint i = 0; i < count; i++) {
        renumber(&old[i].shares_with, new_ranks, count);
        g_array_index(jvm->survey->holders, struct holder, new_ranks[i + 1] - 1) = old[i];
    }
    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++)
        renumber(&jvm->accounts[kind].holder, new_ranks, count);
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        renumber(&site->holder, new_ranks, count);
        for (guint j = 0; site->keepings && j < site->keepings->len; j++)
            renumber(&g_array_index(site->keepings, struct keeping, j).holder, new_ranks, count);
    }
}

static int compare_maker_names(gconstpointer left, gconstpointer right)
{
    const struct maker *a = left, *b = right;

    return g_strcmp0(a->thread, b->thread) ?: g_strcmp0(a->group, b->group);
}

static int compare_maker_sizes(gconstpointer left, gconstpointer right)
{
    return DESCENDING(((const struct maker *)left)->bytes, ((const struct maker *)right)->bytes);
}

void rank_makers(GArray *makers)
{
    if (!makers || !makers->len)
        return;
    g_array_sort(makers, compare_maker_names);

    struct maker *rows = (struct maker *)makers->data, *kept = rows;

    for (guint i = 1; i < makers->len; i++) {
        if (compare_maker_names(kept, &rows[i])) {
            *++kept = rows[i];
        } else {
            kept->objects += rows[i].objects;
            kept->bytes += rows[i].bytes;
        }
    }
    g_array_set_size(makers, kept - rows + 1);
    g_array_sort(makers, compare_maker_sizes);
}

static int compare_signatures(gconstpointer left, gconstpointer right)
{
    const struct constructor_count *a = left, *b = right;

    return g_strcmp0(a->signature, b->signature);
}

static int compare_calls(gconstpointer left, gconstpointer right)
{
    const struct constructor_count *a = left, *b = right;

    return DESCENDING(a->count, b->count);
}

void rank_constructors(GArray *constructors)
{
    if (!constructors || !constructors->len)
        return;
    g_array_sort(constructors, compare_signatures);

    struct constructor_count *rows = (struct constructor_count *)constructors->data, *kept = rows;

    for (guint i = 1; i < constructors->len; i++) {
        if (compare_signatures(kept, &rows[i]))
            *++kept = rows[i];
        else
            kept->count += rows[i].count;
    }
    g_array_set_size(constructors, kept - rows + 1);
    g_array_sort(constructors, compare_calls);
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
