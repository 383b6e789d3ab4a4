/* A rise is measured on the curve's lower envelope, the least that it holds from each reading on, so what is
 * freed later never counts. It is tried from the curve's last low, and then over ever later stretches. A leak
 * may keep pace with the clock or with the work done, so either axis will do. */
#include "judge/trend.h"

#include <math.h>

#define SHORTEST_S 1.5
#define HORIZON_S (90 * 24 * 3600.0) /* growth that takes longer to reach the limit does not matter */
#define NOTICEABLE (1.0 / 32)        /* of a rise */
#define RISE_PER_FALL 2
#define STEADY_PACE (1.0 / 3) /* of the average pace */
#define PAUSE_GROWTH 2.5      /* a buffer that doubles waits twice as long each time */
/* So much growth needs no patience: of the room that is left, or once it is over, in floors. */
#define TELLING_SHARE 0.1
#define TELLING_FLOORS 20
#define LARGEST_STEP_OF_WORK 0.75
#define READINGS_PER_OUTLIER 8

enum axis {
    BY_CLOCK,
    BY_WORK,
    AXES,
};

struct curve {
    struct reading *readings;
    double *envelope;
    guint last;
    const struct standard *standard;
};

/* From a reading to the last. */
struct stretch {
    const struct curve *curve;
    guint first, top; /* where it last rose */
    double rise, error;
    guint *knots; /* the first reading, and each at which it has risen noticeably since the one before */
    guint knot_count;
};

/* Best first. */
enum shape {
    SHAPE_STEADY,
    SHAPE_UNEVEN,
    SHAPE_LEVEL,
};

static double time_at(const struct curve *curve, guint i)
{
    return curve->readings[i].time_s;
}

static double place_of(const struct curve *curve, enum axis axis, guint i)
{
    return axis == BY_CLOCK ? curve->readings[i].time_s : curve->readings[i].work;
}

static double gone_between(const struct curve *curve, guint from, guint until)
{
    double gone = 0;

    for (guint i = from + 1; i <= until; i++)
        gone += curve->readings[i].gone;
    return MIN(gone, curve->readings[from].noise);
}

/* An entry that is there at both readings is the same draw, and cancels. */
static double error_between(const struct curve *curve, guint from, guint until)
{
    return sqrt(fabs(curve->readings[until].noise - curve->readings[from].noise +
                     2 * gone_between(curve, from, until)));
}

static double largest_fall(const struct curve *curve, guint from, guint end)
{
    double fall = 0;

    for (guint i = from; i < end; i++)
        fall = MAX(fall, curve->readings[i].value - curve->envelope[i]);
    return fall;
}

static void find_knots(struct stretch *stretch)
{
    const double *envelope = stretch->curve->envelope;

    stretch->knots[stretch->knot_count++] = stretch->top = stretch->first;
    for (guint i = stretch->first + 1; i <= stretch->curve->last; i++) {
        if (envelope[i] - envelope[stretch->top] >= stretch->rise * NOTICEABLE)
            stretch->knots[stretch->knot_count++] = stretch->top = i;
    }
}

static double span_s(const struct stretch *stretch)
{
    return time_at(stretch->curve, stretch->curve->last) - time_at(stretch->curve, stretch->first);
}

static double growth_s(const struct stretch *stretch)
{
    return time_at(stretch->curve, stretch->top) - time_at(stretch->curve, stretch->first);
}

/* Examinations in a burst are one look. */
static guint count_rises(const struct stretch *stretch)
{
    guint rises = 0;

    for (guint i = 1, counted = stretch->first; i < stretch->knot_count; i++) {
        if (time_at(stretch->curve, stretch->knots[i]) - time_at(stretch->curve, counted) >=
            growth_s(stretch) * NOTICEABLE) {
            counted = stretch->knots[i];
            rises++;
        }
    }
    return rises;
}

