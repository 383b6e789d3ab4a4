#include "cli/fleet_trace.h"

#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/console.h"
#include "cli/fleet_options.h"
#include "cli/progress.h"
#include "cli/stop_signals.h"

#define FRESH_PATIENCE_S 10.0

enum {
    TICK_MS = 50
};

static void keep_ended(void *context, struct bulletin *last, enum ending ending)
{
    if (ending != ENDING_STOPPED)
        roster_add_ended(&((struct fleet_trace *)context)->roster, last);
}

static void note_dump(void *context, G_GNUC_UNUSED struct bulletin *bulletin)
{
    g_atomic_int_set(&((struct fleet_trace *)context)->has_unsaved_dump, true);
}

static void *open_births(void *context, const struct ledger *ledger)
{
    return event_source_new(((struct fleet_trace *)context)->outputs.events, ledger);
}

bool fleet_trace_open(struct fleet_trace *trace, const struct options *options, GError **error)
{
    struct member_options *members = &trace->members;

    *trace = (struct fleet_trace){.members = options_for_members(options), .signal_fd = -1};
    roster_init(&trace->roster);
    if (!outputs_open(&trace->outputs, options, error) || (trace->signal_fd = stop_signals_open(error)) < 0)
        return false;
    progress_note_refusal();
    members->ends_with_objects = outputs_detail(&trace->outputs) == DETAIL_OBJECTS;
    members->tracer.on_birth = trace->outputs.events ? event_source_add : NULL;
    members->open_births = open_births;
    members->close_births = event_source_free;
    members->on_dump = members->ends_with_objects ? note_dump : NULL;
    members->on_end = keep_ended;
    members->context = trace;
    return true;
}

void fleet_trace_close(struct fleet_trace *trace)
{
    if (trace->signal_fd >= 0)
        close(trace->signal_fd);
    fleet_free(trace->fleet);
    outputs_close(&trace->outputs);
    roster_clear(&trace->roster);
}

static bool all_are_fresh(const struct fleet_trace *trace, enum detail detail, double since_s)
{
    g_autoptr(GArray) members = fleet_view(trace->fleet);

    for (guint i = 0; i < members->len; i++) {
        const struct member_view *member = &g_array_index(members, struct member_view, i);

        if (member->bulletin && (member->bulletin->made_s < since_s || member->bulletin->detail < detail)) {
            fleet_ask(trace->fleet, member->pid, detail);
            return false;
        }
    }
    return true;
}

/* Returns whether a signal is waiting. */
static bool pause_a_tick(struct fleet_trace *trace)
{
    bool is_signalled = poll(&(struct pollfd){.fd = trace->signal_fd, .events = POLLIN}, 1, TICK_MS) > 0;

    if (fleet_count_ever_found(trace->fleet))
        outputs_flush_events(&trace->outputs);
    return is_signalled;
}

/* A heap dump is saved at once: its JVM is in trouble, and we may be killed with it. */
static struct report *gather_afresh(struct fleet_trace *trace)
{
    enum detail detail = outputs_detail(&trace->outputs);
    double since_s = now_s();

    fleet_ask(trace->fleet, 0, detail);
    while (!all_are_fresh(trace, detail, since_s) && now_s() < since_s + FRESH_PATIENCE_S &&
           !g_atomic_int_get(&trace->has_unsaved_dump) && !pause_a_tick(trace))
        continue;
    g_atomic_int_set(&trace->has_unsaved_dump, false);
    return roster_report(&trace->roster, trace->fleet);
}

static bool wants_save(struct fleet_trace *trace)
{
    return g_atomic_int_get(&trace->has_unsaved_dump) ? publisher_can_save(trace->outputs.publisher)
                                                      : publisher_wants_save(trace->outputs.publisher);
}

void fleet_trace_follow(struct fleet_trace *trace, struct finder *finder, bool (*is_over)(void *context),
                        void *context)
{
    const struct options *options = trace->outputs.options;
    double interval_s = options->interval_s ?: INFINITY;
    double end_s = now_s() + (options->duration_s ?: INFINITY), next_report_s = now_s() + interval_s;

    trace->fleet = fleet_start(finder, &trace->members);
    while (!pause_a_tick(trace) && now_s() < end_s && !outputs_go_unheard(&trace->outputs) &&
           !(is_over && is_over(context))) {
        if (now_s() >= next_report_s) {
            outputs_publish(&trace->outputs, gather_afresh(trace));
            next_report_s = MAX(next_report_s + interval_s, now_s());
        } else if (fleet_count_ever_found(trace->fleet) && wants_save(trace)) {
            publisher_save(trace->outputs.publisher, gather_afresh(trace));
        }
    }
}

struct report *fleet_trace_stop(struct fleet_trace *trace)
{
    /* One that is still starting is no longer refused once it has been told to stop. */
    guint refused = fleet_count_ever_refused(trace->fleet);
    struct report *report;

    fleet_stop(trace->fleet);
    report = roster_report(&trace->roster, trace->fleet);
    report->refused_jvms = MAX(report->refused_jvms, refused);
    if (trace->roster.forgotten)
        console_say("%u JVMs that ended are left out: at most %d are kept, those with a suspect first.",
                    trace->roster.forgotten, ROSTER_ENDED_LIMIT);
    return report;
}
