/* A holder's size is the evidence. A sample under it then needs no trend of its own: it tells where the
 * holder's entries are made, unless the ages show that its site has stopped, or that its objects do not stay.
 */
#include "judge/holders.h"

#include <math.h>

#include "judge/curves.h"
#include "ledger/lines.h"

#define CROWDED_SHARE 0.8 /* of the heap's limit */
#define LOOSE_SHARE 0.75  /* of a rise */
#define UNLIKELY 0.02
/* A line that has put in so many times the holder's gain mostly replaces entries that are older than the
 * attach. */
#define TURNOVER_FACTOR 3

struct feeder {
    struct site_report *site;
    const struct keeping *keeping;
    struct stack stack;
};

bool holder_is_cache(const struct jvm_report *jvm, const struct holder *holder, double rise_bytes)
{
    return (holder->evicts ||
            holder->loose_share * (double)holder->counted.bytes > LOOSE_SHARE * rise_bytes) &&
           !jvm->heap.ran_out_at_s &&
           (double)heap_held_bytes(jvm) < CROWDED_SHARE * (double)jvm->identity.heap_max_bytes;
}

struct ruling holder_ruling(const struct jvm_report *jvm, const struct holder *holder,
                            struct standard standard)
{
    struct ruling ruling;

    standard.has_outliers = true;
    ruling = curves_judge_levels(jvm, BY_SURVEY, curves_levels(jvm, BY_SURVEY, holder->levels), &standard);
    if (ruling.verdict != VERDICT_OK && holder_is_cache(jvm, holder, ruling.rise)) {
        ruling.verdict = VERDICT_UNCONFIRMED;
        ruling.doubt = DOUBT_EVICTS;
    }
    return ruling;
}

static struct keeping pool(const struct feeder *feeders, guint count)
{
    struct keeping sum = {.first_born_s = INFINITY};

    for (guint i = 0; i < count; i++) {
        estimate_add(&sum.held, &feeders[i].keeping->held);
        sum.first_born_s = MIN(sum.first_born_s, feeders[i].keeping->first_born_s);
        sum.last_born_s = MAX(sum.last_born_s, feeders[i].keeping->last_born_s);
    }
    return sum;
}

static double sure_bytes(const struct keeping *keeping)
{
    return keeping->held.bytes - margin_of(keeping->held.bytes_variance);
}

/* A leak's samples were born all through its growth. A queue or one array keeps only the newest, but then the
 * rest of the holder is too small to be what grew. */
static bool fits_growth(const struct keeping *keeping, const struct holder *holder,
                        const struct ruling *ruling)
{
    double covered_s = MIN(ruling->since_s + ruling->seconds - keeping->first_born_s,
                           keeping->last_born_s - ruling->since_s);
    double share = CLAMP(covered_s / ruling->seconds, 0, 1);

    return share >= 0.5 || pow(share, (double)keeping->held.entries) >= UNLIKELY ||
           (double)holder->counted.bytes - sure_bytes(keeping) < ruling->rise * 0.75;
}

static guint count_alike(const struct feeder *feeders, guint count, bool by_line)
{
    guint alike = 1;

    while (alike < count && (by_line ? stack_first_difference(&feeders->stack, &feeders[alike].stack) > 0
                                     : !stack_compare(&feeders->stack, &feeders[alike].stack)))
        alike++;
    return alike;
}

static int compare_feeders(gconstpointer left, gconstpointer right)
{
    return stack_compare(&((const struct feeder *)left)->stack, &((const struct feeder *)right)->stack);
}

/* Those whose stacks fit the growth, with each line's together. */
static GArray *find_feeders(const struct jvm_report *jvm, guint rank, const struct ruling *ruling)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct feeder));
    GArray *fitting = g_array_new(false, false, sizeof(struct feeder));

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        for (guint j = 0; site->keepings && site->origin->stack.depth && j < site->keepings->len; j++) {
            struct feeder feeder = {site, &g_array_index(site->keepings, struct keeping, j),
                                    stack_from_line(site->origin)};

            if (feeder.keeping->holder == rank)
                g_array_append_val(all, feeder);
        }
    }
    g_array_sort(all, compare_feeders);
    for (guint i = 0, count; i < all->len; i += count) {
        const struct feeder *stack = &g_array_index(all, struct feeder, i);
        struct keeping sum = pool(stack, count = count_alike(stack, all->len - i, false));

        if (fits_growth(&sum, heap_survey_holder(jvm->survey, rank), ruling))
            g_array_append_vals(fitting, stack, count);
    }
    return fitting;
}

static enum doubt doubt_about_line(const struct keeping *line, const struct keeping *all,
                                   const struct ruling *ruling)
{
    double until_s = ruling->since_s + ruling->seconds;

    if (sure_bytes(line) > TURNOVER_FACTOR * ruling_pace(ruling) * until_s && line->held.entries > 2)
        return DOUBT_TOTAL_NOT_GROWING;
    return line->held.entries < 2 && 3 * line->held.bytes < all->held.bytes ? DOUBT_FEW_SAMPLES
                                                                            : ruling->doubt;
}

static void blame_feeders(struct jvm_report *jvm, guint rank, const struct ruling *ruling)
{
    g_autoptr(GArray) feeders = find_feeders(jvm, rank, ruling);
    struct keeping all = pool((const struct feeder *)feeders->data, feeders->len);
    double per_s = ruling_pace(ruling) / MAX(all.held.bytes, ruling->rise);

    for (guint i = 0, count; i < feeders->len; i += count) {
        const struct feeder *line = &g_array_index(feeders, struct feeder, i);
        struct keeping sum = pool(line, count = count_alike(line, feeders->len - i, true));
        enum doubt doubt = doubt_about_line(&sum, &all, ruling);
        enum verdict verdict = doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;

        if (!fits_growth(&sum, heap_survey_holder(jvm->survey, rank), ruling))
            continue;
        for (const struct feeder *feeder = line; feeder < line + count; feeder++) {
            struct site_report *site = feeder->site;
            struct growth growth = {feeder->keeping->held.bytes * per_s,
                                    feeder->keeping->held.objects * per_s};

            if (verdict > site->verdict ||
                (verdict == site->verdict && growth.bytes_per_s <= site->growth.bytes_per_s))
                continue;
            site->verdict = verdict;
            site->doubt = doubt;
            site->growth = growth;
            site->holder = rank;
        }
    }
}

static guint main_holder(const struct site_report *site)
{
    const struct keeping *largest = site_largest_keeping(site);

    return largest ? largest->holder : 0;
}

void holders_judge(struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->sites->len; i++)
        report_site(jvm, i)->holder = main_holder(report_site(jvm, i));
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        struct holder *holder = heap_survey_holder(jvm->survey, rank);
        struct ruling ruling = holder_ruling(jvm, holder, curves_heap_standard(jvm));

        holder->verdict = ruling.verdict;
        holder->doubt = ruling.doubt;
        holder->growth_bytes_per_s = ruling_pace(&ruling);
        if (ruling.verdict != VERDICT_OK)
            blame_feeders(jvm, rank, &ruling);
    }
}
