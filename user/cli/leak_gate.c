#include "cli/leak_gate.h"

#include "cli/console.h"
#include "judge/gate.h"

static void explain(const struct jvm_report *jvm, struct gate_ruling ruling, enum gate_outcome worst)
{
    if (ruling.outcome == GATE_UNSURE && worst == GATE_UNSURE)
        console_say("jleakbpf: pid %d: --fail-on-leak cannot rule out a leak, as %s. %s", jvm->identity.pid,
                    ruling.cause, ruling.next_step);
    else if (ruling.outcome == GATE_EXCUSED && jvm_has_suspect(jvm))
        console_say("The growth of pid %d does not count, as %s. %s", jvm->identity.pid, ruling.cause,
                    ruling.next_step);
}

enum exit_status leak_gate_judge(const struct report *report)
{
    const struct jvm_report *jvms = (const struct jvm_report *)report->jvms->data;
    g_autofree char *absent = gate_explain_absent(report);
    enum gate_outcome worst = absent ? GATE_UNSURE : GATE_PASSED;

    for (guint i = 0; i < report->jvms->len; i++)
        worst = MIN(worst, gate_rule(report, &jvms[i]).outcome);
    for (guint i = 0; i < report->jvms->len; i++)
        explain(&jvms[i], gate_rule(report, &jvms[i]), worst);
    if (absent && worst == GATE_UNSURE)
        console_say("jleakbpf: --fail-on-leak cannot rule out a leak, as %s", absent);
    return worst == GATE_FAILED ? STATUS_SUSPECT : worst == GATE_UNSURE ? STATUS_FAILED : STATUS_DONE;
}
