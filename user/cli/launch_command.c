#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_trace.h"
#include "cli/started_program.h"
#include "cli/stop_signals.h"
#include "fleet/offspring.h"
#include "judge/build_tools.h"

/* A server is traced until we are stopped, but a build has more to come. */
static bool runs_a_server(const struct report *report, bool was_signalled)
{
    bool has_program = false;

    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        /* The signal may have ended it too. */
        if (jvm->jvm_ended && !was_signalled)
            continue;
        if (role_of(jvm) == ROLE_BUILDER || role_of(jvm) == ROLE_CLIENT)
            return false;
        has_program |= role_of(jvm) == ROLE_PROGRAM;
    }
    return has_program;
}

static void explain_lack_of_jvms(const char *name, bool has_ended, int failure_status)
{
    if (!has_ended)
        console_say("jleakbpf: the trace ended before any JVM of %s was traced. Trace it for longer.", name);
    else
        console_say("jleakbpf: %s ended before it had started a JVM. %s", name,
                    failure_status
                        ? "See its own message, and check its options."
                        : "If it has a daemon or a container start one, trace that with --all --match. If it "
                          "leaves one in the background, have it wait.");
}

static int follow(struct fleet_trace *trace, struct finder *finder, struct started_program *program)
{
    enum exit_status status = STATUS_FAILED;
    int signal_number, failure_status;
    bool has_ended, has_jvms, has_refusals;
    struct report *report;

    trace->members.program = program->pid;
    fleet_trace_follow(trace, finder, started_program_has_ended, program);
    has_ended = started_program_has_ended(program);
    signal_number = stop_signals_arrived(trace->signal_fd);
    report = fleet_trace_stop(trace);
    report->is_cut_short = (!has_ended || signal_number) && !runs_a_server(report, signal_number);
    has_jvms = report->jvms->len;
    has_refusals = report->refused_jvms;
    if (has_jvms)
        status = outputs_publish_last(&trace->outputs, report);
    else
        report_free(report);
    failure_status =
        started_program_await(program, signal_number, trace->signal_fd, has_refusals && !has_jvms);
    if (!has_jvms && !has_refusals)
        explain_lack_of_jvms(trace->outputs.options->program[0], has_ended && !signal_number, failure_status);
    return failure_status ?: (int)status;
}

int launch_command(const struct options *options)
{
    int status = STATUS_FAILED;
    g_autoptr(GError) error = NULL;
    struct started_program program;
    struct finder *finder = NULL;
    struct fleet_trace trace;

    if (fleet_trace_open(&trace, options, &error) && (finder = offspring_new(&error)) &&
        started_program_start(options->program, &program, &error))
        status = follow(&trace, g_steal_pointer(&finder), &program);
    else
        console_error(0, error);
    if (finder)
        finder->free(finder);
    fleet_trace_close(&trace);
    return status;
}
