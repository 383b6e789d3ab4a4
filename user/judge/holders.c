/* A holder's size is the evidence. A sample under it then needs no trend of its own: it tells where the
 * holder's entries are made, unless the ages show that its site has stopped, or that its objects do not stay.
 */
#include "judge/holders.h"

#include <math.h>

#include "judge/curves.h"
#include "ledger/lines.h"

#define FINALIZER_QUEUE "static java.lang.ref.Finalizer.queue" /* an account, which is judged as such */
#define LOOSE_SHARE 0.75                                       /* of a rise */
#define ALL_DEAD_SHARE 0.9                                     /* likewise */
#define SOME_DEAD_SHARE 0.25
#define UNLIKELY 0.02
#define SMALL_FLOORS 4 /* any program has logs and tables of that size, which fill as it first works */
/* So little of a holder may be what only passes through it, as a Cleaner's work does until a collection. */
#define STRAY_SAMPLES 8
#define STRAY_SHARE 0.05
/* Lines that have put in so many times the holder's gain replace entries that are older than the attach. One
 * alone may be feeding a queue, and is given more. */
#define SURPLUS_FACTOR 1.5
#define LONE_SURPLUS_FACTOR 3

struct feeder {
    struct site_report *site;
    struct keeping keeping; /* corrected by the survey's total of its class */
    struct stack stack;
};

/* The feeders of one line. */
struct line {
    const struct feeder *feeders;
    guint count;
    struct keeping sum;
    bool replaces;
};

static double loose_bytes(const struct holder *holder)
{
    return holder->loose_share * (double)holder->counted.bytes;
}

/* An entry of a Cleaner's list keeps its action until a collection finds its object dead. */
static double bytes_awaiting_collection(const struct holder *holder)
{
    return holder_is_registry(holder) ? loose_bytes(holder) : 0;
}

bool holder_is_cache(const struct jvm_report *jvm, const struct holder *holder, double rise_bytes)
{
    struct standard standard = curves_heap_standard(jvm);

    return (holder->evicts ||
            (holder->full_bytes && !trend_is_telling(&standard, (double)holder->full_bytes)) ||
            loose_bytes(holder) - bytes_awaiting_collection(holder) > LOOSE_SHARE * rise_bytes) &&
           !(jvm->heap.ran_out_at_s && trend_is_telling(&standard, rise_bytes)) &&
           (double)heap_held_bytes(jvm) < CROWDED_SHARE * (double)jvm->identity.heap_max_bytes;
}

/* The heap has stood still while the holder last grew, so its entries only moved from another. */
static bool only_takes_over(const struct jvm_report *jvm, const struct level *levels,
                            const struct ruling *ruling)
{
    guint late = curves_moment_at(jvm, BY_SURVEY, ruling->since_s + ruling->seconds / 2);

    return curves_largest_heap_rise(jvm, late) <
           (levels[jvm->moments[BY_SURVEY]->len - 1].bytes - levels[late].bytes) / 4;
}

/* A gap between the last two surveys hides that it has stopped, which collections can show. */
static bool stopped_unseen(const struct jvm_report *jvm, const struct ruling *ruling)
{
    double level_since_s = curves_heap_level_since_s(jvm, ruling_pace(ruling) * LEVEL_PACE);

    return level_since_s < ruling->since_s + ruling->seconds * 0.75 &&
           curves_moment_at(jvm, BY_SURVEY, level_since_s) + 2 == jvm->moments[BY_SURVEY]->len;
}

struct ruling holder_ruling(const struct jvm_report *jvm, const struct holder *holder,
                            struct standard standard)
{
    const struct level *levels = curves_levels(jvm, BY_SURVEY, holder->levels);
    struct ruling ruling;

