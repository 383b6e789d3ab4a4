/* The sites of one line form a tree, which branches where their callers differ. Each stack is tried alone
 * first, with all the classes that it makes. What is left is pooled at each branching on the way back to the
 * line, so that many stacks with a few samples each can add up to a leak, while one guilty caller of a
 * factory is taken out before it can taint the others.
 *
 * A site may only be replacing objects that are older than the attach. So its growth must show in its holder,
 * or where no one holder has most of it, in the JVM's total. */
#include "judge/sites.h"

#include <math.h>

#include "judge/curves.h"
#include "judge/handles.h"
#include "judge/holders.h"
#include "ledger/lines.h"

/* The chance that noise alone passes for a rise, in any of the curves tried. */
#define FALSE_ALARM_RATE 0.01
/* A holder or total must show this share of what is sure of its sites' growth. */
#define SHOWN_SHARE (2.0 / 3)
#define BLUR 0.05 /* of a total, by whatever else the program does */
/* A stack with this many entries' worth of evidence, that has since gained under this share, is level. */
#define LEVEL_ENTRIES 10
#define LEVEL_GAIN 0.25
#define STEP_SHARE 0.25 /* of the time between two examinations */
#define EXHAUSTION_MATTERS_S (15 * 60)

struct member {
    struct site_report *site;
    struct stack stack; /* from its line outwards */
    const struct level *levels;
    bool left_out; /* of further pools */
};

/* A leak that only the total bears out. */
struct claim {
    GPtrArray *sites;      /* struct site_report */
    double pace, variance; /* in the total's unit */
};

struct trial {
    struct jvm_report *jvm;
    enum examiner examiner;
    enum total total;
    struct standard standard;
    enum verdict sought;
    guint last; /* moment */
    struct ruling total_rise;
    const struct series *readings; /* of that total; NULL unless it is of handles */
    GArray *claims;
    bool counts_objects;          /* else its total is in bytes */
    const struct handle_row *row; /* NULL unless it is of handles */
    enum doubt doubt;             /* about all of those */
};

static struct growth growth_of(const struct trial *trial, const struct level *levels,
                               const struct ruling *ruling)
{
    const struct level *from = &levels[curves_moment_at(trial->jvm, trial->examiner, ruling->since_s)];

    return (struct growth){(levels[trial->last].bytes - from->bytes) / ruling->seconds,
                           (levels[trial->last].objects - from->objects) / ruling->seconds};
}

static double sure_share(const struct ruling *ruling)
{
    return MAX(1 - 2 * ruling->error / ruling->rise, 0);
}

/* Per second, as far as the surveys cover the time since then; NAN if they do not. */
static double pace_of_holder(const struct jvm_report *jvm, const struct holder *holder,
                             const struct ruling *ruling)
{
    const struct level *levels = holder ? curves_levels(jvm, BY_SURVEY, holder->levels) : NULL;
    const struct moment *moments = curves_moments(jvm, BY_SURVEY);
    guint first = levels ? curves_moment_at(jvm, BY_SURVEY, ruling->since_s) : 0,
          last = jvm->moments[BY_SURVEY]->len - 1;
    double seconds =
        levels ? MIN(moments[last].time_s, ruling->since_s + ruling->seconds) - moments[first].time_s : 0;

    return seconds >= ruling->seconds / 4 && levels ? (levels[last].bytes - levels[first].bytes) / seconds
                                                    : NAN;
}

