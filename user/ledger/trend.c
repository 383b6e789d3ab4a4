/* A served queue is a sawtooth: each collection adds a batch, and the finalizer thread works it off. Its
 * length at one moment says little, so we judge its floor. The time since the queue was last at its lowest is
 * cut in three, and the queue grows if each third's lowest reading is above the one before. One burst lifts
 * the floor only once, and a queue that drains starts the stretch anew. */
#include "ledger/trend.h"

#include <math.h>

#define MIN_RISE 10
#define LONG_SPAN_S 15.0
#define READING_INTERVAL_S 1.0

struct floors floors_since(const struct series *series, double since_s)
{
    double until_s = series_last(series).time_s, third_s = (until_s - since_s) / 3;

    return (struct floors){
        series_floor(series, since_s, since_s + third_s),
        series_floor(series, nextafter(since_s + third_s, INFINITY), until_s - third_s),
        series_floor(series, nextafter(until_s - third_s, INFINITY), until_s),
    };
}

uint64_t floors_steady_rise(const struct floors *floors)
{
    uint64_t early = floors->early.value, middle = floors->middle.value, late = floors->late.value;

    if (early >= middle || middle >= late)
        return 0;
    /* One real step and one ripple are still one step. */
    return MIN(middle - early, late - middle) * 10 >= late - early ? late - early : 0;
}

double last_low_s(const struct series *series)
{
    uint64_t lowest = series_floor(series, 0, INFINITY).value;
    uint64_t near_lowest = lowest + (series_last(series).value - lowest) / 50;

    for (guint i = series->length; i--;)
        if (series->points[i].value <= near_lowest)
            return series->points[i].time_s;
    return 0;
}

static double slope(struct point from, struct point to)
{
    return to.time_s > from.time_s ? ((double)to.value - (double)from.value) / (to.time_s - from.time_s) : 0;
}

static uint64_t deepest_fall(const struct series *series, double since_s)
{
    uint64_t highest = 0, deepest = 0;

    for (guint i = 0; i < series->length; i++) {
        const struct point *point = &series->points[i];

        if (point->time_s <= since_s)
            continue;
        highest = MAX(highest, point->peak);
        deepest = MAX(deepest, highest - point->value);
    }
    return deepest;
}

static double fastest_rate(const struct series *series, double since_s)
{
    double fastest = 0;

    for (guint i = 1; i < series->length; i++) {
        struct point point = series->points[i];

        /* Readings a few milliseconds apart would give a wild rate. */
        if (point.time_s >= since_s)
            fastest = MAX(fastest, slope(series_at(series, point.time_s - READING_INTERVAL_S / 2), point));
    }
    return fastest;
}

/* Readings miss the true troughs by up to one interval's work. When they drift against the collections' beat,
 * a queue that drains every time seems to rise by that much. So the first step must be higher than that; or,
 * where the teeth are shallow, the whole rise well above it. */
static bool exceeds_reading_error(const struct series *length, const struct series *finalized, double since_s,
                                  const struct floors *floors)
{
    double error = fastest_rate(finalized, since_s) * READING_INTERVAL_S;
    uint64_t base = floors->early.value, first_step = floors->middle.value - base;

    return first_step > 1.5 * error ||
           (first_step > deepest_fall(length, since_s) && series_last(length).value - base > 2 * error);
}

static bool was_higher_before(const struct series *series, double time_s, uint64_t value)
{
    for (guint i = 0; i < series->length && series->points[i].time_s <= time_s; i++)
        if (series->points[i].peak >= value)
            return true;
    return false;
}

/* Whether it has now gone without a rise for much longer than it did while it grew. */
static bool stopped_rising(const struct series *series, double since_s)
{
    double rose_s = since_s, longest_pause_s = 0, reading_gap_s = 0;

    for (guint i = 1; i < series->length; i++) {
        const struct point *before = &series->points[i - 1], *point = &series->points[i];

        if (point->time_s <= since_s || point->peak <= before->value)
            continue;
        longest_pause_s = MAX(longest_pause_s, before->time_s - rose_s);
        reading_gap_s = MAX(point->time_s - before->time_s, READING_INTERVAL_S);
        rose_s = point->time_s;
    }
    return series_last(series).time_s - rose_s > 2 * (longest_pause_s + reading_gap_s + READING_INTERVAL_S);
}

static bool grows_since(const struct series *length, const struct series *finalized, double since_s)
{
    struct floors floors = floors_since(length, since_s);
    /* A queue that has come down from this height before gets more time to do it again. */
    double needed_s = was_higher_before(length, since_s, floors.late.value) ? LONG_SPAN_S : TREND_MIN_SPAN_S;

    return series_last(length).time_s - since_s >= needed_s && floors_steady_rise(&floors) >= MIN_RISE &&
           exceeds_reading_error(length, finalized, since_s, &floors) && !stopped_rising(length, since_s);
}

static bool too_short(const struct series *series)
{
    return series_last(series).time_s - series_at(series, 0).time_s < TREND_MIN_SPAN_S;
}

static struct trend trend_without_growth(const struct series *length)
{
    struct point last = series_last(length), top = last;
    bool only_fell = true;

    for (guint i = length->length - 1; i-- && length->points[i].value;) {
        only_fell &= length->points[i].value >= length->points[i + 1].value;
        if (length->points[i].value > top.value && (only_fell || length->points[i].value * 0.9 > last.value))
            top = length->points[i];
    }
    if (top.value > last.value)
        return (struct trend){.direction = TREND_SHRINKING, .per_second = slope(top, last)};
    if (too_short(length))
        return (struct trend){.direction = TREND_UNKNOWN};

    struct floors floors = floors_since(length, length->points[0].time_s);

    return (struct trend){.direction = TREND_LEVEL, .per_second = slope(floors.early, floors.late)};
}

struct trend trend_of_floor(const struct series *length, const struct series *finalized)
{
    struct point last = series_last(length);

    if (!last.value)
        return (struct trend){.direction = length->length ? TREND_EMPTY : TREND_UNKNOWN};

    /* Growth may have begun on a plateau, long after the lowest point: so try ever later halves too. */
    double since_s = last_low_s(length);

    do {
        if (grows_since(length, finalized, since_s)) {
            struct floors floors = floors_since(length, since_s);

            return (struct trend){TREND_GROWING, slope(floors.early, floors.late), since_s,
                                  floors_steady_rise(&floors)};
        }
        since_s = (since_s + last.time_s) / 2;
    } while (last.time_s - since_s >= LONG_SPAN_S);
    return trend_without_growth(length);
}

struct trend trend_of_length(const struct series *length)
{
    struct point last = series_last(length), low = series_floor(length, 0, INFINITY);

    if (!last.value)
        return (struct trend){.direction = length->length ? TREND_EMPTY : TREND_UNKNOWN};
    if (last.value == low.value)
        return (struct trend){.direction = too_short(length) ? TREND_UNKNOWN : TREND_LEVEL};
    return (struct trend){TREND_GROWING, slope(low, last), low.time_s, last.value - low.value};
}
