/* One trace of many JVMs, with one report. */
#pragma once

#include "cli/outputs.h"
#include "cli/roster.h"

struct fleet_trace {
    struct outputs outputs;
    struct roster roster;
    struct member_options members;
    struct fleet *fleet;
    int signal_fd;
    gint has_unsaved_dump;
};

/* Close it even if it fails. */
bool fleet_trace_open(struct fleet_trace *trace, const struct options *options, GError **error);
void fleet_trace_close(struct fleet_trace *trace);

/* Takes over the finder. Goes on until a signal waits, the time is up, or `is_over` says so; that may be
 * NULL. */
void fleet_trace_follow(struct fleet_trace *trace, struct finder *finder, bool (*is_over)(void *context),
                        void *context);

/* Stops the fleet, and returns its last report. */
struct report *fleet_trace_stop(struct fleet_trace *trace);
