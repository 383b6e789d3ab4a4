#include "judge/leftovers.h"

#include "judge/curves.h"
#include "judge/handles.h"
#include "judge/holders.h"
#include "judge/tests.h"
#include "ledger/lines.h"

/* What is much, beyond what the loading of classes explains. */
#define MANY_FLOORS 20
#define GROWING_BYTES 10e6 /* of a holder that still grew at the end */
#define STEADY_BYTES 20e6  /* that a test added steadily */
#define SUDDEN_BYTES 100e6 /* that came at once, as a fixture does too */
#define WHOLE_SHARE 0.97

static double explained_since(const struct jvm_report *jvm, enum account_kind kind, double since_s,
                              double until_s)
{
    const struct series *classes = &jvm->totals.used[ACCOUNT_CLASSES];

    return account_row(kind)->per_class *
           (series_rise_since(classes, since_s) - series_rise_since(classes, until_s));
}

static double explained(const struct jvm_report *jvm, enum account_kind kind)
{
    return explained_since(jvm, kind, 0, jvm_running_s(jvm));
}

static void acquit_holder(struct jvm_report *jvm, guint rank)
{
    holder_sentence(jvm, rank, &(struct ruling){.verdict = VERDICT_OK}, false);
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        if (site->holder == rank && site->origin->source == SOURCE_SAMPLED) {
            site->verdict = VERDICT_OK;
            site->doubt = DOUBT_NONE;
            site->growth = (struct growth){0};
        }
    }
}

static bool has_kept(const struct level *levels, guint from, guint count, double rise)
{
    for (guint i = from; i < count; i++) {
        if (levels[i].bytes < levels[from].bytes - rise / 2)
            return false;
    }
    return true;
}

/* As if the JVM had ended at some survey up to `top`: other tests may come between those that leak. */
static bool grew_steadily(const struct jvm_report *jvm, const struct holder *holder, guint top)
{
    g_autoptr(GArray) surveys = g_array_copy(jvm->moments[BY_SURVEY]);
    g_autoptr(GArray) no_collections = g_array_new(false, false, sizeof(struct moment));
    struct jvm_report then = *jvm;

    then.moments[BY_COLLECTION] = no_collections;
    for (guint count = top + 1; count >= FEWEST_EXAMINATIONS; count--) {
        struct ruling ruling;

        then.moments[BY_SURVEY] = g_array_set_size(surveys, count);
        ruling = holder_ruling(&then, holder, curves_heap_standard(&then));
        if (ruling.verdict == VERDICT_LEAK &&
            ruling.rise >= STEADY_BYTES + explained_since(jvm, ACCOUNT_HEAP, ruling.since_s,
                                                          ruling.since_s + ruling.seconds) &&
            has_kept(curves_levels(jvm, BY_SURVEY, holder->levels), count - 1, jvm->moments[BY_SURVEY]->len,
                     ruling.rise))
            return true;
    }
    return false;
}

static bool has_guilty_line(const struct jvm_report *jvm, guint rank)
{
    for (guint i = 0; heap_survey_holder(jvm->survey, rank)->verdict == VERDICT_LEAK && i < jvm->sites->len;
         i++) {
        if (report_site(jvm, i)->holder == rank && report_site(jvm, i)->verdict == VERDICT_LEAK)
            return true;
    }
    return false;
}

static void judge_holder(struct jvm_report *jvm, guint rank)
{
    const struct holder *holder = heap_survey_holder(jvm->survey, rank);
    const struct level *levels = curves_levels(jvm, BY_SURVEY, holder->levels);
    const struct moment *moments = curves_moments(jvm, BY_SURVEY);
    guint count = jvm->moments[BY_SURVEY]->len, first = 0, top = 0;

    if (!levels || !count || levels[count - 1].bytes < STEADY_BYTES || !tests_feed(jvm, rank))
        return;
    while (levels[top].bytes < WHOLE_SHARE * levels[count - 1].bytes)
        top++;
    while (first + 1 < top && levels[first + 1].bytes < (1 - WHOLE_SHARE) * levels[top].bytes)
        first++;
    if (top > first && (holder->verdict == VERDICT_LEAK || grew_steadily(jvm, holder, top)))
        holder_sentence(jvm, rank,
                        &(struct ruling){VERDICT_LEAK, .since_s = moments[first].time_s,
                                         .seconds = moments[top].time_s - moments[first].time_s,
                                         .rise = levels[top].bytes - levels[first].bytes},
                        true);
}

static double live_amount(const struct site_report *site)
{
    return (double)(account_row(origin_row(site->origin)->account)->is_in_bytes ? site->tally.live_bytes
                                                                                : site->tally.live);
}

static double held_by_sites(const struct jvm_report *jvm, enum account_kind kind)
{
    double held = 0;

    for (guint i = 0; i < jvm->sites->len; i++)
        held += site_has_handles_of(report_site(jvm, i), kind) ? live_amount(report_site(jvm, i)) : 0;
    return held;
}

static bool loads_classes(const struct stack *stack)
{
    for (guint i = 0, first = stack_first_application_frame(stack); i < first; i++) {
        if (strstr(stack->frames[i]->class_name, ".URLClassPath"))
            return true;
    }
    return false;
}

