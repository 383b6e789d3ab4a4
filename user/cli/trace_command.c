#include "cli/trace_command.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/event_log.h"
#include "cli/progress.h"
#include "cli/publisher.h"
#include "cli/stop_signals.h"
#include "trace/tracer.h"

struct run {
    const struct options *options;
    struct ledger *ledger;
    struct class_filter *filter;
    struct publisher *publisher;
    struct event_log *events; /* NULL without --events */
    struct tracer *tracer;
    int signal_fd;
    bool write_failed, suspect_found;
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

    if (!(run->publisher = publisher_open(options, error)))
        return false;
    if (options->events_path &&
        !(run->events = event_log_open(options->events_path, run->ledger, run->filter, error)))
        return false;
    if ((run->signal_fd = stop_signals_open(error)) < 0)
        return false;

    struct tracer_options tracer_options = {
        .max_objects = options->max_objects,
        .chosen_classes = options->class_globs->pdata[0] ? run->filter : NULL,
        .full_frames = options->full_frames,
        .on_birth = run->events ? event_log_add : NULL,
        .context = run->events,
    };

    run->tracer = tracer_attach(options->pid, &tracer_options, run->ledger, error);
    return run->tracer;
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

static void publish(struct run *run)
{
    struct report *report = report_new();

    /* A report must not land in the middle of an event's line. */
    if (run->events && event_log_is_stdout(run->events))
        write_events(run, event_log_drain);
    report_add_jvm(report, run->ledger, run->filter);
    run->suspect_found = report_has_suspect(report);
    run->write_failed |= !publisher_write(run->publisher, report);
    report_free(report);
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
        enum tracer_progress progress = tracer_step(run->tracer, run->signal_fd);

        write_events(run, event_log_flush);
        if (progress == TRACER_JVM_ENDED)
            return ENDED_BY_JVM;
        if (progress == TRACER_RECORDED) {
            first_look_given = first_look_given || progress_first_look(run->ledger);
            progress_show_status(run->ledger);
        }
        if (stop_signals_arrived(run->signal_fd))
            return ENDED_BY_SIGNAL;
        if (now_s() >= end_s)
            return ENDED_BY_TIME;
        if (now_s() >= next_report_s) {
            tracer_snapshot(run->tracer, options->list_objects);
            publish(run);
            next_report_s += interval_s * (floor((now_s() - next_report_s) / interval_s) + 1);
        }
        if (run->write_failed && reports_only_to_stdout(run))
            return ENDED_UNHEARD;
    }
}

static enum exit_status finish(struct run *run, enum ending ending)
{
    stop_signals_allow_abort(ending == ENDED_BY_SIGNAL);
    if (ending == ENDED_BY_JVM)
        console_say("The JVM has ended.");
    console_status("Taking a last look...");
    tracer_finish(run->tracer, run->options->list_objects);
    g_clear_pointer(&run->tracer, tracer_free);
    write_events(run, event_log_flush);
    publish(run);
    write_events(run, event_log_drain);
    if (run->write_failed)
        return STATUS_FAILED;
    return run->suspect_found && run->options->fail_on_leak ? STATUS_SUSPECT : STATUS_DONE;
}

enum exit_status trace_command(const struct options *options)
{
    struct run run = {
        .options = options,
        .ledger = ledger_new(),
        .filter = class_filter_new((const char *const *)options->class_globs->pdata),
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
    if (run.signal_fd >= 0)
        close(run.signal_fd);
    event_log_free(run.events);
    publisher_free(run.publisher);
    class_filter_free(run.filter);
    ledger_free(run.ledger);
    return status;
}
