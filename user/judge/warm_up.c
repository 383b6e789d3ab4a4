#include "judge/warm_up.h"

#include "judge/handles.h"

#define LONGEST_S 600.0
/* An application that is deployed again and again also has many classes to a loader, so this is for a JVM
 * that is known to be new. */
#define LONGEST_FOR_LOADERS_S 120.0
#define CLASSES_PER_LOADER 100
#define FEWEST_CLASSES 200

/* Per second, in the later half of the trace. 0 unless most of its classes are newer than the attach. */
static double loading_pace(const struct jvm_report *jvm)
{
    const struct series *classes = &jvm->totals.used[ACCOUNT_CLASSES];
    double half_s = jvm_running_s(jvm) / 2, late = series_rise_since(classes, half_s);

    return late >= FEWEST_CLASSES && half_s > 0 && 2 * half_s < LONGEST_S &&
                   2 * series_rise_since(classes, 0) > (double)series_last(classes).value
               ? late / half_s
               : 0;
}

static void doubt(enum verdict *verdict, enum doubt *doubt)
{
    if (*verdict == VERDICT_LEAK) {
        *verdict = VERDICT_UNCONFIRMED;
        *doubt = DOUBT_TOO_SOON;
    }
}

static bool leaks_in(const struct site_report *site, enum account_kind kind)
{
    return site->verdict == VERDICT_LEAK && site_has_handles_of(site, kind);
}

static double pace_of_sites(const struct jvm_report *jvm, enum account_kind kind)
{
    double pace = 0;

    for (guint i = 0; i < jvm->sites->len; i++)
        pace += leaks_in(report_site(jvm, i), kind) ? site_pace(report_site(jvm, i)) : 0;
    return pace;
}

static void doubt_account(struct jvm_report *jvm, enum account_kind kind)
{
    doubt(&jvm->accounts[kind].verdict, &jvm->accounts[kind].doubt);
    for (guint i = 0; i < jvm->sites->len; i++) {
        if (leaks_in(report_site(jvm, i), kind))
            doubt(&report_site(jvm, i)->verdict, &report_site(jvm, i)->doubt);
    }
}

static void judge_heap(struct jvm_report *jvm, double explained)
{
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        struct holder *holder = heap_survey_holder(jvm->survey, rank);

        if (holder->growth_bytes_per_s <= explained)
            doubt(&holder->verdict, &holder->doubt);
    }
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        const struct holder *holder = heap_survey_holder(jvm->survey, site->holder);

        if (site->origin->source == SOURCE_SAMPLED && site->growth.bytes_per_s <= explained &&
            !(holder && holder->verdict == VERDICT_LEAK))
            doubt(&site->verdict, &site->doubt);
    }
}

void warm_up_judge(struct jvm_report *jvm)
{
    const struct account_ruling *classes = &jvm->accounts[ACCOUNT_CLASSES];
    double pace = loading_pace(jvm);

    if (pace > CLASSES_PER_LOADER * classes->loaders_per_s && jvm->identity.is_started &&
        jvm_running_s(jvm) < LONGEST_FOR_LOADERS_S && classes->loaders_per_s > 0)
        doubt_account(jvm, ACCOUNT_CLASSES);
    if (pace <= 0 || classes->verdict == VERDICT_LEAK || pace_of_sites(jvm, ACCOUNT_CLASSES) > 0)
        return;
    judge_heap(jvm, pace * account_row(ACCOUNT_HEAP)->per_class);
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        if (MAX(jvm->accounts[kind].growth_per_s, pace_of_sites(jvm, kind)) <=
            pace * account_row(kind)->per_class)
            doubt_account(jvm, kind);
    }
}
