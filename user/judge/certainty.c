#include "judge/certainty.h"

#include "judge/gate.h"

/* A suspect must stay one for so long, or for the second time while no line is named. */
#define CONFIRMING_S 5.0
#define SEEKING_LINE_S 30.0
#define CALM_S 60.0 /* the floors of growth are set for a minute */

static bool has_culprit(const struct jvm_report *jvm)
{
    return jvm_is_blocked(jvm) || jvm->identity.no_probes_because ||
           (jvm_blind_because(jvm) && jvm_growing_holder(jvm)) ||
           (jvm->sites->len && verdict_is_suspect(report_site(jvm, 0)->verdict));
}

bool certainty_is_reached(struct certainty *certainty, const struct jvm_report *jvm)
{
    double now_s = jvm_running_s(jvm);

    if (certainty->has_suspect != jvm_has_suspect(jvm))
        *certainty = (struct certainty){!certainty->has_suspect, now_s};
    if (certainty->has_suspect)
        return now_s >= certainty->since_s + (has_culprit(jvm) ? CONFIRMING_S : SEEKING_LINE_S);
    return now_s >= certainty->since_s + CALM_S && !gate_sees_growth(jvm) && gate_has_examined_heap(jvm);
}
