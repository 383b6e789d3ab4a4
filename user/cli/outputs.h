/* All that a trace writes: its reports, and its events. Failures go to the console. */
#pragma once

#include "cli/event_log.h"
#include "cli/exit_status.h"
#include "cli/publisher.h"

struct outputs {
    const struct options *options;
    struct publisher *publisher;
    struct event_log *events; /* NULL without --events */
    bool has_failed;
};

/* Call it before the stop signals are blocked: opening a FIFO can wait, and Ctrl-C must still work then. */
bool outputs_open(struct outputs *outputs, const struct options *options, GError **error);
void outputs_close(struct outputs *outputs);

enum detail outputs_detail(const struct outputs *outputs);
/* Whether there is nowhere left to write to. */
bool outputs_go_unheard(const struct outputs *outputs);

void outputs_flush_events(struct outputs *outputs);
/* Both take over the report. The second returns the exit status that it calls for. */
void outputs_publish(struct outputs *outputs, struct report *report);
enum exit_status outputs_publish_last(struct outputs *outputs, struct report *report);
