/* A served queue is a sawtooth: each collection adds a batch, and the finalizer thread works it off. Its
 * examinations are the readings that follow a batch, when all that is dead has been queued. So it grows if
 * those keep rising, and it has not been emptied in between. */
#include "judge/backlog.h"

#include <math.h>

#include "judge/trend.h"

#define SHORTEST_SPAN_S 1.8 /* a little under three readings a second apart */
#define LONG_SPAN_S 15.0
#define READING_INTERVAL_S 1.0
#define OVERDUE_GAPS 3
#define LEAST_RISE 10
#define LEAST_PILE 3 /* less is a stray object or two, caught in other sites' backlog */
/* Hogs each take a tenth of the thread's time, and most of it together. */
#define HOG_SHARE 0.1
#define HOGS_SHARE 0.75
#define FULL_SHARE 0.9
#define DEVIATIONS 2.5

static double slope(struct point from, struct point to)
{
    return to.time_s > from.time_s ? ((double)to.value - (double)from.value) / (to.time_s - from.time_s) : 0;
}

/* A reading misses the true peak or trough by up to one interval's work. */
static double reading_error(const struct series *finalized)
{
    double fastest = 0;

    for (guint i = 1; i < finalized->length; i++) {
        struct point point = finalized->points[i];

        /* Readings a few milliseconds apart would give a wild rate. */
        fastest = MAX(fastest, slope(series_at(finalized, point.time_s - READING_INTERVAL_S / 2), point));
    }
    return fastest * READING_INTERVAL_S;
}

/* A queue that has come down from this height before gets more time to do it again. */
static struct ruling judge_peaks(const struct series *length, double empty, double floor)
{
    g_autofree struct reading *readings = g_new(struct reading, length->length + 1);
    struct standard standard = {floor, .patience_s = SHORTEST_SPAN_S, .longest_patience_s = LONG_SPAN_S,
                                .fewest_rises = 2};
    struct point last = series_last(length);
    double longest_gap_s = 0, highest = 0, earlier_peak = 0;
    guint count = 0;

    for (guint i = 0; i < length->length; i++) {
        const struct point *point = &length->points[i];

        highest = MAX(highest, (double)point->peak);
        if ((double)point->value <= empty || !i) {
            readings[0] = (struct reading){point->time_s, .value = (double)point->value};
            count = 1;
            longest_gap_s = 0;
            earlier_peak = highest;
        } else if (point->peak >= point[-1].value) {
            longest_gap_s = MAX(longest_gap_s, point->time_s - readings[count - 1].time_s);
            readings[count++] = (struct reading){point->time_s, .value = (double)point->peak};
        }
    }
    if (count && last.time_s - readings[count - 1].time_s > OVERDUE_GAPS * longest_gap_s)
        readings[count++] = (struct reading){last.time_s, .value = (double)last.value};
    if (earlier_peak >= (double)last.value)
        standard.patience_s = LONG_SPAN_S;
    return trend_judge(readings, count, &standard);
}

static struct trend trend_without_growth(const struct series *length)
{
    struct point last = series_last(length), top = last;
    bool only_fell = true;

    if (!last.value)
        return (struct trend){.direction = length->length ? TREND_EMPTY : TREND_UNKNOWN};
    for (guint i = length->length - 1; i-- && length->points[i].value;) {
        only_fell &= length->points[i].value >= length->points[i + 1].value;
        if (length->points[i].value > top.value && (only_fell || length->points[i].value * 0.9 > last.value))
            top = length->points[i];
    }
    if (top.value > last.value)
        return (struct trend){.direction = TREND_SHRINKING, .per_second = slope(top, last)};
    return (struct trend){
        .direction = last.time_s - length->points[0].time_s < SHORTEST_SPAN_S ? TREND_UNKNOWN : TREND_LEVEL};
}

/* A queue that has filled the heap can grow no further, so it is judged as of then. */
static double room_ended_s(const struct jvm_report *jvm)
{
    const struct series *length = &jvm->queue.series;

    if (!jvm->heap.ran_out_at_s || !jvm->survey ||
        jvm->survey->held[GRIP_FINALIZER].bytes < jvm->identity.heap_max_bytes / 2)
        return INFINITY;
    for (guint i = 0; i < length->length; i++) {
        if ((double)length->points[i].value >= FULL_SHARE * (double)series_last(length).value)
            return length->points[i].time_s;
    }
    return INFINITY;
}

static struct trend trend_of_served(const struct jvm_report *jvm)
{
    const struct queue_report *queue = &jvm->queue;
    struct series length = series_until(&queue->series, room_ended_s(jvm));
    double error = reading_error(&queue->finalized);
    struct ruling ruling = judge_peaks(&length, error, MAX(LEAST_RISE, 2 * error));

    if (ruling.verdict != VERDICT_LEAK)
        return trend_without_growth(&queue->series);
    return (struct trend){TREND_GROWING, ruling_pace(&ruling), ruling.since_s, (uint64_t)ruling.rise};
}

/* Nothing leaves it, so every rise lasts. */
static struct trend trend_of_stuck(const struct series *length)
{
    struct point last = series_last(length), low = series_floor(length, 0, INFINITY);