/* What is left of a site's ruling once its holder has been heard. */
static struct ruling hear_holder(const struct trial *trial, struct holder *holder, struct ruling ruling,
                                 double sure_pace)
{
    struct jvm_report *jvm = trial->jvm;
    struct ruling held = holder_ruling(jvm, holder, trial->standard);
    double pace = pace_of_holder(jvm, holder, &ruling);
    bool decides = trial->examiner == BY_SURVEY ||
                   (jvm->moments[BY_SURVEY]->len - curves_moment_at(jvm, BY_SURVEY, ruling.since_s) >=
                        DECIDING_SURVEYS &&
                    held.doubt != DOUBT_TOO_SOON);

    if (pace <= 0 || pace < sure_pace * SHOWN_SHARE / 2 || (decides && held.verdict == VERDICT_OK))
        return (struct ruling){.verdict = VERDICT_OK};
    if (holder_is_cache(jvm, holder, pace * ruling.seconds))
        ruling.doubt = DOUBT_EVICTS;
    else if (decides)
        ruling.doubt = ruling.doubt ?: held.doubt;
    ruling.verdict = ruling.doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;
    if (ruling.verdict == VERDICT_LEAK && holder->verdict != VERDICT_LEAK) {
        holder->verdict = VERDICT_LEAK;
        holder->doubt = DOUBT_NONE;
        holder->growth_bytes_per_s = pace;
    }
    return ruling;
}

/* A total that has long been rising may have sped up when the site began. */
static double total_pace(const struct trial *trial, const struct ruling *ruling)
{
    double pace = trial->total_rise.rise / MAX(trial->total_rise.seconds, ruling->seconds);

    return trial->readings && trial->total_rise.verdict == VERDICT_LEAK
               ? MAX(pace, MIN(series_rise_since(trial->readings, ruling->since_s), trial->total_rise.rise) /
                               ruling->seconds)
               : pace;
}

/* A survey's total stands in for holders that are each too small to judge. */
static struct ruling hear_other_holders(const struct trial *trial, const struct holder *holder,
                                        struct ruling ruling, double sure_pace)
{
    double unexplained = trial->total == TOTAL_HEAP ? total_pace(trial, &ruling) : 0;

    for (guint rank = 1; heap_survey_holder(trial->jvm->survey, rank); rank++)
        unexplained -= heap_survey_holder(trial->jvm->survey, rank)->growth_bytes_per_s;
    if (unexplained <= SHOWN_SHARE * sure_pace || trial->total_rise.verdict != VERDICT_LEAK)
        return (struct ruling){.verdict = VERDICT_OK};
    if (holder && holder_is_cache(trial->jvm, holder, ruling.rise)) {
        ruling.verdict = VERDICT_UNCONFIRMED;
        ruling.doubt = DOUBT_EVICTS;
    }
    return ruling;
}

static struct ruling hear_total(const struct trial *trial, struct ruling ruling, double sure_pace)
{
    if (trial->doubt)
        ruling.doubt = trial->doubt;
    else if (total_pace(trial, &ruling) <= SHOWN_SHARE * sure_pace)
        ruling.doubt = DOUBT_TOTAL_NOT_GROWING;
    ruling.verdict = ruling.doubt ? VERDICT_UNCONFIRMED : VERDICT_LEAK;
    return ruling;
}

static bool is_scattered(const struct site_report *site)
{
    const struct keeping *largest = site_largest_keeping(site);

    return largest && largest->held.bytes < site_kept_bytes(site) / 4;
}

/* Its holder has been judged already, along with the other lines that feed it. */
static bool was_cleared_by_holder(const struct site_report *site, const struct holder *holder)
{
    return holder && holder->verdict == VERDICT_LEAK &&
           (site->doubt == DOUBT_TOTAL_NOT_GROWING || site->doubt == DOUBT_RIVAL);
}

/* What happened to be in use at the last moment does not make its site an accomplice. */
static bool only_passes_through(const struct trial *trial, const struct member *member, double growing_s)
{
    return member->site->tally.freed &&
           (!member->levels[trial->last - 1].objects ||
            (trial->row && handles_are_all_new(trial->jvm, member->site, growing_s)));
}

