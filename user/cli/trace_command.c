#include "cli/trace_command.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/outputs.h"
#include "cli/progress.h"
#include "cli/stop_signals.h"
#include "judge/certainty.h"
#include "trace/tracer.h"

#define GLANCE_REST_FACTOR 50 /* times as long as the judge took */

struct run {
    const struct options *options;
    struct ledger *ledger;
    struct outputs outputs;
    struct event_source *births; /* NULL without --events */
    struct tracer *tracer;
    int signal_fd;
    uint64_t dumps_saved;
    double next_glance_s;
    struct certainty certainty;
};

enum ending {
    ENDED_BY_SIGNAL,
    ENDED_BY_TIME,
    ENDED_BY_VERDICT,
    ENDED_BY_JVM,
    ENDED_UNHEARD,
};

static bool start(struct run *run, GError **error)
{
    struct tracer_options tracer_options = options_for_tracer(run->options);

    if (!outputs_open(&run->outputs, run->options, error) || (run->signal_fd = stop_signals_open(error)) < 0)
        return false;
    if (run->outputs.events) {
        tracer_options.on_birth = event_source_add;
        tracer_options.context = run->births = event_source_new(run->outputs.events, run->ledger);
    }
    run->tracer = tracer_attach(run->options->pid, &tracer_options, run->ledger, error);
    return run->tracer;
}

static struct report *make_report(const struct run *run)
{
    struct report *report = report_new();

    report_add_jvm(report, run->ledger, run->options->filter);
    return report;
}

/* A heap dump is saved at once: its JVM is in trouble, and we may be killed with it. */
static bool prepare_save(struct run *run)
{
    if (ledger_history(run->ledger)->dumps_recorded == run->dumps_saved)
        return publisher_wants_save(run->outputs.publisher);
    if (!publisher_can_save(run->outputs.publisher))
        return false;
    tracer_hasten(run->tracer);
    return true;
}

static void save(struct run *run)
{
    run->dumps_saved = ledger_history(run->ledger)->dumps_recorded;
    publisher_save(run->outputs.publisher, make_report(run));
}

/* Judges the trace so far, if anyone wants to know. Returns whether that ends it. */
static bool glance(struct run *run)
{
    double began_s = now_s();
    const struct jvm_report *jvm;
    struct report *report;
    bool is_over;

    if (began_s < run->next_glance_s || !(run->options->until_sure || console_shows_status()))
        return false;
    report = report_new();
    jvm = report_add_jvm(report, run->ledger, run->options->filter);
    progress_show_status(jvm);
    is_over = run->options->until_sure && certainty_is_reached(&run->certainty, jvm);
    report_free(report);
    run->next_glance_s = now_s() + (now_s() - began_s) * GLANCE_REST_FACTOR;
    return is_over;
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
            tracer_step(run->tracer, run->signal_fd, MIN(end_s, next_report_s) - now_s(),
                        wants_save ? DETAIL_OBJECTS : DETAIL_COUNTS);

        outputs_flush_events(&run->outputs);
        if (progress == TRACER_JVM_ENDED)
            return ENDED_BY_JVM;
        if (progress == TRACER_RECORDED) {
            first_look_given = first_look_given || progress_first_look(run->ledger);
            if (wants_save)
                save(run);
            if (glance(run))
                return ENDED_BY_VERDICT;
        }
        if (stop_signals_arrived(run->signal_fd))
            return ENDED_BY_SIGNAL;
        if (now_s() >= end_s)
            return ENDED_BY_TIME;
        if (now_s() >= next_report_s) {
            tracer_snapshot(run->tracer, outputs_detail(&run->outputs));
            outputs_publish(&run->outputs, make_report(run));
            next_report_s += interval_s * (floor((now_s() - next_report_s) / interval_s) + 1);
        }
        if (outputs_go_unheard(&run->outputs))
            return ENDED_UNHEARD;
    }
}

static enum exit_status finish(struct run *run, enum ending ending)
{
    stop_signals_allow_abort(ending == ENDED_BY_SIGNAL);
    console_status("Taking a last look...");
    tracer_finish(run->tracer, outputs_detail(&run->outputs));
    g_clear_pointer(&run->tracer, tracer_free);
    if (ledger_history(run->ledger)->called_exec)
        console_say("The JVM has called exec, which ends the trace. If the new program is a JVM, trace it "
                    "with -p %d.",
                    run->options->pid);
    else if (ending == ENDED_BY_JVM)
        console_say("The JVM has ended.");
    else if (ending == ENDED_BY_VERDICT)
        console_say("The verdict is sure, which ends the trace.");
    return outputs_publish_last(&run->outputs, make_report(run));
}

int trace_command(const struct options *options)
{
    struct run run = {options, ledger_new(), .signal_fd = -1};
    g_autoptr(GError) error = NULL;
    enum exit_status status = STATUS_FAILED;

    if (start(&run, &error)) {
        outputs_flush_events(&run.outputs); /* so that its file is there for whoever waits for this line */
        progress_announce(run.ledger, options);
        status = finish(&run, follow(&run));
    } else {
        console_error(options->pid, error);
    }
    if (run.signal_fd >= 0)
        close(run.signal_fd);
    event_source_free(run.births);
    outputs_close(&run.outputs);
    ledger_free(run.ledger);
    return status;
}
