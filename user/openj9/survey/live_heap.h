/* Surveys the heap of a running JVM. It needs only the right to read the process. */
#pragma once

#include "graph/marker.h"
#include "openj9/vm.h"

/* As a runtime's `survey`. */
struct heap_survey *j9_survey(const struct j9 *jvm, struct names *names, const struct marking_client *client,
                              GError **error);