/* The present pause does not count for as long as it is like one that a clear step has ended. */
static double end_of(const struct stretch *stretch, enum axis axis)
{
    const struct curve *curve = stretch->curve;
    double top = place_of(curve, axis, stretch->top), longest = 0;
    double level_gain = LEVEL_PACE * stretch->rise / (top - place_of(curve, axis, stretch->first));

    for (guint i = 1; i < stretch->knot_count; i++) {
        guint from = stretch->knots[i - 1], step = stretch->knots[i];
        double pause = place_of(curve, axis, step - 1) - place_of(curve, axis, from);

        if (curve->envelope[step - 1] - curve->envelope[from] < level_gain * pause &&
            curve->envelope[step] - curve->envelope[step - 1] >=
                curve->standard->deviations * error_between(curve, step - 1, step))
            longest = MAX(longest, pause);
    }
    return MAX(top, place_of(curve, axis, curve->last) - PAUSE_GROWTH * longest);
}

/* On straight lines from knot to knot, at this share of the way to `end`. */
static double height_at(const struct stretch *stretch, enum axis axis, double end, double share)
{
    const struct curve *curve = stretch->curve;
    double from = place_of(curve, axis, stretch->first), place = from + share * (end - from);
    double height = curve->envelope[stretch->first];

    for (guint i = 1; share > 0 && i <= stretch->knot_count; i++) {
        double until = i < stretch->knot_count ? place_of(curve, axis, stretch->knots[i]) : end;
        double next = curve->envelope[i < stretch->knot_count ? stretch->knots[i] : curve->last];

        if (until > place)
            return height + (next - height) * (place - from) / (until - from);
        from = until;
        height = next;
    }
    return height;
}

static double pace_of_part(const struct stretch *stretch, enum axis axis, double end, double from,
                           double until)
{
    return (height_at(stretch, axis, end, until) - height_at(stretch, axis, end, from)) / (until - from) /
           stretch->rise;
}

/* A short stretch shows less of any slowing. */
static enum shape shape_until(const struct stretch *stretch, enum axis axis, double end)
{
    const struct curve *curve = stretch->curve;
    double start = place_of(curve, axis, stretch->first);
    double tail = end > start ? pace_of_part(stretch, axis, end, 0.8, 1) : 0, least = tail;
    double watched = end - place_of(curve, axis, 0);

    if (tail < LEVEL_PACE)
        return SHAPE_LEVEL;
    for (int third = 0; third < 3; third++)
        least = MIN(least, pace_of_part(stretch, axis, end, third / 3.0, (third + 1) / 3.0));
    return least >= STEADY_PACE &&
                   pace_of_part(stretch, axis, end, 0.5, 1) + 2 * stretch->error / stretch->rise >=
                       pace_of_part(stretch, axis, end, 0, 0.5) *
                           exp2((start - end) / watched / (curve->standard->may_level_off ? 2 : 1))
               ? SHAPE_STEADY
               : SHAPE_UNEVEN;
}

static enum shape shape_on(const struct stretch *stretch, enum axis axis)
{
    double start = place_of(stretch->curve, axis, stretch->first);

    return shape_until(stretch, axis,
                       place_of(stretch->curve, axis, stretch->top) > start ? end_of(stretch, axis) : start);
}

/* It may be one more tooth of a saw, until it is well past every earlier peak. */
static bool is_recovering(const struct stretch *stretch)
{
    const struct curve *curve = stretch->curve;
    double fall = largest_fall(curve, 0, stretch->first), peak = 0;

    for (guint i = 0; i < stretch->first; i++)
        peak = MAX(peak, curve->readings[i].value);
    return stretch->rise <= RISE_PER_FALL * fall &&
           curve->envelope[curve->last] < peak + MAX(stretch->rise, fall) / 4 + stretch->error;
}

/* Only its last third tells an estimate of a leak from one of a cache that has just filled, and turns over.
 */
static bool is_beyond_chance(const struct stretch *stretch)
{
    const struct curve *curve = stretch->curve;
    double late_s = time_at(curve, stretch->top) - growth_s(stretch) / 3;
    guint late = stretch->top - 1;
    bool turns_over;

    while (late > stretch->first && time_at(curve, late - 1) + time_at(curve, late) > 2 * late_s)
        late--;
    turns_over = gone_between(curve, late, curve->last) > LEVEL_PACE * curve->readings[late].noise;
    return stretch->rise >= curve->standard->deviations * stretch->error &&
           curve->envelope[curve->last] - curve->envelope[late] >=
               (turns_over ? 3 : 2) * error_between(curve, late, curve->last);
}

