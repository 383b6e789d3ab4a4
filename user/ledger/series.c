#include "ledger/series.h"

#include <math.h>
#include <stdbool.h>

/* Drops the higher of the two neighbours that lie closest together for their age. Both ends stay. */
static void thin(struct series *series, double now_s)
{
    struct point *points = series->points;
    double least_cost = INFINITY;
    guint victim = 1;

    for (guint i = 1; i + 2 < series->length; i++) {
        double cost = (points[i + 2].time_s - points[i - 1].time_s) / (now_s - points[i + 1].time_s);

        if (cost < least_cost) {
            least_cost = cost;
            victim = points[i].value >= points[i + 1].value ? i : i + 1;
        }
    }
    points[victim + 1].peak = MAX(points[victim + 1].peak, points[victim].peak);
    series->length--;
    memmove(points + victim, points + victim + 1, (series->length - victim) * sizeof(*points));
}

static bool ends_level_at(const struct series *series, uint64_t value)
{
    return series->length >= 2 && series->points[series->length - 2].value == value &&
           series_last(series).value == value && series_last(series).peak == value;
}

void series_add(struct series *series, double time_s, uint64_t value, guint limit)
{
    if (ends_level_at(series, value))
        series->length--;
    else if (series->length >= limit)
        thin(series, time_s);
    else
        series->points = g_renew(struct point, series->points, series->length + 1);
    series->points[series->length++] = (struct point){time_s, value, value};
}

struct series series_copy(const struct series *series)
{
    return (struct series){g_memdup2(series->points, series->length * sizeof(struct point)), series->length};
}

void series_clear(struct series *series)
{
    g_free(series->points);
    *series = (struct series){0};
}

struct point series_last(const struct series *series)
{
    return series->length ? series->points[series->length - 1] : (struct point){0};
}

struct point series_at(const struct series *series, double time_s)
{
    guint i = 0;

    if (!series->length)
        return (struct point){0};
    while (i + 1 < series->length && series->points[i + 1].time_s <= time_s)
        i++;
    return series->points[i];
}

double series_rise_since(const struct series *series, double since_s)
{
    return (double)series_last(series).value - (double)series_at(series, since_s).value;
}

double series_largest_step_since(const struct series *series, double since_s)
{
    double step = 0;

    for (guint i = 1; i < series->length; i++) {
        if (series->points[i].time_s > since_s)
            step = MAX(step, (double)series->points[i].value - (double)series->points[i - 1].value);
    }
    return step;
}

double series_pace_since(const struct series *series, double since_s)
{
    double seconds = series_last(series).time_s - series_at(series, since_s).time_s;

    return seconds > 0 ? MAX(series_rise_since(series, since_s), 0) / seconds : 0;
}

double series_peak_rise_since(const struct series *series, double since_s)
{
    struct point start = series_at(series, since_s);
    uint64_t peak = start.value;

    for (guint i = series->length; i-- > 0 && series->points[i].time_s > start.time_s;)
        peak = MAX(peak, series->points[i].peak);
    return (double)(peak - start.value);
}

struct series series_until(const struct series *series, double time_s)
{
    struct series early = *series;

    while (early.length && series_last(&early).time_s > time_s)
        early.length--;
    return early;
}

struct point series_floor(const struct series *series, double from_s, double until_s)
{
    const struct point *lowest = NULL;
    guint i = 0;

    for (; i < series->length && series->points[i].time_s <= until_s; i++) {
        const struct point *point = &series->points[i];

        if (point->time_s >= from_s && (!lowest || point->value <= lowest->value))
            lowest = point;
    }
    if (lowest)
        return *lowest;

    uint64_t value = series_at(series, from_s).value;

    if (i < series->length)
        value = MIN(value, series->points[i].value);
    return (struct point){until_s, value, value};
}
