#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/fleet_trace.h"
#include "cli/started_program.h"
#include "cli/stop_signals.h"
#include "fleet/offspring.h"

static void explain_empty_report(const struct fleet_trace *trace, const struct started_program *program)
{
    const char *name = trace->outputs.options->program[0];

    if (!started_program_has_ended((void *)program))
        console_say("jleakbpf: the trace ended before %s had started a HotSpot JVM. Trace it for longer.",
                    name);
    else if (fleet_count_ever_found(trace->fleet))
        console_say(
            "jleakbpf: the JVM ended during its start-up, before it could be traced. See its own message, "
            "and check its options.");
    else
        console_say(
            "jleakbpf: %s ended before it had started a HotSpot JVM. If it has a daemon or a container "
            "start one, trace that with --all --match. If it leaves one in the background, have it wait.",
            name);
}

static int follow(struct fleet_trace *trace, struct finder *finder, struct started_program *program)
{
    enum exit_status status = STATUS_FAILED;
    struct report *report;
    int signal_number;
    bool was_killed;

    trace->members.program = program->pid;
    fleet_trace_follow(trace, finder, started_program_has_ended, program);
    signal_number = stop_signals_arrived(trace->signal_fd);
    report = fleet_trace_stop(trace);
    was_killed = report->refused_jvms && !report->jvms->len;
    if (report->jvms->len) {
        status = outputs_publish_last(&trace->outputs, report);
    } else {
        if (!report->refused_jvms)
            explain_empty_report(trace, program);
        report_free(report);
    }
    return started_program_await(program, signal_number, trace->signal_fd, was_killed) ?: (int)status;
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
