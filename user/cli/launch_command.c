#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_trace.h"
#include "cli/started_program.h"
#include "cli/stop_signals.h"
#include "fleet/offspring.h"

static void explain_lack_of_jvms(const char *name, bool has_ended, int failure_status)
{
    if (!has_ended)
        console_say("jleakbpf: the trace ended before %s had started a HotSpot JVM. Trace it for longer.",
                    name);
    else
        console_say("jleakbpf: %s ended before it had started a HotSpot JVM. %s", name,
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
    has_jvms = report->jvms->len;
    has_refusals = report->refused_jvms;
    if (has_jvms)
        status = outputs_publish_last(&trace->outputs, report);
    else
        report_free(report);
    failure_status =
        started_program_await(program, signal_number, trace->signal_fd, has_refusals && !has_jvms);
    if (!has_jvms && !has_refusals)
        explain_lack_of_jvms(trace->outputs.options->program[0], has_ended, failure_status);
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
