#include "cli/leak_gate.h"

#include "cli/console.h"

static bool cannot_rule_out(const struct jvm_report *jvm, const char *cause, const char *next_step)
{
    console_say("jleakbpf: pid %d: --fail-on-leak cannot rule out a leak, as %s. %s", jvm->identity.pid,
                cause, next_step);
    return false;
}

static bool check_seen_whole(const struct jvm_report *jvm)
{
    if (jvm->is_untraced)
        return cannot_rule_out(jvm, "one survey shows no growth", "Record a trace instead.");
    if (jvm->heap.ran_out_at_s)
        return cannot_rule_out(jvm, "its heap ran out", "Look at its largest holders in the report.");
    if (jvm_blind_because(jvm))
        return cannot_rule_out(jvm, jvm_blind_because(jvm),
                               jvm->identity.symbols_wanted
                                   ?: "Use a collector and build that are followed.");
    if (jvm->called_exec)
        return cannot_rule_out(jvm, "the JVM called exec, which ended its trace",
                               "Trace the program that it starts instead.");
    if (jvm_lost_sight_of_heap(jvm))
        return cannot_rule_out(jvm, "collections came too fast to follow", "Raise --max-cpu.");
    if (jvm_never_ran(jvm))
        return cannot_rule_out(jvm, "the JVM was stopped or frozen for the whole trace",
                               "Let it run, and trace it again.");
    return true;
}

enum exit_status leak_gate_judge(const struct report *report, guint refused_jvms)
{
    enum exit_status status = STATUS_DONE;

    if (report_has_suspect(report))
        return STATUS_SUSPECT;
    if (refused_jvms) {
        console_say("jleakbpf: --fail-on-leak cannot rule out a leak, as %u of the JVMs could not be traced. "
                    "Mend the cause "
                    "given above, or leave them out with --match.",
                    refused_jvms);
        return STATUS_FAILED;
    }
    if (!report->jvms->len) {
        console_say("jleakbpf: --fail-on-leak cannot rule out a leak, as no JVM was traced. Check --match "
                    "and the other filters against `jleakbpf list`.");
        return STATUS_FAILED;
    }
    for (guint i = 0; i < report->jvms->len; i++) {
        if (!check_seen_whole(&g_array_index(report->jvms, struct jvm_report, i)))
            status = STATUS_FAILED;
    }
    return status;
}