static bool was_left_by_a_test(const struct site_report *site, enum account_kind kind, bool is_all_tests)
{
    return site_has_handles_of(site, kind) && site->tally.live > site->tally.freed &&
           live_amount(site) >= account_row(kind)->floor && !origin_is_jvm_malloc(site->origin) &&
           !origin_pool_frame(site->origin) && !loads_classes(&site->origin->stack) &&
           tests_made(site, is_all_tests);
}

/* Probes that are armed once an account grows miss its first handles, which its gauge has. */
static void judge_handles(struct jvm_report *jvm, enum account_kind kind)
{
    bool is_all_tests = tests_have_the_jvm(jvm);
    double left = 0, all = held_by_sites(jvm, kind);
    double rise = series_rise_since(&jvm->totals.used[kind], 0) - explained(jvm, kind);

    for (guint i = 0; i < jvm->sites->len; i++)
        left += was_left_by_a_test(report_site(jvm, i), kind, is_all_tests) ? live_amount(report_site(jvm, i))
                                                                            : 0;
    if (left <= 0 || MAX(left, account_row(kind)->is_in_bytes ? 0 : rise * left / all) <
                         MANY_FLOORS * account_row(kind)->floor)
        return;
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        double seconds = MAX(site->tally.oldest_age_s, 1);

        if (was_left_by_a_test(site, kind, is_all_tests) && site->verdict != VERDICT_LEAK) {
            site->verdict = VERDICT_LEAK;
            site->doubt = DOUBT_NONE;
            site->growth =
                (struct growth){(double)site->tally.live_bytes / seconds, (double)site->tally.live / seconds};
        }
    }
}

void leftovers_judge(struct jvm_report *jvm)
{
    if (!jvm->identity.is_started || !jvm->jvm_ended)
        return;
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        if (tests_may_keep(jvm, rank))
            acquit_holder(jvm, rank);
        else if (!has_guilty_line(jvm, rank))
            judge_holder(jvm, rank);
    }
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        if (account_row(kind)->releasing == BY_THE_PROGRAM)
            judge_handles(jvm, kind);
    }
}

/* Surveys stall in a heap that is nearly full, and then collections have had the last word. */
static bool was_collected_since_survey(const struct jvm_report *jvm)
{
    return series_rise_since(&jvm->old_collection_series, jvm_running_s(jvm) - jvm_survey_age_s(jvm)) >=
           FEWEST_EXAMINATIONS;
}

static bool has_doubtful_holder(const struct jvm_report *jvm)
{
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, rank);
        double bytes = (double)holder->counted.bytes - explained(jvm, ACCOUNT_HEAP);

        if (tests_may_keep(jvm, rank))
            continue;
        if ((holder->doubt == DOUBT_TOO_SOON && !was_collected_since_survey(jvm) &&
             bytes + holder->growth_bytes_per_s * jvm_survey_age_s(jvm) >= GROWING_BYTES) ||
            (bytes >= (jvm_blind_because(jvm) ? STEADY_BYTES : SUDDEN_BYTES) &&
             !holder_is_cache(jvm, holder, bytes) &&
             (jvm_running_s(jvm) < BRIEF_LIFE_S || jvm_blind_because(jvm) || tests_feed(jvm, rank))))
            return true;
    }
    return false;
}

/* The probes saw its last moment, and its gauges did not. */
static bool has_doubtful_account(const struct jvm_report *jvm, enum account_kind kind)
{
    double held = held_by_sites(jvm, kind);
    bool has_no_sites = !account_row(kind)->is_in_bytes && account_row(kind)->releasing == BY_THE_PROGRAM &&
                        (jvm->identity.no_probes_because || (held <= 0 && tests_have_the_jvm(jvm)));

    if (has_no_sites || (!account_row(kind)->is_in_bytes && account_row(kind)->warms_up))
        held = MAX(held, series_rise_since(&jvm->totals.used[kind], 0));
    return held - explained(jvm, kind) > MANY_FLOORS * account_row(kind)->floor &&
           (jvm_running_s(jvm) < BRIEF_LIFE_S || has_no_sites || jvm->accounts[kind].doubt == DOUBT_TOO_SOON);
}

/* What was made since the latest survey, at sites whose objects were not mostly seen to die. */
static double unexamined_bytes(const struct jvm_report *jvm)
{
    double bytes = 0;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->origin->source == SOURCE_SAMPLED &&
            site->tally.freed <= tally_lasting(&site->tally).objects)
            bytes += MAX((double)site->tally.live_bytes - site_kept_bytes(site), 0);
    }
    return bytes;
}

bool leftovers_are_in_doubt(const struct jvm_report *jvm)
{
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        if (kind != ACCOUNT_CLASSES && has_doubtful_account(jvm, kind))
            return true;
    }
    return has_doubtful_holder(jvm) || (jvm_running_s(jvm) < BRIEF_LIFE_S &&
                                        (double)heap_held_bytes(jvm) + unexamined_bytes(jvm) >= SUDDEN_BYTES);
}
