/* Many JVMs, as they come and go. Any thread may look at it. */
#pragma once

#include "fleet/finder.h"
#include "fleet/member.h"

struct fleet;

/* Takes over the finder, and borrows the options. Block the signals that end a trace first: its threads
 * inherit the mask. */
struct fleet *fleet_start(struct finder *finder, const struct member_options *options);
/* Every member takes its last snapshot and detaches. Their bulletins stay. */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* Whether it has looked for JVMs, and whether it still does. */
bool fleet_is_ready(struct fleet *fleet);
bool fleet_is_healthy(struct fleet *fleet);

/* The JVMs that it has found, and those that it could not trace, running or ended. */
guint fleet_count_ever_found(struct fleet *fleet);
guint fleet_count_ever_refused(struct fleet *fleet);

/* A new array of struct member_view, which lets go of what they hold when it is freed. */
GArray *fleet_view(struct fleet *fleet);

/* Of one member, or with pid 0 of all. */
void fleet_ask(struct fleet *fleet, pid_t pid, enum detail detail);