    standard.has_outliers = true;
    ruling = curves_judge_levels(jvm, BY_SURVEY, levels, &standard);
    if (ruling.verdict == VERDICT_OK || !g_strcmp0(holder->name, FINALIZER_QUEUE) ||
        stopped_unseen(jvm, &ruling) || bytes_awaiting_collection(holder) > ALL_DEAD_SHARE * ruling.rise)
        return (struct ruling){.verdict = VERDICT_OK};
    if (holder_is_cache(jvm, holder, ruling.rise))
        ruling.doubt = DOUBT_EVICTS;
    else if (bytes_awaiting_collection(holder) > SOME_DEAD_SHARE * ruling.rise)
        ruling.doubt = DOUBT_NO_OLD_COLLECTION;
    else if (only_takes_over(jvm, levels, &ruling))
        ruling.doubt = DOUBT_TOTAL_NOT_GROWING;
    else if (!ruling.doubt && levels[jvm->moments[BY_SURVEY]->len - 1].bytes < SMALL_FLOORS * standard.floor)
        ruling.doubt = DOUBT_TOO_SOON;
    ruling.verdict = ruling.doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;
    return ruling;
}

static struct keeping pool(const struct feeder *feeders, guint count)
{
    struct keeping sum = {.first_born_s = INFINITY};

    for (guint i = 0; i < count; i++) {
        estimate_add(&sum.held, &feeders[i].keeping.held);
        sum.first_born_s = MIN(sum.first_born_s, feeders[i].keeping.first_born_s);
        sum.last_born_s = MAX(sum.last_born_s, feeders[i].keeping.last_born_s);
    }
    return sum;
}

static double sure_bytes(const struct keeping *keeping)
{
    return keeping->held.bytes - margin_of(keeping->held.bytes_variance);
}

/* Of the growth, the part in which its samples were born. */
static double covered_share(const struct keeping *keeping, const struct ruling *ruling)
{
    double covered_s = MIN(ruling->since_s + ruling->seconds - keeping->first_born_s,
                           keeping->last_born_s - ruling->since_s);

    return CLAMP(covered_s / ruling->seconds, 0, 1);
}

static bool may_all_stay(const struct keeping *keeping, const struct ruling *ruling)
{
    return pow(covered_share(keeping, ruling), (double)keeping->held.entries) >= UNLIKELY;
}

/* A leak's samples were born all through its growth. A queue or one array keeps only the newest, but then the
 * rest of the holder is too small to be what grew. */
static bool fits_growth(const struct keeping *keeping, const struct holder *holder,
                        const struct ruling *ruling)
{
    return may_all_stay(keeping, ruling) ||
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
static GArray *find_feeders(const struct jvm_report *jvm, guint rank, const struct ruling *ruling,
                            bool all_fit)
{
    g_autoptr(GArray) all = g_array_new(false, false, sizeof(struct feeder));
    GArray *fitting = g_array_new(false, false, sizeof(struct feeder));

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        for (guint j = 0; site->keepings && site->origin->stack.depth && j < site->keepings->len; j++) {
            struct feeder feeder = {site, g_array_index(site->keepings, struct keeping, j),
                                    stack_from_line(site->origin)};
            double factor = feeder.keeping.holder == rank ? site_correction(site) : 0;

            feeder.keeping.held.objects *= factor;
            feeder.keeping.held.bytes *= factor;
            feeder.keeping.held.bytes_variance *= factor * factor;
            if (factor > 0)
                g_array_append_val(all, feeder);
        }
    }
    g_array_sort(all, compare_feeders);
    for (guint i = 0, count; i < all->len; i += count) {
        const struct feeder *stack = &g_array_index(all, struct feeder, i);
        struct keeping sum = pool(stack, count = count_alike(stack, all->len - i, false));

        if (all_fit || fits_growth(&sum, heap_survey_holder(jvm->survey, rank), ruling))
            g_array_append_vals(fitting, stack, count);
    }
    return fitting;
}

static GArray *group_lines(const GArray *feeders, const struct holder *holder, const struct ruling *ruling,
                           bool all_fit)
{
    GArray *lines = g_array_new(false, false, sizeof(struct line));
    struct line line;

    for (guint i = 0; i < feeders->len; i += line.count) {
        line = (struct line){.feeders = &g_array_index(feeders, struct feeder, i)};
        line.count = count_alike(line.feeders, feeders->len - i, true);
        line.sum = pool(line.feeders, line.count);
        if (all_fit || fits_growth(&line.sum, holder, ruling))
            g_array_append_val(lines, line);
    }
    return lines;
}

static struct keeping pool_lines(const GArray *lines)
{
    struct keeping sum = {0};

    for (guint i = 0; i < lines->len; i++) {
        if (!g_array_index(lines, struct line, i).replaces)
            estimate_add(&sum.held, &g_array_index(lines, struct line, i).sum.held);
    }
    return sum;
}