/* Two examinations cannot tell a step from a slope. Where a survey found every object, their births can. */
static bool rose_in_one_step(const struct trial *trial, const struct site_report *site,
                             const struct ruling *ruling)
{
    double first_born_s = INFINITY, last_born_s = 0;

    if (trial->last > 1 || trial->row || site->tally.estimated || !site->keepings ||
        curves_last_moment(trial->jvm, BY_SURVEY).time_s <
            curves_last_moment(trial->jvm, trial->examiner).time_s)
        return false;
    for (guint i = 0; i < site->keepings->len; i++) {
        const struct keeping *keeping = &g_array_index(site->keepings, struct keeping, i);

        if (keeping->held.bytes_variance > 0)
            return false;
        first_born_s = MIN(first_born_s, keeping->first_born_s);
        last_born_s = MAX(last_born_s, keeping->last_born_s);
    }
    return last_born_s - MAX(first_born_s, ruling->since_s) < STEP_SHARE * ruling->seconds;
}

static void blame(struct trial *trial, const struct ruling *ruling, struct member *members, guint count,
                  const struct level *pool)
{
    struct growth whole = growth_of(trial, pool, ruling);
    double pace = trial->counts_objects ? whole.objects_per_s : whole.bytes_per_s;
    g_autoptr(GPtrArray) claimants = g_ptr_array_new();

    for (const struct member *member = members; member < members + count; member++) {
        struct site_report *site = member->site;
        struct holder *holder = heap_survey_holder(trial->jvm->survey, site->holder);
        struct growth growth = growth_of(trial, member->levels, ruling);
        bool has_holder = !is_scattered(site) && !isnan(pace_of_holder(trial->jvm, holder, ruling));
        struct ruling own;
        double factor;

        if (member->left_out || growth.bytes_per_s <= 0 || was_cleared_by_holder(site, holder) ||
            only_passes_through(trial, member, ruling->seconds) || rose_in_one_step(trial, site, ruling))
            continue;
        if (has_holder)
            own = hear_holder(trial, holder, *ruling, growth.bytes_per_s * sure_share(ruling));
        else if (trial->examiner == BY_SURVEY)
            own = hear_other_holders(trial, holder, *ruling, pace * sure_share(ruling));
        else
            own = hear_total(trial, *ruling, pace * sure_share(ruling));
        if (own.verdict >= site->verdict)
            continue;
        site->verdict = own.verdict;
        site->doubt = own.doubt;
        factor = site_correction(site);
        site->growth = (struct growth){growth.bytes_per_s * factor, growth.objects_per_s * factor};
        if (own.verdict == VERDICT_LEAK && !has_holder)
            g_ptr_array_add(claimants, site);
    }
    if (claimants->len)
        g_array_append_vals(
            trial->claims,
            &(struct claim){g_steal_pointer(&claimants), pace, pow(pace * ruling->error / ruling->rise, 2)},
            1);
}

static bool is_level(const struct trial *trial, const struct level *levels)
{
    const struct moment *moments = curves_moments(trial->jvm, trial->examiner);
    const struct level *early = &levels[curves_moment_at(
        trial->jvm, trial->examiner, (moments[0].time_s * 2 + moments[trial->last].time_s) / 3)];

    return early->bytes > 0 && (double)early->bytes * early->bytes >= LEVEL_ENTRIES * early->noise &&
           levels[trial->last].bytes < early->bytes * (1 + LEVEL_GAIN);
}

