/* The stream of --events. A slow reader does not hold up the trace: its lines wait in a bounded buffer. */
#pragma once

#include "base/error.h"
#include "output/events.h"

struct event_log;
struct event_source;

/* Only the calling thread writes. A file stays as it is until there is something to write, or the first
 * flush. */
struct event_log *event_log_open(const char *path, const struct class_filter *filter, GError **error);
void event_log_free(struct event_log *log);

bool event_log_is_stdout(const struct event_log *log);

/* One JVM's births, from any one thread. The last two fit tracer_options and member_options. */
struct event_source *event_source_new(struct event_log *log, const struct ledger *ledger);
void event_source_add(void *source, const struct birth *birth);
void event_source_free(void *source);

/* Writes what the reader has room for. A failure is returned once, and ends the log. */
bool event_log_flush(struct event_log *log, GError **error);

/* Writes everything, for as long as the reader keeps reading. Also fails if lines were dropped. */
bool event_log_drain(struct event_log *log, GError **error);