bool trend_is_telling(const struct standard *standard, double rise)
{
    return standard->room && rise >= TELLING_SHARE * standard->room;
}

static bool used_up_the_room(const struct stretch *stretch)
{
    const struct standard *standard = stretch->curve->standard;

    return standard->ran_out_at_s > time_at(stretch->curve, stretch->first) &&
           trend_is_telling(standard, stretch->rise);
}

/* A program that allocates next to nothing has its work counted in a step or two, along which any rise is a
 * straight line. */
static bool work_came_at_once(const struct stretch *stretch, double work)
{
    double largest = 0;

    for (guint i = stretch->first; i < stretch->top; i++)
        largest =
            MAX(largest, place_of(stretch->curve, BY_WORK, i + 1) - place_of(stretch->curve, BY_WORK, i));
    return stretch->knot_count > 2 && largest > LARGEST_STEP_OF_WORK * work;
}

/* A cache that allocates only when it misses keeps pace with that work until it is full. So where the growth
 * is most of the work, only a sudden stop is the load's. */
static enum shape shape_by_work(const struct stretch *stretch)
{
    const struct curve *curve = stretch->curve;
    double work = place_of(curve, BY_WORK, stretch->top) - place_of(curve, BY_WORK, stretch->first);
    enum shape shape = work_came_at_once(stretch, work) ? SHAPE_LEVEL : shape_on(stretch, BY_WORK);

    return curve->standard->works_in_bytes && 2 * stretch->rise > work && !used_up_the_room(stretch)
               ? MAX(shape, shape_until(stretch, BY_CLOCK, time_at(curve, stretch->top)))
               : shape;
}

static bool has_lasted(const struct stretch *stretch, double seconds)
{
    const struct curve *curve = stretch->curve;
    const struct standard *standard = curve->standard;
    double since_s = time_at(curve, stretch->first), quarter_s = (since_s + seconds - time_at(curve, 0)) / 4;
    bool goes_on = MAX(span_s(stretch), standard->now_s - since_s) <= 1.5 * seconds;

    if (seconds >= CLAMP(quarter_s, standard->patience_s, standard->longest_patience_s))
        return true;
    if (seconds < SHORTEST_S)
        return false;
    return used_up_the_room(stretch) || (goes_on && trend_is_telling(standard, stretch->rise)) ||
           (goes_on && standard->is_over && seconds >= quarter_s &&
            stretch->rise >= TELLING_FLOORS * standard->floor);
}

static bool matters(const struct stretch *stretch)
{
    const struct curve *curve = stretch->curve;
    const struct standard *standard = curve->standard;

    return stretch->rise > RISE_PER_FALL * largest_fall(curve, stretch->first, curve->last) &&
           stretch->rise >= MAX(standard->floor, (standard->deviations - 1) * stretch->error) &&
           stretch->rise * HORIZON_S >= standard->room * span_s(stretch);
}

static struct ruling judge_stretch(const struct curve *curve, guint first)
{
    g_autofree guint *knots = g_new(guint, curve->last + 1);
    struct stretch stretch = {curve, first, .rise = curve->envelope[curve->last] - curve->envelope[first],
                              .error = error_between(curve, first, curve->last), .knots = knots};
    struct ruling ruling = {.verdict = VERDICT_OK};
    enum shape shape;