/* Tries `pool`, the sum of the members not left out, and empties it if it is to go no further. */
static void try_pool(struct trial *trial, struct member *members, guint count, struct level *pool,
                     bool one_stack)
{
    struct ruling ruling = curves_judge_levels(trial->jvm, trial->examiner, pool, &trial->standard);

    if (ruling.verdict > trial->sought && !(one_stack && is_level(trial, pool)))
        return;
    if (ruling.verdict <= trial->sought)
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

static void add_levels(const struct trial *trial, struct level *sum, const struct level *part)
{
    for (guint i = 0; i <= trial->last; i++) {
        sum[i].bytes += part[i].bytes;
        sum[i].objects += part[i].objects;
        sum[i].noise += part[i].noise;
        sum[i].gone += part[i].gone;
    }
}

/* Adds what it leaves undecided to `rest`. */
static void try_tree(struct trial *trial, struct member *members, guint count, struct level *rest)
{
    struct level pool[TIMELINE_MAX] = {0};
    bool one_stack = !stack_compare(&members->stack, &members[count - 1].stack);
    guint depth = stack_first_difference(&members->stack, &members[count - 1].stack);

    for (guint i = 0, size = 1; i < count; i += size) {
        if (one_stack) {
            add_levels(trial, pool, members[i].levels);
        } else {
            size = branch_size(members + i, count - i, depth);
            try_tree(trial, members + i, size, pool);
        }
    }
    try_pool(trial, members, count, pool, one_stack);
    add_levels(trial, rest, pool);
}

static int compare_members(gconstpointer left, gconstpointer right)
{
    return stack_compare(&((const struct member *)left)->stack, &((const struct member *)right)->stack);
}

/* Softly held is not held. What a compiler thread makes has no stack, and is no line's doing. */
static bool can_leak(const struct site_report *site)
{
    const struct keeping *keeping = site_largest_keeping(site);

    return !(keeping && keeping->is_loose && site->origin->source == SOURCE_SAMPLED) &&
           (site->origin->stack.depth || site->origin->stack.end != STACK_COMPLETE ||
            site->origin->source != SOURCE_SAMPLED);
}

static void hold_trial(struct trial *trial, bool of_samples)
{
    g_autoptr(GArray) summoned = g_array_new(false, false, sizeof(struct member));

    for (guint i = 0; i < trial->jvm->sites->len; i++) {
        struct site_report *site = report_site(trial->jvm, i);
        const struct level *levels =
            curves_levels(trial->jvm, trial->examiner, site->levels[trial->examiner]);

        if (levels && site->verdict > trial->sought && site->doubt != DOUBT_NOT_FOLLOWED && can_leak(site) &&
            total_of(site->origin) == trial->total &&
            (!trial->row || handle_rows_are_alike(trial->row, origin_row(site->origin))) &&
            (site->origin->source == SOURCE_SAMPLED) == of_samples)
            g_array_append_vals(summoned,
                                &(struct member){site, stack_from_line(site->origin), levels, false}, 1);
    }
    g_array_sort(summoned, compare_members);
    trial->standard.deviations = sqrt(2 * log(MAX(summoned->len, 1) / FALSE_ALARM_RATE));
    for (guint i = 0, size; i < summoned->len; i += size) {
        struct member *line = &g_array_index(summoned, struct member, i);
        struct level rest[TIMELINE_MAX] = {0};

        size = branch_size(line, summoned->len - i, 0);
        try_tree(trial, line, size, rest);
    }
}

/* If the total cannot hold them all, some are caches that turn over. Then only those stand without which it
 * would not be explained, or be explained worse. */
static void weigh_claims(const struct trial *trial)
{
    const struct claim *claims = (const struct claim *)trial->claims->data;
    double total = ruling_pace(&trial->total_rise), all = 0, variance = pow(BLUR * total, 2);

    for (guint i = 0; i < trial->claims->len; i++) {
        all += claims[i].pace;
        variance += claims[i].variance;
    }
    for (guint i = 0; i < trial->claims->len; i++) {
        double shortfall = total - (all - claims[i].pace), excess = claims[i].pace - total;
        bool is_rival = all > total + 2 * sqrt(variance) && shortfall < MAX(2 * sqrt(variance), excess) &&
                        trial->claims->len > 1;

        for (guint j = 0; is_rival && j < claims[i].sites->len; j++) {
            struct site_report *site = claims[i].sites->pdata[j];

            site->verdict = VERDICT_UNCONFIRMED;
            site->doubt = DOUBT_RIVAL;
        }
        g_ptr_array_unref(claims[i].sites);
    }
}

static void hold_trials(struct trial *trial, bool of_samples)
{
    g_autoptr(GArray) claims = g_array_new(false, false, sizeof(struct claim));

    trial->claims = claims;
    trial->last = trial->jvm->moments[trial->examiner]->len - 1;
    for (trial->sought = VERDICT_LEAK; trial->sought < VERDICT_OK; trial->sought++)
        hold_trial(trial, of_samples);
    weigh_claims(trial);
    trial->claims = NULL;
}

/* With no collection, a survey must wait out a program's first seconds even for what is counted exactly. */
static void judge_kind(struct jvm_report *jvm, enum examiner examiner, enum total total, bool of_samples)
{
    struct standard counts = curves_count_standard(jvm);
    struct trial trial = {jvm,
                          examiner,
                          total,
                          of_samples || examiner == BY_SURVEY ? curves_heap_standard(jvm) : counts,
                          .total_rise = curves_judge_total(jvm, examiner, total, &counts),
                          .counts_objects = total != TOTAL_HEAP};

    if (jvm->moments[BY_COLLECTION]->len <= counts.fewest_rises)
        trial.doubt = DOUBT_FEW_COLLECTIONS;
    if (!of_samples)
        trial.standard.floor = trial.standard.room = 0;
    /* A site that turns over dips during a rest, and its recovery would pass for growth. */
    trial.standard.has_outliers = of_samples && jvm->lost[LOSS_SAMPLING_RESTED];
    hold_trials(&trial, of_samples);
}

static bool is_first_of_its_kind(guint index)
{
    guint first = 0;

    while (!handle_rows_are_alike(handle_row(first), handle_row(index)))
        first++;
    return first == index && handle_row(index)->resource;
}

static void judge_handles(const struct jvm_report *jvm, const struct handle_row *row)
{
    struct backing backing = handles_backing(jvm, row);
    g_autoptr(GArray) moments = g_array_copy(jvm->moments[BY_READING]);
    struct jvm_report then = *jvm;
    struct trial trial = {&then,
                          BY_READING,
                          TOTALS,
                          backing.standard,
                          .total_rise = backing.total_rise,
                          .readings = &backing.total,
                          .counts_objects = backing.counts_objects,
                          .row = row,
                          .doubt = backing.doubt};

    then.moments[BY_READING] =
        g_array_set_size(moments, curves_moment_at(jvm, BY_READING, backing.until_s) + 1);
    if (moments->len >= 2)
        hold_trials(&trial, false);
    series_clear(&backing.total);
}

/* The error may have ended the thread that held the leak, and so freed it. */
static void judge_until_exhaustion(const struct jvm_report *jvm, enum examiner examiner)
{
    const struct moment *moments = curves_moments(jvm, examiner);
    guint last = curves_moment_at(jvm, examiner, jvm->heap.ran_out_at_s);
    g_autoptr(GArray) earlier = g_array_copy(jvm->moments[examiner]);
    struct jvm_report then = *jvm;

    while (last && moments[last].totals[TOTAL_HEAP] < moments[last - 1].totals[TOTAL_HEAP] / 2)
        last--;
    if (!last || moments[earlier->len - 1].totals[TOTAL_HEAP] > moments[last].totals[TOTAL_HEAP] / 2)
        return;
    then.moments[examiner] = g_array_set_size(earlier, last + 1);
    then.survey = NULL;
    then.heap.floor_bytes = (uint64_t)moments[last].totals[TOTAL_HEAP];
    judge_kind(&then, examiner, TOTAL_HEAP, true);
}

void sites_judge(struct jvm_report *jvm)
{
    for (enum examiner examiner = BY_SURVEY; examiner <= BY_COLLECTION; examiner++) {
        if (jvm->moments[examiner]->len < 2)
            continue;
        judge_kind(jvm, examiner, TOTAL_HEAP, true);
        if (jvm->heap.ran_out_at_s && jvm_running_s(jvm) < jvm->heap.ran_out_at_s + EXHAUSTION_MATTERS_S)
            judge_until_exhaustion(jvm, examiner);
        for (enum total total = 0; total < TOTALS; total++)
            judge_kind(jvm, examiner, total, false);
    }
    for (guint i = 0; jvm->moments[BY_READING]->len && handle_row(i); i++) {
        if (is_first_of_its_kind(i))
            judge_handles(jvm, handle_row(i));
    }
}
