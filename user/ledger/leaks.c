/* The sites of one line form a tree, which branches where their callers differ. Each stack is tried alone
 * first, with all the classes that it makes. What is left is pooled at each branching on the way back to the
 * line, so that many stacks with a few samples each can add up to a leak, while one guilty caller of a
 * factory is taken out before it can taint the others. Last, the growth of the JVM's total is divided
 * among the suspects, and a conviction stands only with a share of it. */
#include "ledger/leaks.h"

#include <math.h>

#include "ledger/growth.h"
#include "ledger/lines.h"

/* The chance that noise alone passes for a rise, in any of the curves tried. */
#define FALSE_ALARM_RATE 0.01
/* In standard deviations. A suspicion takes fewer than a conviction. */
#define SUSPICION_DISCOUNT 1.0
#define LAST_THIRD_DEVIATIONS 2.0
/* Only its last third tells a cache that has just filled from a leak. A site that frees this share of its
 * survivors there looks like one, and needs more evidence. */
#define CACHE_TURNOVER 0.125
#define CACHE_DEVIATIONS 3.0
#define BENEFIT_DEVIATIONS 2.0
/* The JVM's total must keep pace with this share of a suspect's growth. */
#define SHARE_OF_SUSPECT 0.5
/* A stack with this many entries' worth of evidence, that has since gained under this share, is level. */
#define LEVEL_ENTRIES 10
#define LEVEL_GAIN 0.25
/* Examinations say nothing of the present once this many of their usual gaps have passed without one. */
#define OVERDUE_GAPS 3
/* Survivor spaces stay empty, so a heap runs out before it is quite full. */
#define FULL_HEAP_SHARE 0.85

struct member {
    struct site_report *site;
    struct stack stack; /* from its line outwards */
    const struct level *levels;
    bool left_out; /* of further pools */
};

struct ruling {
    enum verdict verdict;
    enum doubt doubt;
    guint first; /* the moment from which it grew */
};

/* A pool that was found growing. */
struct suspect {
    struct level levels[TIMELINE_MAX];
    struct ruling ruling;
    const struct frame *line;
    GPtrArray *sites; /* struct site_report: those that were blamed */
};

struct trial {
    const struct watch *watch;
    const struct timeline *timeline;
    struct ruling (*rule)(const struct trial *trial, const struct level *levels);
    struct window windows[TIMELINE_MAX];
    guint window_count;
    GArray *suspects;  /* struct suspect; NULL if they are not to be kept */
    double deviations; /* that a rise must exceed */
};

static const struct ruling ACQUITTED = {VERDICT_OK, DOUBT_NONE, 0};

static struct rough_amount in_total_units(const struct trial *trial, struct rise rise)
{
    double size = trial->watch->total_counts_objects ? rise.objects : rise.bytes;

    if (size <= 0 || rise.bytes <= 0)
        return (struct rough_amount){0};
    return (struct rough_amount){size, pow(size * rise.error / rise.bytes, 2)};
}

static enum shape shape_of(const struct trial *trial, const struct level *levels, const struct window *window)
{
    struct rise rise = growth_since(trial->timeline, levels, window->at[0]);

    if (!rise_exceeds_error(&rise, trial->deviations - SUSPICION_DISCOUNT))
        return SHAPE_NO_GROWTH;
    return growth_shape(trial->timeline, levels, window);
}

static bool seems_to_grow(const struct trial *trial, const struct level *levels, const struct window *window)
{
    return shape_of(trial, levels, window) != SHAPE_NO_GROWTH;
}

