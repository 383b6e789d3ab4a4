/* A whole survey of a heap: the collector's tables, classes, roots, stacks and objects. */
#include <time.h>

#include "hotspot/survey/live_heap.h"
#include "overlay.h"

static time_t slept_s;

int __real_clock_gettime(clockid_t clock, struct timespec *time);

/* A JVM that is made to look as if it were collecting would never stop. */
void __wrap_g_usleep(G_GNUC_UNUSED gulong microseconds)
{
    slept_s += 10;
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
    int status = __real_clock_gettime(clock, time);

    time->tv_sec += slept_s;
    return status;
}

bool overlay_read(struct jvm *jvm)
{
    struct collector_facts collector = collector_read_spaces(jvm);
    struct names *names = names_new();
    struct heap_survey *survey =
        live_heap_survey(jvm, &collector.layout, names, &(struct marking_client){0}, NULL);
    bool is_read = survey && survey->holders->len;

    heap_survey_unref(survey);
    names_free(names);
    return is_read;
}
