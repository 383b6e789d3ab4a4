#include "runtime/live_survey.h"

#include "base/clock.h"
#include "graph/holders.h"

struct heap_survey *live_survey_run(struct feeder *feeder, const struct process *process,
                                    const struct marking_client *client, double began_s, GError **error)
{
    struct marker *marker = marker_new(feeder, client);
    struct heap_survey *survey = NULL;

    /* What was read of a process that has ended may be another's. */
    if (marker_run(marker, error) &&
        (process_is_alive(process) || feeder->settle(feeder, marker, error) != CALM_NEVER)) {
        survey = holders_find(marker);
        survey->taken_unix_ms = g_get_real_time() / 1000;
        survey->took_s = now_s() - began_s;
    }
    marker_free(marker);
    return survey;
}
