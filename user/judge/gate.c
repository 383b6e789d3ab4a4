#include "judge/gate.h"

#include "judge/build_tools.h"
#include "judge/curves.h"
#include "judge/gauges.h"
#include "judge/leftovers.h"
#include "judge/tests.h"
#include "ledger/lines.h"

#define SMALL_HEAP_BYTES 32e6 /* to end with less is to have leaked nothing that matters */

static struct gate_ruling unsure(const char *cause, const char *next_step)
{
    return (struct gate_ruling){GATE_UNSURE, cause, next_step};
}

bool gate_has_examined_heap(const struct jvm_report *jvm)
{
    return ((jvm_surveys(jvm) >= FEWEST_EXAMINATIONS && !jvm_survey_is_outdated(jvm)) ||
            (jvm->old_collections >= FEWEST_EXAMINATIONS && !jvm_blind_because(jvm))) &&
           !jvm_lost_sight_of_heap(jvm);
}

bool gate_sees_growth(const struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->sites->len; i++) {
        if (report_site(jvm, i)->verdict != VERDICT_OK && report_site(jvm, i)->doubt != DOUBT_NOT_FOLLOWED)
            return true;
    }
    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        if (jvm->accounts[kind].verdict != VERDICT_OK)
            return true;
    }
    return jvm_growing_holder(jvm) || jvm->heap.growth_bytes_per_s > 0 ||
           jvm->queue.trend.direction == TREND_UNKNOWN;
}

static struct gate_ruling rule_length(const struct jvm_report *jvm)
{
    bool is_examined = gate_has_examined_heap(jvm) || jvm->identity.traces_allocations;

    if (jvm->jvm_ended && leftovers_are_in_doubt(jvm))
        return unsure("it ended holding much memory, or many descriptors or threads, that came too quickly "
                      "to tell a leak from what it needed",
                      "See its report, and have it repeat its work for half a minute.");
    if (jvm->jvm_ended && (jvm_running_s(jvm) < BRIEF_LIFE_S ||
                           (double)MAX(heap_held_bytes(jvm), jvm->heap.used_bytes) < SMALL_HEAP_BYTES))
        return (struct gate_ruling){.outcome = GATE_PASSED};
    if (!is_examined)
        return unsure("its heap was examined too seldom",
                      jvm->identity.is_surveyed ? "Trace it for longer."
                                                : "Leave out --no-surveys, or trace it for longer.");
    if (!jvm->jvm_ended && jvm_running_s(jvm) < HEAP_PATIENCE_S && gate_sees_growth(jvm))
        return unsure("the trace was too short to judge the growth that it saw", "Trace it for a minute.");
    if (!jvm->jvm_ended && gauge_native_growth_is_open(jvm))
        return unsure("the trace was too short to judge the growth of its native memory",
                      "Trace it until that has levelled off, or has grown by 32 MB and for a minute.");
    return (struct gate_ruling){.outcome = GATE_PASSED};
}

struct gate_ruling gate_rule_alone(const struct jvm_report *jvm)
{
    if (jvm_has_suspect(jvm))
        return (struct gate_ruling){.outcome = GATE_FAILED};
    if (jvm->is_untraced)
        return unsure("one survey shows no growth", "Record a trace instead.");
    if (jvm->heap.ran_out_at_s)
        return unsure("its heap ran out", "Look at its largest holders in the report.");
    if (jvm_blind_because(jvm) && !jvm_was_surveyed_enough(jvm))
        return unsure(
            jvm_blind_because(jvm),
            jvm->filtered
                ? "Leave out --class, so that its holders can be judged."
                : "Then only surveys of the heap can tell, so trace it for longer, with surveys on.");
    if (jvm_unexplained_finalizer_bytes(jvm))
        return unsure("much waits for finalizers, and their queue could not be read",
                      "Run `jleakbpf doctor -p PID`, and mend what fails.");
    if (jvm->called_exec)
        return unsure("the JVM called exec, which ended its trace",
                      "Trace the program that it starts instead.");
    if (jvm_lost_sight_of_heap(jvm))
        return unsure("collections came too fast to follow", "Raise --max-cpu.");
    if (jvm_never_ran(jvm))
        return unsure("the JVM was stopped or frozen for the whole trace", "Let it run, and trace it again.");
    return rule_length(jvm);
}