static enum doubt doubt_about(const struct trial *trial, const struct level *levels,
                              const struct window *window)
{
    guint first = window->at[0];
    struct rise whole = growth_since(trial->timeline, levels, first);
    struct rise late = growth_since(trial->timeline, levels, window->at[2]);
    struct rough_amount rise = in_total_units(trial, whole);
    double least = MAX(rise.size - BENEFIT_DEVIATIONS * sqrt(rise.variance), 0);

    if (shape_of(trial, levels, window) != SHAPE_STEADY)
        return DOUBT_UNSTEADY;
    if (!growth_shows_in_total(trial->timeline, window, SHARE_OF_SUSPECT * least))
        return DOUBT_TOTAL_NOT_GROWING;
    if (!rise_exceeds_error(&whole, trial->deviations) ||
        !rise_exceeds_error(&late, late.turnover < CACHE_TURNOVER ? LAST_THIRD_DEVIATIONS : CACHE_DEVIATIONS))
        return DOUBT_FEW_SAMPLES;
    return DOUBT_NONE;
}

static struct ruling rule_on_leak(const struct trial *trial, const struct level *levels)
{
    for (const struct window *window = trial->windows; window < trial->windows + trial->window_count;
         window++)
        if (seems_to_grow(trial, levels, window) && doubt_about(trial, levels, window) == DOUBT_NONE)
            return (struct ruling){VERDICT_LEAK, DOUBT_NONE, window->at[0]};
    return ACQUITTED;
}

static struct ruling rule_on_survivors(const struct trial *trial, const struct level *levels)
{
    for (const struct window *window = trial->windows; window < trial->windows + trial->window_count;
         window++)
        if (seems_to_grow(trial, levels, window))
            return (struct ruling){VERDICT_UNCONFIRMED,
                                   doubt_about(trial, levels, window) ?: DOUBT_FEW_SAMPLES, window->at[0]};
    return ACQUITTED;
}

/* With too few examinations for a window. */
static struct ruling rule_on_first_survivors(const struct trial *trial, const struct level *levels)
{
    struct rise whole = growth_since(trial->timeline, levels, 0);
    struct rise late = growth_since(trial->timeline, levels, (trial->timeline->length - 1) / 2);

    if (rise_exceeds_error(&whole, trial->deviations) && rise_exceeds_error(&late, LAST_THIRD_DEVIATIONS))
        return (struct ruling){VERDICT_UNCONFIRMED, DOUBT_FEW_COLLECTIONS, 0};
    return ACQUITTED;
}

static struct ruling rule_on_live(const struct trial *trial, const struct level *levels)
{
    enum doubt doubt = trial->watch->examinations ? DOUBT_FEW_COLLECTIONS : DOUBT_NO_OLD_COLLECTION;

    for (const struct window *window = trial->windows; window < trial->windows + trial->window_count;
         window++)
        if (seems_to_grow(trial, levels, window))
            return (struct ruling){VERDICT_UNCONFIRMED, doubt, window->at[0]};
    return ACQUITTED;
}

/* One object that happened to be in use at the last moment does not make its site an accomplice. */
static bool apply(const struct trial *trial, const struct ruling *ruling, struct member *member)
{
    struct site_report *site = member->site;
    struct rise rise = growth_since(trial->timeline, member->levels, ruling->first);
    bool held_before = member->levels[trial->timeline->length - 2].objects > 0;

    if (member->left_out || rise.bytes <= 0 || (!held_before && site->tally.freed))
        return false;
    site->verdict = ruling->verdict;
    site->doubt = ruling->doubt;
    site->growth = (struct growth){rise.bytes / rise.seconds, rise.objects / rise.seconds};
    return true;
}

static void blame(const struct trial *trial, const struct ruling *ruling, struct member *members, guint count,
                  const struct level *pool)
{
    g_autoptr(GPtrArray) sites = g_ptr_array_new();
    struct suspect suspect = {.ruling = *ruling,
                              .line = members->stack.depth ? members->stack.frames[0] : NULL};

    for (guint i = 0; i < count; i++)
        if (apply(trial, ruling, &members[i]))
            g_ptr_array_add(sites, members[i].site);
    if (!trial->suspects || !sites->len)
        return;
    timeline_add_levels(trial->timeline, suspect.levels, pool);
    suspect.sites = g_steal_pointer(&sites);
    g_array_append_val(trial->suspects, suspect);
}

