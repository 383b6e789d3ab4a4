/* While we look often, the JVM's threads show whether they are held. After a gap between two looks, as when
 * we were frozen along with it, its heartbeat shows for how long it ran. */
#include "trace/jvm_clock.h"

#include "base/clock.h"
#include "target/threads_held.h"

#define GLANCE_INTERVAL_S 0.1
#define GAP_S 0.4
#define SEARCH_S 10.0
/* A JVM that is only short of CPU time beats more slowly too, but not by this much. */
#define SLOWEST_BEAT_FACTOR 2.5

enum {
    STOP_LIMIT = 4096
};

struct look {
    double wall_s, program_s, cpu_s;
    uint64_t beats;
    bool is_held;
};

struct stop {
    double began_s, ended_s;
    double earlier_s, lasted_s; /* stopped before it, and within it */
};

struct jvm_clock {
    struct runtime *runtime;
    const struct probes *probes;
    struct heartbeat heartbeat;
    double start_s;
    struct look last;
    struct jvm_time time;
    GArray *stops;
};

struct jvm_clock *jvm_clock_new(struct runtime *runtime, const struct probes *probes)
{
    struct jvm_clock *clock = g_new(struct jvm_clock, 1);

    *clock = (struct jvm_clock){runtime, probes, .stops = g_array_new(FALSE, FALSE, sizeof(struct stop))};
    return clock;
}

void jvm_clock_free(struct jvm_clock *clock)
{
    if (!clock)
        return;
    g_array_unref(clock->stops);
    g_free(clock);
}

/* We may be stopped in the middle of a look too. */
static struct look take_look(const struct jvm_clock *clock)
{
    struct look look;

    do {
        look.wall_s = now_s() - clock->start_s;
        look.program_s = probes_program_time_s(clock->probes);
        look.cpu_s = process_cpu_time_s(clock->runtime->process);
        look.beats = heartbeat_count(&clock->heartbeat);
        look.is_held = threads_are_held(clock->runtime->process);
    } while (now_s() - clock->start_s - look.wall_s > GAP_S);
    return look;
}

static struct heartbeat find_heartbeat(struct runtime *runtime)
{
    return runtime->kind->find_heartbeat ? runtime->kind->find_heartbeat(runtime) : (struct heartbeat){0};
}

void jvm_clock_start(struct jvm_clock *clock, double start_s)
{
    clock->start_s = start_s;
    clock->heartbeat = find_heartbeat(clock->runtime);
    clock->last = take_look(clock);
    clock->last.wall_s = 0;
}

static void join_stops(struct stop *stop, const struct stop *next)
{
    stop->ended_s = next->ended_s;
    stop->lasted_s += next->lasted_s;
}

static void add_stop(GArray *list, struct stop stop)
{
    struct stop *stops = (struct stop *)list->data;

    if (list->len && stops[list->len - 1].ended_s == stop.began_s) {
        join_stops(&stops[list->len - 1], &stop);
        return;
    }
    if (list->len == STOP_LIMIT) {
        for (size_t i = 0; i < STOP_LIMIT; i += 2) {
            join_stops(&stops[i], &stops[i + 1]);
            stops[i / 2] = stops[i];
        }
        g_array_set_size(list, STOP_LIMIT / 2);
    }
    g_array_append_val(list, stop);
}

struct stretch {
    double stopped_s, program_s;
};

static struct stretch judge_by_looks(const struct look *from, const struct look *to)
{
    int held_ends = from->is_held + to->is_held;

    return (struct stretch){(to->wall_s - from->wall_s) * held_ends / 2,
                            held_ends ? 0 : to->program_s - from->program_s};
}

/* To be stopped and continued is a beat too. A safepoint may silence the heartbeat, but takes CPU time. */
static struct stretch judge_by_beats(const struct look *from, const struct look *to, double period_s)
{
    double wall_s = to->wall_s - from->wall_s, program_s = to->program_s - from->program_s;
    double beaten_s = (double)(to->beats - from->beats) * period_s;
    double ran_s = beaten_s + MAX(MIN(wall_s - program_s, to->cpu_s - from->cpu_s), 0);
    bool was_stopped = from->is_held || to->is_held || (ran_s + period_s) * SLOWEST_BEAT_FACTOR < wall_s;

    return (struct stretch){was_stopped ? MAX(wall_s - ran_s, 0) : 0,
                            was_stopped ? 0 : MIN(program_s, beaten_s - period_s)};
}

struct jvm_time jvm_clock_read(struct jvm_clock *clock)
{
    struct look from = clock->last, to = take_look(clock);
    double wall_s = to.wall_s - from.wall_s;
    struct stretch stretch = wall_s > GAP_S && from.beats && to.beats >= from.beats
                                 ? judge_by_beats(&from, &to, clock->heartbeat.period_s)
                                 : judge_by_looks(&from, &to);
    struct jvm_time *time = &clock->time;

    if (stretch.stopped_s > 0)
        add_stop(clock->stops,
                 (struct stop){from.wall_s, to.wall_s, time->stoppage.total_s, stretch.stopped_s});
    time->running_s += wall_s - stretch.stopped_s;
    time->program_s += MAX(stretch.program_s, 0);
    time->stoppage = (struct stoppage){time->stoppage.total_s + stretch.stopped_s, to.is_held};
    clock->last = to;
    /* A JVM that we start has yet to start that thread. */
    if (!clock->heartbeat.tid && to.wall_s < SEARCH_S) {
        clock->heartbeat = find_heartbeat(clock->runtime);
        clock->last.beats = heartbeat_count(&clock->heartbeat);
    }
    return *time;
}

struct jvm_time jvm_clock_glance(struct jvm_clock *clock)
{
    return now_s() - clock->start_s - clock->last.wall_s < GLANCE_INTERVAL_S ? clock->time
                                                                             : jvm_clock_read(clock);
}

double jvm_clock_running_at(const struct jvm_clock *clock, double wall_s)
{
    const struct stop *stops = (const struct stop *)clock->stops->data, *stop;
    guint begun = 0, end = clock->stops->len;

    while (begun < end) {
        guint middle = (begun + end) / 2;

        if (stops[middle].began_s < wall_s)
            begun = middle + 1;
        else
            end = middle;
    }
    if (!begun)
        return wall_s;
    stop = &stops[begun - 1];
    return wall_s - stop->earlier_s -
           stop->lasted_s * MIN((wall_s - stop->began_s) / (stop->ended_s - stop->began_s), 1);
}
