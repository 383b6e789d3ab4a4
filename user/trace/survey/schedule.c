#include "trace/survey/schedule.h"

#include "base/clock.h"
#include "judge/holders.h"

#define FLOOR_RISE_SHARE 0.02 /* of the heap's limit */
#define LEAST_FLOOR_RISE_BYTES 4e6
#define SMALL_SURVEY_CPU_S 0.1
#define DELAY_SHARE 0.005 /* of the JVM's time */

struct rhythm {
    double core_share;
    double age_share, shortest_s,
        longest_s; /* the interval is a share of the trace's age, within these bounds */
};

/* Calm, and urged. */
static const struct rhythm RHYTHMS[][2] = {
    [SURVEYS_EAGER] = {{1.0 / 50, 0.1, 0.7, 300}, {1.0 / 5, 0.1, 0.7, 60}},
    [SURVEYS_BRISK] = {{1.0 / 50, 0.1, 0.2, 300}, {1.0 / 5, 0.1, 0.2, 60}},
    [SURVEYS_RARE] = {{1.0 / 500, 0.25, 10, 600}, {1.0 / 100, 0.1, 10, 60}},
};
static const double FIRST_URGED_S[] = {[SURVEYS_EAGER] = 60, [SURVEYS_BRISK] = 60, [SURVEYS_RARE] = 0};
/* The longest that delays put off one of the surveys that the first verdict needs. */
static const double VERDICT_WAIT_S[] = {[SURVEYS_EAGER] = 4, [SURVEYS_BRISK] = 1, [SURVEYS_RARE] = 60};

static gint jvms[2]; /* calm, and urged */
static gint turn_is_taken;

static void set_urged(struct schedule *schedule, bool is_urged)
{
    g_atomic_int_add(&jvms[schedule->is_urged], -1);
    g_atomic_int_inc(&jvms[schedule->is_urged = is_urged]);
}

/* An agent finds many JVMs at once, so it spreads their first surveys as it will the later ones. */
void schedule_init(struct schedule *schedule, enum survey_pace pace, uint64_t heap_limit)
{
    *schedule = (struct schedule){pace,
                                  now_s(),
                                  now_s(),
                                  SMALL_SURVEY_CPU_S,
                                  pace == SURVEYS_RARE ? g_random_double() : 0,
                                  .heap_limit = heap_limit};
    g_atomic_int_inc(&jvms[false]);
    schedule_observe(schedule, 0, false);
}

void schedule_clear(struct schedule *schedule)
{
    g_atomic_int_add(&jvms[schedule->is_urged], -1);
}

void schedule_observe(struct schedule *schedule, uint64_t floor_bytes, bool something_rises)
{
    schedule->floor_bytes = MIN(schedule->floor_bytes ?: floor_bytes, floor_bytes);
    set_urged(schedule,
              something_rises ||
                  (double)(floor_bytes - schedule->floor_bytes) >
                      MAX(FLOOR_RISE_SHARE * (double)schedule->heap_limit, LEAST_FLOOR_RISE_BYTES) ||
                  now_s() < schedule->attached_s + FIRST_URGED_S[schedule->pace]);
}

double schedule_due_s(const struct schedule *schedule)
{
    const struct rhythm *rhythm = &RHYTHMS[schedule->pace][schedule->is_urged];
    double interval_s = CLAMP((schedule->began_s - schedule->attached_s) * rhythm->age_share,
                              rhythm->shortest_s, rhythm->longest_s);
    double longest_s =
        schedule->surveys < DECIDING_SURVEYS ? VERDICT_WAIT_S[schedule->pace] : rhythm->longest_s;
    double rest_s = MAX(schedule->cpu_s * g_atomic_int_get(&jvms[schedule->is_urged]) / rhythm->core_share,
                        MIN(schedule->delay_s / DELAY_SHARE, longest_s));

    return schedule->began_s + schedule->jitter * MAX(interval_s, rest_s);
}

void schedule_note_survey(struct schedule *schedule, double began_s, double cpu_s, double delay_s)
{
    schedule->began_s = began_s;
    schedule->cpu_s = cpu_s;
    schedule->delay_s = delay_s;
    schedule->surveys++;
    schedule->jitter = g_random_double_range(0.8, 1.2);
    schedule->floor_bytes = 0;
}

bool schedule_take_turn(void)
{
    return g_atomic_int_compare_and_exchange(&turn_is_taken, false, true);
}

void schedule_give_turn_back(void)
{
    g_atomic_int_set(&turn_is_taken, false);
}
