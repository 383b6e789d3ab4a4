#include "cli/trace_command.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/event_log.h"
#include "cli/leak_gate.h"
#include "cli/progress.h"
#include "cli/publisher.h"
#include "cli/started_program.h"
#include "cli/stop_signals.h"
#include "trace/tracer.h"

#define EVENTS_INTERVAL_S 0.25 /* their records do not wake us */

struct run {
    const struct options *options;
    struct ledger *ledger;
    struct publisher *publisher;
    struct event_log *events; /* NULL without --events */
    struct tracer *tracer;
    struct started_program program;
    int signal_fd, signal_number;
    uint64_t dumps_saved;
    bool write_failed;
};

enum ending {
    ENDED_BY_SIGNAL,
    ENDED_BY_TIME,
    ENDED_BY_JVM,
    ENDED_UNHEARD, /* there is nowhere left to report to */
};

/* Outputs come first: opening a FIFO can wait, and Ctrl-C must still work then. */
static bool start(struct run *run, GError **error)
{
    const struct options *options = run->options;
    struct tracer_options tracer_options = options_for_tracer(options);

    if (!(run->publisher = publisher_open(options, options_for_formats(options), error)))
        return false;
    if (options->events_path &&
        !(run->events = event_log_open(options->events_path, run->ledger, options->filter, error)))
        return false;
    tracer_options.on_birth = run->events ? event_log_add : NULL;
    tracer_options.context = run->events;
    if (options->program && !(run->tracer = started_program_trace(options->program, &tracer_options,
                                                                  run->ledger, &run->program, error)))
        return false;
    if ((run->signal_fd = stop_signals_open(error)) < 0)
        return false;
    if (!run->tracer)
        run->tracer = tracer_attach(options->pid, &tracer_options, run->ledger, error);
    return run->tracer;
}

static enum detail report_detail(const struct run *run)
{
    return publisher_needs_objects(run->publisher) ? DETAIL_OBJECTS : DETAIL_REPORT;
}

static struct report *make_report(const struct run *run)
{
    struct report *report = report_new();

    report_add_jvm(report, run->ledger, run->options->filter);
    return report;
}

static void write_events(struct run *run, bool (*write)(struct event_log *, GError **))
{
    g_autoptr(GError) error = NULL;

    if (!run->events)
        return;
    if (event_log_is_stdout(run->events))
        console_clear_status();
    if (!write(run->events, &error)) {
        console_error(run->options->pid, error);
        run->write_failed = true;
    }
}

/* Returns the exit status that the last report calls for. */
static enum exit_status publish(struct run *run, bool is_last)
{
    struct report *report = make_report(run);
    enum exit_status status;

    /* A report must not land in the middle of an event's line. */
    if (run->events && event_log_is_stdout(run->events))
        write_events(run, event_log_drain);
    run->write_failed |= !publisher_write(run->publisher, report);
    status = is_last && run->options->fail_on_leak ? leak_gate_judge(report, 0) : STATUS_DONE;
    report_free(report);
    return status;
}

/* A heap dump is saved at once: its JVM is in trouble, and we may be killed with it. */
static bool prepare_save(struct run *run)
{
    if (ledger_history(run->ledger)->dumps_recorded == run->dumps_saved)
        return publisher_wants_save(run->publisher);
    if (!publisher_can_save(run->publisher))
        return false;
    tracer_hasten(run->tracer);
    return true;
}

static void save(struct run *run)
{
    run->dumps_saved = ledger_history(run->ledger)->dumps_recorded;
    publisher_save(run->publisher, make_report(run));
}

static bool reports_only_to_stdout(const struct run *run)
{
    return !run->options->report_paths->len && (!run->events || event_log_is_stdout(run->events));
}

static enum ending follow(struct run *run)
{
    const struct options *options = run->options;
    double interval_s = options->interval_s ?: INFINITY;
    double started_s = now_s(), end_s = started_s + (options->duration_s ?: INFINITY);
    double next_report_s = started_s + interval_s;
    bool first_look_given = false;

    for (;;) {
        bool wants_save = prepare_save(run);
        enum tracer_progress progress =
            tracer_step(run->tracer, run->signal_fd,
                        MIN(MIN(end_s, next_report_s) - now_s(), run->events ? EVENTS_INTERVAL_S : INFINITY),
                        wants_save ? DETAIL_OBJECTS : DETAIL_COUNTS);

        write_events(run, event_log_flush);
        if (progress == TRACER_JVM_ENDED)
            return ENDED_BY_JVM;
        if (progress == TRACER_RECORDED) {
            first_look_given = first_look_given || progress_first_look(run->ledger);
            if (!options->program)
                progress_show_status(run->ledger);
            if (wants_save)
                save(run);
        }
        if ((run->signal_number = stop_signals_arrived(run->signal_fd)))
            return ENDED_BY_SIGNAL;
        if (now_s() >= end_s)
            return ENDED_BY_TIME;
        if (now_s() >= next_report_s) {
            tracer_snapshot(run->tracer, report_detail(run));
            publish(run, false);
            next_report_s += interval_s * (floor((now_s() - next_report_s) / interval_s) + 1);
        }
        if (run->write_failed && reports_only_to_stdout(run))
            return ENDED_UNHEARD;
    }
}

static enum exit_status finish(struct run *run, enum ending ending)
{
    enum exit_status status;

    /* A program that we started gets the signals instead. */
    if (!run->program.pid)
        stop_signals_allow_abort(ending == ENDED_BY_SIGNAL);
    console_status("Taking a last look...");
    tracer_finish(run->tracer, report_detail(run));
    g_clear_pointer(&run->tracer, tracer_free);
    if (ledger_history(run->ledger)->called_exec)
        console_say("The JVM has called exec, which ends the trace. If the new program is a JVM, trace it "
                    "with -p %d.",
                    ledger_history(run->ledger)->identity.pid);
    else if (ending == ENDED_BY_JVM && !run->program.pid)
        console_say("The JVM has ended.");
    write_events(run, event_log_flush);
    status = publish(run, true);
    write_events(run, event_log_drain);
    return run->write_failed ? STATUS_FAILED : status;
}

int trace_command(const struct options *options)
{
    struct run run = {
        .options = options,
        .ledger = ledger_new(),
        .signal_fd = -1,
    };
    g_autoptr(GError) error = NULL;
    enum exit_status status = STATUS_FAILED;

    if (start(&run, &error)) {
        progress_announce(run.ledger, options);
        status = finish(&run, follow(&run));
    } else {
        console_error(options->pid, error);
    }
    if (run.program.pid)
        started_program_await(&run.program, run.signal_number, run.signal_fd);
    if (run.signal_fd >= 0)
        close(run.signal_fd);
    event_log_free(run.events);
    publisher_free(run.publisher);
    ledger_free(run.ledger);
    return run.program.failure_status ?: (int)status;
}