    if (last.value == low.value)
        return trend_without_growth(length);
    return (struct trend){TREND_GROWING, slope(low, last), low.time_s, last.value - low.value};
}

static bool is_hog(const struct queue_report *queue, uint64_t looks)
{
    return (double)looks >= HOG_SHARE * (double)queue->looks;
}

static bool are_most(const struct queue_report *queue, uint64_t looks)
{
    return queue->looks && (double)looks >= HOGS_SHARE * (double)queue->looks;
}

static bool is_of_hogs(const struct queue_report *queue, const struct site_report *site,
                       uint64_t hogged_by_sites)
{
    uint64_t hogged = 0;

    if (are_most(queue, hogged_by_sites))
        return is_hog(queue, site->looks);
    for (guint i = 0; i < queue->looked_at->len; i++) {
        const struct class_count *class = &g_array_index(queue->looked_at, struct class_count, i);

        if (is_hog(queue, class->count) && class->class_name == site->origin->class_name)
            return true;
        hogged += is_hog(queue, class->count) ? class->count : 0;
    }
    return !are_most(queue, hogged);
}

static double pace_since_growth(const struct site_report *site, const struct trend *trend)
{
    uint64_t before = series_at(&site->queued, trend->since_s).value;

    return trend->rise && site->waiting > before
               ? trend->per_second * (double)(site->waiting - before) / (double)trend->rise
               : 0;
}

/* One that is captured in shifts stands still between them. */
static double pace_of_site(const struct site_report *site, const struct trend *trend, double until_s)
{
    struct series queued = series_until(&site->queued, until_s);
    struct ruling ruling;

    if (site->tally.estimated || !site->waiting)
        return pace_since_growth(site, trend);
    ruling = judge_peaks(&queued, 0, LEAST_PILE);
    return ruling_pace(&ruling);
}

/* OpenJ9 makes some for every method handle. */
static bool is_jvms_own(const struct site_report *site)
{
    return g_str_equal(site->origin->class_name, "java.lang.invoke.MemberName");
}

/* Every caller queues up, and the longest share is just the busiest. So those that take far less of the
 * thread's time than of its queue are innocent. */
static void judge_in_growing_queue(struct jvm_report *jvm, double *paces)
{
    const struct queue_report *queue = &jvm->queue;
    double until_s = room_ended_s(jvm), others_looks = 0, expected_looks = 0;
    uint64_t hogged = 0;
    bool others_are_quick;

    for (guint i = 0; i < jvm->sites->len; i++)
        hogged += is_hog(queue, report_site(jvm, i)->looks) ? report_site(jvm, i)->looks : 0;
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->waiting && !is_of_hogs(queue, site, hogged)) {
            others_looks += (double)site->looks;
            expected_looks +=
                (double)queue->looks * (double)site->waiting / (double)MAX(queue->length, site->waiting);
        }
    }
    others_are_quick = others_looks < expected_looks - DEVIATIONS * sqrt(expected_looks);
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        paces[i] = pace_of_site(site, &queue->trend, until_s);
        if (others_are_quick && are_most(queue, hogged) && is_hog(queue, site->looks))
            site->finalizer_share = (double)site->looks / (double)queue->looks;
        if (site->finalizer_share > 0 ||
            (paces[i] > 0 && !is_jvms_own(site) && (!others_are_quick || is_of_hogs(queue, site, hogged))))
            site->verdict = VERDICT_BACKLOG;
    }
}

/* The blocker's site is a suspect even with nothing behind it: nothing in this JVM can be finalized. */
static void judge_behind_blocker(struct jvm_report *jvm, double *paces)
{
    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        if ((site->waiting && !is_jvms_own(site)) || site->blocker)
            site->verdict = VERDICT_BACKLOG;
        paces[i] = pace_since_growth(site, &jvm->queue.trend);
    }
}

void backlog_judge(struct jvm_report *jvm)
{
    struct queue_report *queue = &jvm->queue;
    g_autofree double *paces = g_new0(double, jvm->sites->len);
    double all_paces = 0;

    queue->trend =
        queue->thread.activity == FINALIZER_STUCK ? trend_of_stuck(&queue->series) : trend_of_served(jvm);
    if (jvm_is_blocked(jvm))
        judge_behind_blocker(jvm, paces);
    else if (queue->trend.direction == TREND_GROWING)
        judge_in_growing_queue(jvm, paces);
    for (guint i = 0; i < jvm->sites->len; i++)
        all_paces += paces[i];
    /* Shares add up to less than the whole where untracked objects are part of the growth. */
    for (guint i = 0; all_paces > 0 && i < jvm->sites->len; i++) {
        struct site_report *site = report_site(jvm, i);

        site->growth_share = paces[i] / MAX(all_paces, queue->trend.per_second);
        if (site->verdict == VERDICT_BACKLOG && site->tally.queued) {
            site->growth.objects_per_s = site->growth_share * queue->trend.per_second;
            site->growth.bytes_per_s =
                site->growth.objects_per_s * site->tally.queued_bytes / site->tally.queued;
        }
    }
}