static bool is_level(const struct trial *trial, const struct level *levels)
{
    guint middle = trial->window_count ? trial->windows[0].at[1] : 0;
    double bytes = levels[middle].bytes;

    return bytes > 0 && bytes * bytes >= LEVEL_ENTRIES * levels[middle].noise &&
           levels[trial->timeline->length - 1].bytes < bytes * (1 + LEVEL_GAIN);
}

/* Tries `pool`, the sum of the members not left out, and empties it if it is to go no further. */
static void try_pool(const struct trial *trial, struct member *members, guint count, struct level *pool,
                     bool one_stack)
{
    struct ruling ruling = trial->rule(trial, pool);

    if (ruling.verdict == VERDICT_OK && !(one_stack && is_level(trial, pool)))
        return;
    if (ruling.verdict != VERDICT_OK)
        blame(trial, &ruling, members, count, pool);
    for (guint i = 0; i < count; i++)
        members[i].left_out = true;
    memset(pool, 0, TIMELINE_MAX * sizeof(*pool));
}

/* How many of the sorted members go the first one's way at this depth. */
static guint branch_size(const struct member *members, guint count, guint depth)
{
    const struct frame *way = depth < members->stack.depth ? members->stack.frames[depth] : NULL;
    guint size = 1;

    while (size < count &&
           (depth < members[size].stack.depth ? members[size].stack.frames[depth] : NULL) == way)
        size++;
    return size;
}

/* Adds what it leaves undecided to `rest`. */
static void try_tree(const struct trial *trial, struct member *members, guint count, struct level *rest)
{
    struct level pool[TIMELINE_MAX] = {0};
    bool one_stack = !stack_compare(&members->stack, &members[count - 1].stack);
    guint depth = stack_first_difference(&members->stack, &members[count - 1].stack);

    for (guint i = 0, size = 1; i < count; i += size) {
        if (one_stack) {
            timeline_add_levels(trial->timeline, pool, members[i].levels);
        } else {
            size = branch_size(members + i, count - i, depth);
            try_tree(trial, members + i, size, pool);
        }
    }
    try_pool(trial, members, count, pool, one_stack);
    timeline_add_levels(trial->timeline, rest, pool);
}

static int compare_members(gconstpointer left, gconstpointer right)
{
    return stack_compare(&((const struct member *)left)->stack, &((const struct member *)right)->stack);
}

static void hold_trial(GArray *sites, struct trial trial)
{
    g_autoptr(GArray) summoned = g_array_new(false, false, sizeof(struct member));

    for (guint i = 0; i < sites->len; i++) {
        struct site_report *site = &g_array_index(sites, struct site_report, i);
        const struct level *levels = timeline_levels(trial.timeline, site->index);

        if (levels && site->verdict == VERDICT_OK)
            g_array_append_vals(summoned,
                                &(struct member){site, stack_from_line(site->origin), levels, false}, 1);
    }
    if (!summoned->len)
        return;
    g_array_sort(summoned, compare_members);
    trial.window_count = growth_windows(trial.timeline, trial.windows);
    trial.deviations = sqrt(2 * log(summoned->len / FALSE_ALARM_RATE));
    for (guint i = 0, size; i < summoned->len; i += size) {
        struct member *line = &g_array_index(summoned, struct member, i);
        struct level rest[TIMELINE_MAX] = {0};

        size = branch_size(line, summoned->len - i, 0);
        try_tree(&trial, line, size, rest);
    }
}

static void withhold_conviction(const struct suspect *suspect, enum share share)
{
    if (share == SHARE_GRANTED || suspect->ruling.verdict != VERDICT_LEAK)
        return;
    for (guint i = 0; i < suspect->sites->len; i++) {
        struct site_report *site = suspect->sites->pdata[i];

        site->verdict = VERDICT_UNCONFIRMED;
        site->doubt = share == SHARE_REFUSED ? DOUBT_TOTAL_NOT_GROWING : DOUBT_RIVAL;
    }
}