/* Since the attach. */
static double gain_of(const struct ruling *ruling)
{
    return ruling_pace(ruling) * (ruling->since_s + ruling->seconds);
}

/* The lines have put in more than the holder gained, and the others would do without this one. */
static bool is_spare(const struct keeping *line, const struct keeping *all, const struct ruling *ruling)
{
    return sure_bytes(all) > SURPLUS_FACTOR * gain_of(ruling) &&
           all->held.bytes - line->held.bytes > gain_of(ruling) / 2;
}

static bool replaces_entries(const struct keeping *line, const struct keeping *all,
                             const struct ruling *ruling)
{
    if (line->held.entries <= 2)
        return false;
    if (!is_spare(line, all, ruling))
        return sure_bytes(line) > LONE_SURPLUS_FACTOR * gain_of(ruling);
    return sure_bytes(line) > SURPLUS_FACTOR * gain_of(ruling) ||
           (!may_all_stay(line, ruling) && covered_share(line, ruling) < 0.75);
}

static enum doubt doubt_about_line(const struct line *line, const struct keeping *all,
                                   const struct ruling *ruling)
{
    if (line->replaces)
        return DOUBT_TOTAL_NOT_GROWING;
    if ((line->sum.held.entries < 2 && 3 * line->sum.held.bytes < all->held.bytes) ||
        (line->sum.held.entries < STRAY_SAMPLES && line->sum.held.bytes < STRAY_SHARE * all->held.bytes))
        return DOUBT_FEW_SAMPLES;
    return ruling->doubt ?: is_spare(&line->sum, all, ruling) ? DOUBT_RIVAL : DOUBT_NONE;
}

static void blame_line(const struct line *line, guint rank, enum doubt doubt, double per_s)
{
    enum verdict verdict = doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;

    for (const struct feeder *feeder = line->feeders; feeder < line->feeders + line->count; feeder++) {
        struct site_report *site = feeder->site;
        struct growth growth = {feeder->keeping.held.bytes * per_s, feeder->keeping.held.objects * per_s};

        if (verdict > site->verdict ||
            (verdict == site->verdict && growth.bytes_per_s <= site->growth.bytes_per_s))
            continue;
        site->verdict = verdict;
        site->doubt = doubt;
        site->growth = growth;
        site->holder = rank;
    }
}

static void blame_feeders(struct jvm_report *jvm, guint rank, const struct ruling *ruling, bool all_fit)
{
    g_autoptr(GArray) feeders = find_feeders(jvm, rank, ruling, all_fit);
    g_autoptr(GArray) lines = group_lines(feeders, heap_survey_holder(jvm->survey, rank), ruling, all_fit);
    struct keeping all = pool_lines(lines), lasting;

    for (guint i = 0; i < lines->len; i++) {
        struct line *line = &g_array_index(lines, struct line, i);

        line->replaces = replaces_entries(&line->sum, &all, ruling);
    }
    lasting = pool_lines(lines);
    for (guint i = 0; i < lines->len; i++) {
        const struct line *line = &g_array_index(lines, struct line, i);

        blame_line(line, rank, doubt_about_line(line, &lasting, ruling),
                   ruling_pace(ruling) / MAX((line->replaces ? all : lasting).held.bytes, ruling->rise));
    }
}

static guint main_holder(const struct site_report *site)
{
    const struct keeping *largest = site_largest_keeping(site);

    return largest ? largest->holder : 0;
}

void holder_sentence(struct jvm_report *jvm, guint rank, const struct ruling *ruling, bool all_fit)
{
    struct holder *holder = heap_survey_holder(jvm->survey, rank);

    holder->verdict = ruling->verdict;
    holder->doubt = ruling->doubt;
    holder->growth_bytes_per_s = ruling_pace(ruling);
    if (ruling->verdict != VERDICT_OK)
        blame_feeders(jvm, rank, ruling, all_fit);
}

void holders_judge(struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->sites->len; i++)
        report_site(jvm, i)->holder = main_holder(report_site(jvm, i));
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        struct ruling ruling =
            holder_ruling(jvm, heap_survey_holder(jvm->survey, rank), curves_heap_standard(jvm));

        holder_sentence(jvm, rank, &ruling, false);
    }
}