    if (!matters(&stretch))
        return ruling;
    find_knots(&stretch);
    shape = MIN(shape_on(&stretch, BY_CLOCK), shape_by_work(&stretch));
    if (shape == SHAPE_LEVEL || (shape == SHAPE_UNEVEN && !is_beyond_chance(&stretch)) ||
        count_rises(&stretch) < MIN(curve->last, 2) ||
        (is_recovering(&stretch) && 2 * growth_s(&stretch) < time_at(curve, first) - time_at(curve, 0)))
        return ruling;
    ruling = (struct ruling){
        .verdict = VERDICT_UNCONFIRMED,
        .since_s = time_at(curve, first),
        .seconds = shape_on(&stretch, BY_CLOCK) == SHAPE_STEADY ? span_s(&stretch) : growth_s(&stretch),
        .rise = stretch.rise,
        .error = stretch.error,
    };
    /* A program slows down as its heap runs out. */
    if ((shape == SHAPE_UNEVEN && !used_up_the_room(&stretch)) || is_recovering(&stretch))
        ruling.doubt = DOUBT_UNSTEADY;
    else if (count_rises(&stretch) < curve->standard->fewest_rises || !has_lasted(&stretch, ruling.seconds))
        ruling.doubt = DOUBT_TOO_SOON;
    else if (!is_beyond_chance(&stretch))
        ruling.doubt = DOUBT_FEW_SAMPLES;
    else
        ruling.verdict = VERDICT_LEAK;
    return ruling;
}

/* Drops the reading that lies farthest outside its neighbours, if that is more than they lie apart. */
static void drop_outlier(struct curve *curve)
{
    struct reading *readings = curve->readings;
    double farthest = 0;
    guint outlier = 0;

    for (guint i = 1; i < curve->last; i++) {
        double low = MIN(readings[i - 1].value, readings[i + 1].value);
        double high = MAX(readings[i - 1].value, readings[i + 1].value);
        double outside = MAX(low - readings[i].value, readings[i].value - high);

        if (outside > MAX(farthest, high - low)) {
            farthest = outside;
            outlier = i;
        }
    }
    if (outlier)
        memmove(readings + outlier, readings + outlier + 1, (curve->last-- - outlier) * sizeof(*readings));
}

/* A fall to within chance of the first reading is a low too. */
static guint last_low(const struct curve *curve)
{
    const double *envelope = curve->envelope;
    double low = envelope[0] + (envelope[curve->last] - envelope[0]) * NOTICEABLE / 2;
    guint last = 0;

    for (guint i = 1; i < curve->last; i++) {
        double chance = curve->standard->deviations * error_between(curve, 0, i);

        if (envelope[i] <= low || (envelope[i] <= low + chance && largest_fall(curve, i - 1, i) > chance))
            last = i;
    }
    return last;
}

/* About a quarter of the way on. */
static guint next_start(const struct curve *curve, guint first)
{
    double wanted_s = time_at(curve, first) + (time_at(curve, curve->last) - time_at(curve, first)) / 4;

    for (first++; first < curve->last && time_at(curve, first + 1) <= wanted_s;)
        first++;
    return first;
}

/* Each later stretch is another chance for noise, so it counts only if it shows a leak. */
struct ruling trend_judge(const struct reading *readings, guint count, const struct standard *standard)
{
    g_autofree struct reading *kept = g_memdup2(readings, count * sizeof(*readings));
    g_autofree double *envelope = g_new(double, count);
    struct curve curve = {kept, envelope, count - 1, standard};
    struct ruling worst = {.verdict = VERDICT_OK};

    if (count < 2 || readings[count - 1].value <= 0)
        return worst;
    for (guint i = 0; standard->has_outliers && i < count / READINGS_PER_OUTLIER; i++)
        drop_outlier(&curve);
    envelope[curve.last] = kept[curve.last].value;
    for (guint i = curve.last; i-- > 0;)
        envelope[i] = MIN(kept[i].value, envelope[i + 1]);
    worst = judge_stretch(&curve, last_low(&curve));
    for (guint first = next_start(&curve, last_low(&curve));
         worst.verdict != VERDICT_LEAK && first + standard->fewest_rises <= curve.last;
         first = next_start(&curve, first)) {
        struct ruling ruling = judge_stretch(&curve, first);

        ruling.uneven_s = worst.verdict == VERDICT_OK ? 0 : ruling.since_s - worst.since_s;
        if (ruling.verdict == VERDICT_LEAK)
            worst = ruling;
    }
    return worst;
}
