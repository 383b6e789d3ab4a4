/* Marks a running heap through a runtime's feeder, and finds its holders. */
#pragma once

#include "graph/marker.h"
#include "target/process.h"

/* NULL on failure, with no error if the client gave it up. */
struct heap_survey *live_survey_run(struct feeder *feeder, const struct process *process,
                                    const struct marking_client *client, double began_s, GError **error);