static bool has_role(const struct report *report, enum role role)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        if (role_of(&g_array_index(report->jvms, struct jvm_report, i)) == role)
            return true;
    }
    return false;
}

static bool has_gradles_own(const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        if (role_of(jvm) < ROLE_CLIENT && strstr(jvm->identity.main_class ?: "", "org.gradle."))
            return true;
    }
    return false;
}

/* An account may be convicted before its line. */
static bool is_blamed(const struct jvm_report *jvm, const struct site_report *site)
{
    return verdict_is_suspect(site->verdict) ||
           (site->verdict == VERDICT_UNCONFIRMED && site->origin->resource &&
            jvm->accounts[origin_row(site->origin)->account].verdict == VERDICT_LEAK);
}

static bool blames_a_test(const struct jvm_report *jvm)
{
    for (guint i = 0; i < jvm->sites->len; i++) {
        if (is_blamed(jvm, report_site(jvm, i)) && stack_runs_a_test(&report_site(jvm, i)->origin->stack))
            return true;
    }
    return false;
}

/* A plugin may run the application itself. */
static bool blames_only_the_tool(const struct jvm_report *jvm)
{
    guint named = 0;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct stack *stack = &report_site(jvm, i)->origin->stack;
        guint first = stack_first_application_frame(stack);

        if (!is_blamed(jvm, report_site(jvm, i)))
            continue;
        named++;
        if (first < stack->depth && !is_build_tools_name(stack->frames[first]->class_name))
            return false;
    }
    for (guint rank = 1; heap_survey_holder(jvm->survey, rank); rank++) {
        const struct holder *holder = heap_survey_holder(jvm->survey, rank);

        named += holder->verdict == VERDICT_LEAK;
        if (holder->verdict == VERDICT_LEAK && !is_build_tools_name(holder->name))
            return false;
    }
    return named;
}

/* Only the JVMs of the foremost role that there is are judged. */
struct gate_ruling gate_rule(const struct report *report, const struct jvm_report *jvm)
{
    struct gate_ruling alone = gate_rule_alone(jvm);
    enum role role = role_of(jvm);

    if (role == ROLE_BUILDER && blames_a_test(jvm))
        return alone;
    if (role == ROLE_CLIENT && !has_gradles_own(report))
        return unsure(
            "it only hands the build to a daemon, which the command did not start",
            "Give Gradle --no-daemon, or trace its workers with --all --match 'Gradle Test Executor'.");
    for (enum role other = 0; other < role; other++) {
        if (has_role(report, other))
            return (struct gate_ruling){GATE_EXCUSED, "it is a build tool's own JVM",
                                        "The JVMs that the build started are judged instead."};
    }
    if (role == ROLE_BUILDER && alone.outcome == GATE_FAILED && blames_only_the_tool(jvm))
        return (struct gate_ruling){GATE_EXCUSED, "it is a build tool's own JVM",
                                    "Nothing else in it was seen to leak."};
    if (role == ROLE_BUILDER && alone.outcome == GATE_FAILED)
        return unsure("only the build tool's own JVM ran, and its growth may be the build's",
                      "Have the tool start a JVM for the tests, as Surefire does unless forkCount is 0.");
    return alone;
}

char *gate_explain_absent(const struct report *report)
{
    if (report->is_cut_short)
        return g_strdup("the trace ended before the command did, which may start more JVMs. Leave out -d, "
                        "and let it finish.");
    if (report->refused_jvms)
        return g_strdup_printf(
            "%u of the JVMs could not be traced. Mend the cause that was given for each, or with "
            "--all leave them out with --match.",
            report->refused_jvms);
    return report->jvms->len
               ? NULL
               : g_strdup("no JVM was traced. Check --match and the other filters against `jleakbpf list`.");
}
