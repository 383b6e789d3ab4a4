/* Surveys the heap of a running JVM. It needs the right to read the process, and no symbols. */
#pragma once

#include "graph/marker.h"
#include "hotspot/gc/collector.h"

/* `gc` is at least what collector_read_spaces() gives. The survey's strings go into `names`. NULL on failure,
 * with no error if the client gave it up. */
struct heap_survey *live_heap_survey(struct jvm *jvm, const struct gc_layout *gc, struct names *names,
                                     const struct marking_client *client, GError **error);