/* Every suspect competes, but only those that were judged on this window stand to lose. */
static void divide_total(const struct trial *trial, const struct window *window)
{
    const struct suspect *suspects = (const struct suspect *)trial->suspects->data;
    guint count = trial->suspects->len, settled = trial->timeline->length - 2;
    g_autofree struct claim *claims = g_new0(struct claim, count);

    for (guint i = 0; i < count; i++) {
        claims[i].rise = in_total_units(
            trial, growth_between(trial->timeline, suspects[i].levels, window->at[0], settled));
        claims[i].line = suspects[i].line;
    }
    shares_divide(growth_settled_in_total(trial->timeline, window), claims, count);
    for (guint i = 0; i < count; i++)
        if (suspects[i].ruling.first == window->at[0])
            withhold_conviction(&suspects[i], claims[i].share);
}

static void clear_suspect(gpointer suspect)
{
    g_ptr_array_unref(((struct suspect *)suspect)->sites);
}

static void judge_survivors(GArray *sites, const struct watch *watch)
{
    g_autoptr(GArray) suspects = g_array_new(false, false, sizeof(struct suspect));
    struct trial trial = {.watch = watch, .timeline = &watch->survivors, .suspects = suspects};

    g_array_set_clear_func(suspects, clear_suspect);
    trial.rule = rule_on_leak;
    hold_trial(sites, trial);
    trial.rule = rule_on_survivors;
    hold_trial(sites, trial);
    trial.window_count = growth_windows(trial.timeline, trial.windows);
    for (guint i = 0; suspects->len && i < trial.window_count; i++)
        divide_total(&trial, &trial.windows[i]);
}

static bool convicts(GArray *sites, const struct watch *watch)
{
    g_autoptr(GArray) tried =
        g_array_append_vals(g_array_new(false, false, sizeof(struct site_report)), sites->data, sites->len);

    judge_survivors(tried, watch);
    for (guint i = 0; i < tried->len; i++) {
        const struct site_report *site = &g_array_index(tried, struct site_report, i);

        if (site->verdict == VERDICT_LEAK && site->origin->source == watch->source)
            return true;
    }
    return false;
}

/* Nothing can grow in a full heap, and a last burst outruns the readings of the totals. So a JVM that died of
 * one is judged as of the latest moment that showed a leak. */
static struct watch before_the_heap_ran_out(const struct jvm_report *jvm, const struct watch *watch)
{
    struct watch earlier = *watch;

    if (!jvm->jvm_ended || watch->resource || !jvm->identity.heap_max_bytes ||
        jvm->heap.floor_bytes < FULL_HEAP_SHARE * jvm->identity.heap_max_bytes)
        return *watch;
    for (; earlier.survivors.length >= MAX(WINDOW_MOMENTS, watch->survivors.length / 2);
         earlier.survivors.length--)
        if (convicts(jvm->sites, &earlier))
            return earlier;
    return *watch;
}

static bool examination_is_overdue(const struct timeline *survivors, double now_s)
{
    const struct moment *first = survivors->moments, *last = first + survivors->length - 1;

    return now_s - last->time_s > OVERDUE_GAPS * (last->time_s - first->time_s) / last->number;
}

static void judge_source(struct jvm_report *jvm, const struct watch *watch)
{
    const struct timeline *survivors = &watch->survivors;
    struct window windows[TIMELINE_MAX];
    bool well_examined = growth_windows(survivors, windows) > 0;

    if (well_examined) {
        struct watch judged = before_the_heap_ran_out(jvm, watch);

        judge_survivors(jvm->sites, &judged);
    }
    if (!well_examined || examination_is_overdue(survivors, jvm_running_s(jvm)))
        hold_trial(jvm->sites,
                   (struct trial){.watch = watch, .timeline = &watch->live, .rule = rule_on_live});
    if (!well_examined && survivors->length > 1)
        hold_trial(jvm->sites,
                   (struct trial){.watch = watch, .timeline = survivors, .rule = rule_on_first_survivors});
}

void leaks_judge(struct jvm_report *jvm, const struct history *history)
{
    for (guint i = 0; i < G_N_ELEMENTS(history->watches); i++)
        judge_source(jvm, &history->watches[i]);
}
