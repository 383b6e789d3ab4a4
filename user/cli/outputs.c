#include "cli/outputs.h"

#include "cli/console.h"
#include "cli/leak_gate.h"

bool outputs_open(struct outputs *outputs, const struct options *options, GError **error)
{
    *outputs =
        (struct outputs){options, .publisher = publisher_open(options, options_for_formats(options), error)};
    if (outputs->publisher && options->events_path)
        outputs->events = event_log_open(options->events_path, options->filter, error);
    return outputs->publisher && (outputs->events || !options->events_path);
}

void outputs_close(struct outputs *outputs)
{
    event_log_free(outputs->events);
    publisher_free(outputs->publisher);
}

enum detail outputs_detail(const struct outputs *outputs)
{
    return publisher_needs_objects(outputs->publisher) ? DETAIL_OBJECTS : DETAIL_REPORT;
}

bool outputs_go_unheard(const struct outputs *outputs)
{
    return outputs->has_failed && !outputs->options->report_paths->len &&
           (!outputs->events || event_log_is_stdout(outputs->events));
}

static void write_events(struct outputs *outputs, bool (*write)(struct event_log *, GError **))
{
    g_autoptr(GError) error = NULL;

    if (!outputs->events)
        return;
    if (event_log_is_stdout(outputs->events))
        console_clear_status();
    if (!write(outputs->events, &error)) {
        console_error(outputs->options->pid, error);
        outputs->has_failed = true;
    }
}

void outputs_flush_events(struct outputs *outputs)
{
    write_events(outputs, event_log_flush);
}

/* A report must not land in the middle of an event's line. */
static void write_report(struct outputs *outputs, const struct report *report)
{
    if (outputs->events && event_log_is_stdout(outputs->events))
        write_events(outputs, event_log_drain);
    outputs->has_failed |= !publisher_write(outputs->publisher, report);
}

void outputs_publish(struct outputs *outputs, struct report *report)
{
    write_report(outputs, report);
    report_free(report);
}

enum exit_status outputs_publish_last(struct outputs *outputs, struct report *report)
{
    enum exit_status status;

    outputs_flush_events(outputs);
    write_report(outputs, report);
    status = outputs->options->fail_on_leak ? leak_gate_judge(report) : STATUS_DONE;
    report_free(report);
    write_events(outputs, event_log_drain);
    return outputs->has_failed ? STATUS_FAILED : status;
}
