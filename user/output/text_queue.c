#include <math.h>

#include "output/next_step.h"
#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

enum {
    TIMELINE_COLUMNS = 7,
    UNTRACKED_CLASSES = 8,
    STALE_READING_S = 3,
};

/* Whether the point is the last one at or before one of the evenly spaced times. */
static bool starts_column(const struct series *series, guint i)
{
    double first_s = series->points[0].time_s;
    double column_s = (series_last(series).time_s - first_s) / (TIMELINE_COLUMNS - 1);

    return i + 1 == series->length || !i ||
           ceil((series->points[i].time_s - first_s) / column_s) <
               MIN(ceil((series->points[i + 1].time_s - first_s) / column_s), TIMELINE_COLUMNS - 1);
}

static void write_timeline(FILE *out, const struct series *series)
{
    g_autoptr(GString) times = g_string_new("time  ");
    g_autoptr(GString) lengths = g_string_new("length");
    guint highest = 0;

    for (guint i = 0; i < series->length; i++)
        if (series->points[i].peak >= series->points[highest].peak)
            highest = i;
    if (series->length < 2 || !series->points[highest].peak)
        return;
    for (guint i = 0; i < series->length; i++) {
        const struct point *point = &series->points[i];

        if (i != highest && !starts_column(series, i))
            continue;

        struct quantity time = duration_text(point->time_s);
        struct quantity length = count_text(i == highest ? point->peak : point->value);
        int width = MAX(strlen(time.text), strlen(length.text));

        g_string_append_printf(times, "  %*s", width, time.text);
        g_string_append_printf(lengths, "  %*s", width, length.text);
    }
    page_print_unwrapped(out, 4, times->str);
    page_print_unwrapped(out, 4, lengths->str);
}

static char *trend_text(const struct queue_report *queue)
{
    const struct trend *trend = &queue->trend;

    switch (trend->direction) {
    case TREND_GROWING:
        return g_strdup_printf("growing by %s over the last %s", rate_text(trend->per_second).text,
                               duration_text(queue->read_at_s - trend->since_s).text);
    case TREND_SHRINKING:
        return g_strdup_printf("shrinking by %s", rate_text(trend->per_second).text);
    case TREND_UNKNOWN:
        return g_strdup("trend not yet known");
    default:
        return g_strdup("no lasting growth");
    }
}

void text_write_queue(FILE *out, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    g_autofree char *trend = trend_text(queue);

    if (queue->read_at_s < 0) {
        page_print(out, 0, 2, "Finalizer queue: could not be read, so queued objects count as live");
        return;
    }
    if (queue->length)
        page_print(out, 0, 2, "Finalizer queue: %s waiting, %s", counted_text(queue->length, "object").text,
                   trend);
    else
        page_print(out, 0, 2, "Finalizer queue: empty");
    write_timeline(out, &queue->series);
    if (jvm_running_s(jvm) - queue->read_at_s > STALE_READING_S)
        page_print(out, 4, 0, "Last read %s before this report; every queued count is from then.",
                   duration_text(jvm_running_s(jvm) - queue->read_at_s).text);
}

static void write_object_in_finalize(FILE *out, const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;

    if (!queue->finalizing_origin) {
        page_print(out, 2, 2, "The %s in finalize() is %s, so it has no site.", queue->thread.object_class,
                   untracked_words(jvm));
        return;
    }

    struct stack stack = stack_from_new(queue->finalizing_origin);

    page_print(out, 2, 2, "The %s in finalize() was made", queue->thread.object_class);
    stack_print(out, 4, jvm, &stack, NULL, 0);
}

void text_write_finalizer_thread(FILE *out, const struct jvm_report *jvm)
{
    const struct finalizer_thread *thread = &jvm->queue.thread;

    switch (thread->activity) {
    case FINALIZER_UNSEEN:
        page_print(out, 0, 2, "Finalizer thread: not seen (the JVM has none, or it could not be read)");
        return;
    case FINALIZER_IDLE:
        page_print(out, 0, 2, "Finalizer thread: idle");
        return;
    case FINALIZER_WORKING:
        page_print(out, 0, 2, "Finalizer thread: working, not stuck%s",
                   jvm->queue.trend.direction == TREND_GROWING ? ", but slower than objects arrive" : "");
        break;
    case FINALIZER_STUCK:
        page_print(out, 0, 2, "Finalizer thread: STUCK in one finalize() call for at least %s",
                   duration_text(thread->object_seen_s).text);
        break;
    }
    if (thread->stack.depth || thread->activity == FINALIZER_STUCK)
        stack_print(out, 4, jvm, &thread->stack, NULL, 0);
    if (thread->object_class && thread->activity == FINALIZER_STUCK)
        write_object_in_finalize(out, jvm);
    if (jvm_is_blocked(jvm) || jvm->queue.trend.direction == TREND_GROWING)
        next_step_print(out, next_step_of_jvm(jvm));
}

void text_write_untracked(FILE *out, const struct jvm_report *jvm)
{
    const GArray *classes = jvm->queue.untracked;
    uint64_t rest = jvm->queue.untracked_total;
    int width = strlen(count_text(rest).text);

    if (!rest)
        return;
    page_print(out, 0, 2, "Queued objects %s (no site known): %s", untracked_words(jvm),
               count_text(rest).text);
    for (guint i = 0; i < MIN(classes->len, UNTRACKED_CLASSES); i++) {
        const struct class_count *entry = &g_array_index(classes, struct class_count, i);

        page_print(out, 4, width + 2, "%*s  %s", width, count_text(entry->count).text, entry->class_name);
        rest -= entry->count;
    }
    if (rest)
        page_print(out, 4, 0, "%*s  of other classes", width, count_text(rest).text);
}
