#include "ledger/timeline.h"

#include <math.h>

/* Thinning treats the latest moments as at least this old, or it would spend most of the room on them. */
#define RECENT_SHARE 0.05
#define RECENT_MAX_S 600.0
#define MIN_GAP_S 0.001
#define LARGEST_ARRIVAL_BYTES 262144.0

struct curve {
    uint64_t departed;
    struct level levels[TIMELINE_MAX];
};

void timeline_init(struct timeline *timeline)
{
    *timeline = (struct timeline){.curves = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
}

void timeline_clear(struct timeline *timeline)
{
    g_clear_pointer(&timeline->curves, g_hash_table_unref);
}

/* The moment whose neighbours lie closest together for their age. Both ends stay. */
static guint least_needed(const struct timeline *timeline, double now_s)
{
    const struct moment *moments = timeline->moments;
    double recent_s = MIN((now_s - moments[0].time_s) * RECENT_SHARE, RECENT_MAX_S), least_cost = INFINITY;
    guint victim = 1;

    for (guint i = 1; i + 1 < timeline->length; i++) {
        double cost =
            (moments[i + 1].time_s - moments[i - 1].time_s) / (now_s - moments[i].time_s + recent_s);

        if (cost < least_cost) {
            least_cost = cost;
            victim = i;
        }
    }
    return victim;
}

static void drop_moment(struct timeline *timeline, guint victim)
{
    guint later = --timeline->length - victim;
    GHashTableIter curves;
    gpointer value;

    memmove(timeline->moments + victim, timeline->moments + victim + 1, later * sizeof(struct moment));
    g_hash_table_iter_init(&curves, timeline->curves);
    while (g_hash_table_iter_next(&curves, NULL, &value)) {
        struct level *levels = ((struct curve *)value)->levels;
        bool empty = true;

        levels[victim + 1].gone += levels[victim].gone;
        memmove(levels + victim, levels + victim + 1, later * sizeof(*levels));
        levels[timeline->length] = (struct level){0};
        for (guint i = 0; empty && i < timeline->length; i++)
            empty = levels[i].objects == 0;
        if (empty)
            g_hash_table_iter_remove(&curves);
    }
}

struct moment *timeline_advance(struct timeline *timeline, const struct snapshot *snapshot, double time_s)
{
    struct moment moment = {.time_s = time_s};

    if (timeline->length) {
        moment = timeline->moments[timeline->length - 1];
        moment.time_s = MAX(time_s, moment.time_s + MIN_GAP_S);
        moment.number++;
    }
    moment.allocated_bytes = MAX(snapshot->allocated_bytes, moment.allocated_bytes);
    if (timeline->length == TIMELINE_MAX)
        drop_moment(timeline, least_needed(timeline, moment.time_s));
    timeline->moments[timeline->length] = moment;
    return &timeline->moments[timeline->length++];
}

/* Even an exact count wavers, if objects come and go at random: by as much as a sample of that many. A huge
 * array counts as many arrivals, or a buffer that only ever doubles would pass for chance. */
static double noise_of(const struct estimate *held)
{
    double arrival_bytes = held->entries ? MIN(held->bytes / held->entries, LARGEST_ARRIVAL_BYTES) : 0;

    return MAX(held->bytes_variance, held->bytes * arrival_bytes);
}

static struct curve *curve_of(struct timeline *timeline, gconstpointer key)
{
    struct curve *curve = g_hash_table_lookup(timeline->curves, key);

    if (!curve) {
        curve = g_new0(struct curve, 1);
        g_hash_table_insert(timeline->curves, (gpointer)key, curve);
    }
    return curve;
}

void timeline_set(struct timeline *timeline, gconstpointer key, const struct estimate *held,
                  uint64_t departed)
{
    if (!held->entries && !timeline_levels(timeline, key))
        return;

    struct curve *curve = curve_of(timeline, key);
    struct level *level = &curve->levels[timeline->length - 1];

    *level = (struct level){held->bytes, held->objects, noise_of(held), 0};
    if (timeline->length > 1 && level[-1].objects > 0) {
        double share = ((double)departed - (double)curve->departed) / level[-1].objects;

        level->gone = MAX(CLAMP(share, 0, 1) * level[-1].noise, level[-1].noise - level->noise);
    }
    curve->departed = departed;
}

void timeline_add_exactly(struct timeline *timeline, gconstpointer key, struct amount amount)
{
    struct level *level = &curve_of(timeline, key)->levels[timeline->length - 1];

    level->bytes += (float)amount.bytes;
    level->objects += (float)amount.objects;
}

void timeline_hand_down(struct timeline *timeline, gconstpointer key, gconstpointer heir)
{
    const struct level *from = timeline_levels(timeline, key);
    struct level *to = curve_of(timeline, heir)->levels;
    guint last = timeline->length - 1;

    if (from && last && 2 * from[last].bytes < from[last - 1].bytes &&
        2 * to[last - 1].bytes < to[last].bytes)
        memcpy(to, from, last * sizeof(*to));
}

static float latest_gain(const struct timeline *timeline, const struct level *levels)
{
    return levels ? levels[timeline->length - 1].bytes - levels[timeline->length - 2].bytes : 0;
}

void timeline_follow_move(struct timeline *timeline)
{
    struct level *from = NULL, *to = NULL;
    guint last = timeline->length - 1;
    GHashTableIter curves;
    gpointer value;

    g_hash_table_iter_init(&curves, timeline->curves);
    while (last && g_hash_table_iter_next(&curves, NULL, &value)) {
        struct level *levels = ((struct curve *)value)->levels;

        if (latest_gain(timeline, levels) < latest_gain(timeline, from))
            from = levels;
        if (latest_gain(timeline, levels) > MAX(latest_gain(timeline, to), levels[last - 1].bytes))
            to = levels;
    }
    if (!from || !to || -2 * latest_gain(timeline, from) < latest_gain(timeline, to))
        return;
    for (guint i = 0; i < last; i++) {
        float moved = CLAMP(from[i].bytes - from[last].bytes, 0, to[last].bytes - to[last - 1].bytes);

        from[i].bytes -= moved;
        to[i].bytes += moved;
    }
}

const struct level *timeline_levels(const struct timeline *timeline, gconstpointer key)
{
    const struct curve *curve = g_hash_table_lookup(timeline->curves, key);

    return curve ? curve->levels : NULL;
}

GArray *timeline_copy_moments(const struct timeline *timeline)
{
    return g_array_append_vals(g_array_new(false, false, sizeof(struct moment)), timeline->moments,
                               timeline->length);
}

GArray *timeline_copy_levels(const struct timeline *timeline, gconstpointer key)
{
    const struct level *levels = timeline_levels(timeline, key);

    return levels ? g_array_append_vals(g_array_new(false, false, sizeof(*levels)), levels, timeline->length)
                  : NULL;
}
