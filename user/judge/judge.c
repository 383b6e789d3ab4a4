#include "judge/judge.h"

#include "judge/backlog.h"
#include "judge/curves.h"
#include "judge/gauges.h"
#include "judge/handles.h"
#include "judge/holders.h"
#include "judge/leftovers.h"
#include "judge/shifts.h"
#include "judge/sites.h"
#include "judge/warm_up.h"
#include "ledger/ranking.h"

static void acquit_sites(struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);
        bool is_followed = !jvm->identity.unfollowed_because || site->origin->source == SOURCE_NATIVE;

        site->verdict = is_followed ? VERDICT_OK : VERDICT_UNCONFIRMED;
        site->doubt = is_followed ? DOUBT_NONE : DOUBT_NOT_FOLLOWED;
        site->growth = (struct growth){0};
        site->growth_share = site->finalizer_share = 0;
    }
}

/* The whole heap wavers with every batch, which would hide a slow leak. */
static double heap_growth(const struct jvm_report *jvm)
{
    struct standard standard = curves_heap_standard(jvm);
    double leaked = 0;

    for (guint i = 1; heap_survey_holder(jvm->survey, i); i++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, i);

        leaked += holder->verdict == VERDICT_LEAK ? holder->growth_bytes_per_s : 0;
    }
    for (enum examiner examiner = BY_SURVEY; !leaked && examiner <= BY_COLLECTION; examiner++) {
        struct ruling ruling = curves_judge_total(jvm, examiner, TOTAL_HEAP, &standard);

        if (ruling.verdict == VERDICT_LEAK)
            return ruling_pace(&ruling);
        if (jvm->moments[examiner]->len >= DECIDING_SURVEYS)
            break;
    }
    return leaked;
}

void judge_jvm(struct jvm_report *jvm)
{
    acquit_sites(jvm);
    backlog_judge(jvm);
    holders_judge(jvm);
    gauges_judge(jvm);
    sites_judge(jvm);
    shifts_judge(jvm);
    handles_hear_accounts(jvm);
    warm_up_judge(jvm);
    leftovers_judge(jvm);
    jvm->heap.growth_bytes_per_s = heap_growth(jvm);
    rank_holders(jvm);
}
