#include "hprof/why.h"

#include "base/clock.h"
#include "graph/holders.h"
#include "hprof/dump_feeder.h"
#include "hprof/join.h"
#include "output/page.h"

static struct heap_survey *survey_objects(const struct question *question, struct dump_objects *objects,
                                          const struct match *match, GError **error)
{
    struct feeder *feeder = dump_feeder_new(objects);
    struct marker *marker =
        feeder ? marker_new(feeder, &(struct marking_client){.listener = question->listener}) : NULL;
    g_autoptr(GArray) findings = marker && match->jvm ? join_choose(match, marker, question->top) : NULL;
    struct heap_survey *survey = marker && marker_run(marker, error) ? holders_find(marker) : NULL;

    if (survey) {
        survey->dumped_objects = objects->count;
        survey->omits_unmounted = dump_feeder_omits_unmounted(feeder);
    }
    if (survey && match->jvm)
        join_write(question->out, match, findings, marker, survey);
    else if (survey && match->unmatched_because)
        page_print(question->out, 0, 0, "No site can be named. %s", match->unmatched_because);
    marker_free(marker);
    dump_feeder_free(feeder);
    return survey;
}

struct heap_survey *why_answer(const struct question *question, const struct jvm_report **traced,
                               GError **error)
{
    struct dump_objects *objects = NULL;
    struct heap_survey *survey = NULL;
    struct match match = {0};
    double began_s = now_s();
    struct input input;
    int64_t unix_ms;

    input_init(&input, question->dump_fd);
    if (hprof_read_time(&input, &unix_ms))
        objects =
            objects_read(&input, question->trace ? match_address_mask(question->trace, unix_ms) : UINT64_MAX,
                         question->names);
    if (objects && question->trace)
        match_init(&match, question->trace, objects, unix_ms);
    if (objects)
        survey = survey_objects(question, objects, &match, error);
    if (survey) {
        survey->taken_unix_ms = CLAMP(unix_ms, 0, LATEST_UNIX_MS);
        survey->took_s = now_s() - began_s;
    }
    if (input.error)
        g_propagate_error(error, g_steal_pointer(&input.error));
    *traced = match.jvm;
    match_clear(&match);
    objects_free(objects);
    input_clear(&input);
    return survey;
}
