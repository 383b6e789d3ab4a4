#include "trace/survey/surveyor.h"

#include <math.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "ledger/history.h"
#include "runtime/runtime.h"

/* A survey runs freely for so much CPU time, as its last round must fit between two collections. Then it
 * rests. */
#define BURST_CPU_S 3.0
#define CORE_SHARE 0.2
#define BURST_DELAY_S 0.09 /* the most that it may take from the JVM in a second */
#define QUICK_S 1.0
#define TURN_RETRY_S 0.25
#define ASKING_PATIENCE_S 5.0

enum {
    /* Its reads take the JVM's lock on its mappings, so it must not starve on a busy machine. */
    NICENESS = 5,
    MOST_NAME_BYTES = 256 << 20,
    ASKING_POLL_MS = 1,
};

/* One survey. Its thread has it until `ended_fd` is readable. */
struct errand {
    GThread *thread;
    pid_t pid;
    struct names *names;
    int ended_fd, cancel_fd;
    gint is_cancelled;
    double began_s, marking_since_s, cpu_s, rested_at_cpu_s, delay_s, rested_at_delay_s;
    struct heap_survey *earlier; /* or NULL */
    struct sightings *sightings, *spare_sightings;
    struct heap_survey *survey;
    GError *error;
};

struct surveyor {
    const struct process *process;
    const struct probes *probes;
    const struct tables *tables;
    struct steward *steward;
    struct ledger *ledger;
    struct schedule schedule;
    struct errand *errand;
    struct sightings *sightings;
    struct heap_survey *news;
    double surveyed_at_s, took_s, retry_s;
    uint64_t failures;
    const char *failed_because;
};

static bool rest(struct errand *errand, int milliseconds)
{
    return process_rest(errand->cancel_fd, milliseconds) <= 0;
}

static void rest_until(struct errand *errand, double until_s)
{
    rest(errand, (int)(1000 * MAX(until_s - now_s(), 0)));
}

static bool keep_to_budget(void *context, G_GNUC_UNUSED uint64_t bytes)
{
    struct errand *errand = context;
    double cpu_s = thread_cpu_s(), delay_s = process_delay_caused_s();

    if (cpu_s > errand->rested_at_cpu_s + BURST_CPU_S) {
        errand->rested_at_cpu_s = cpu_s;
        rest_until(errand, errand->began_s + cpu_s / CORE_SHARE);
    }
    if (delay_s > errand->rested_at_delay_s + BURST_DELAY_S) {
        errand->rested_at_delay_s = delay_s;
        rest_until(errand, errand->began_s + delay_s / BURST_DELAY_S);
    }
    return !g_atomic_int_get(&errand->is_cancelled);
}

static bool ask(void *context, struct witnesses *witnesses, bool is_first)
{
    struct errand *errand = context;
    double deadline_s = now_s() + ASKING_PATIENCE_S;

    while (!sightings_ask(errand->sightings, witnesses, is_first)) {
        if (!rest(errand, ASKING_POLL_MS))
            return false;
        if (now_s() > deadline_s)
            return fail(&errand->error,
                        "its collector did not stop moving objects. Trace it when it collects less often.");
    }
    if (is_first)
        errand->marking_since_s = now_s();
    return true;
}

static void hear(void *context, const struct witnesses *witnesses)
{
    sightings_hear(((struct errand *)context)->sightings, witnesses);
}

static struct heap_survey *mark(struct errand *errand, struct runtime *runtime, struct names *names)
{
    return runtime->kind->survey(runtime, names, &(struct marking_client){keep_to_budget, ask, hear, errand},
                                 &errand->error);
}

static void swap_sightings(struct errand *errand)
{
    struct sightings *spare = errand->spare_sightings;

    errand->spare_sightings = errand->sightings;
    errand->sightings = spare;
}

/* What the program moves from a place not yet read to one that was is missed. Twice running is unlikely. */
static void mark_again(struct errand *errand, struct runtime *runtime, struct names *names)
{
    double marking_since_s = errand->marking_since_s;
    struct heap_survey *second;

    swap_sightings(errand);
    second = mark(errand, runtime, names);
    if (second) {
        heap_survey_unref(errand->survey);
        errand->survey = second;
    } else {
        swap_sightings(errand);
        errand->marking_since_s = marking_since_s;
    }
}

/* The tracer's own runtime is not for other threads. Most of the names that a survey reads are not kept.
 */
static gpointer run(gpointer context)
{
    struct errand *errand = context;
    struct names *names = names_new();
    struct runtime *runtime;

    setpriority(PRIO_PROCESS, gettid(), getpriority(PRIO_PROCESS, gettid()) + NICENESS);
    names_limit(names, MOST_NAME_BYTES);
    runtime = runtime_open(errand->pid, &errand->error);
    if (runtime)
        errand->survey = mark(errand, runtime, names);
    if (runtime && errand->survey && errand->earlier &&
        heap_survey_may_be_torn(errand->survey, errand->earlier))
        mark_again(errand, runtime, names);
    if (errand->survey)
        heap_survey_intern(errand->survey, errand->names);
    runtime_free(runtime);
    names_free(names);
    errand->cpu_s = thread_cpu_s();
    errand->delay_s = process_delay_caused_s();
    schedule_give_turn_back();
    eventfd_write(errand->ended_fd, 1);
    return NULL;
}

static void free_errand(struct errand *errand)
{
    g_atomic_int_set(&errand->is_cancelled, true);
    eventfd_write(errand->cancel_fd, 1);
    if (errand->thread)
        g_thread_join(errand->thread);
    close(errand->ended_fd);
    close(errand->cancel_fd);
    sightings_free(errand->sightings);
    sightings_free(errand->spare_sightings);
    heap_survey_unref(errand->earlier);
    heap_survey_unref(errand->survey);
    g_clear_error(&errand->error);
    g_free(errand);
}

static void note_failure(struct surveyor *surveyor, const char *cause)
{
    surveyor->failures++;
    surveyor->failed_because = names_string(ledger_names(surveyor->ledger), cause);
}

static void begin(struct surveyor *surveyor)
{
    struct errand *errand;

    surveyor->retry_s = now_s() + TURN_RETRY_S;
    if (!schedule_take_turn())
        return;
    errand = g_new(struct errand, 1);
    *errand = (struct errand){.pid = process_pid(surveyor->process),
                              .names = ledger_names(surveyor->ledger),
                              .ended_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                              .cancel_fd = eventfd(0, EFD_CLOEXEC),
                              .began_s = now_s(),
                              .sightings = sightings_new(surveyor->probes, surveyor->tables),
                              .spare_sightings = sightings_new(surveyor->probes, surveyor->tables)};
    if (ledger_history(surveyor->ledger)->examinations.survey)
        errand->earlier = heap_survey_ref(ledger_history(surveyor->ledger)->examinations.survey);
    errand->thread =
        errand->ended_fd < 0 || errand->cancel_fd < 0 ? NULL : g_thread_try_new("survey", run, errand, NULL);
    if (errand->thread) {
        surveyor->errand = errand;
        return;
    }
    note_failure(surveyor,
                 "jleakbpf could not start a thread for it. Raise its limits on processes and open files.");
    schedule_note_survey(&surveyor->schedule, now_s(), 0, 0);
    schedule_give_turn_back();
    free_errand(errand);
}

/* What was read once the JVM had ended may be another process's. */
static void take_in(struct surveyor *surveyor)
{
    struct errand *errand = g_steal_pointer(&surveyor->errand);

    g_thread_join(g_steal_pointer(&errand->thread));
    schedule_note_survey(&surveyor->schedule, errand->began_s, errand->cpu_s, errand->delay_s);
    steward_charge_delay(surveyor->steward, errand->delay_s);
    surveyor->took_s = now_s() - errand->began_s;
    if (process_is_alive(surveyor->process) && errand->survey) {
        sightings_free(surveyor->sightings);
        heap_survey_unref(surveyor->news);
        surveyor->sightings = g_steal_pointer(&errand->sightings);
        surveyor->news = g_steal_pointer(&errand->survey);
        surveyor->surveyed_at_s = errand->marking_since_s;
        surveyor->failed_because = NULL;
    } else if (process_check_still_runs(surveyor->process, NULL) && errand->error) {
        note_failure(surveyor, errand->error->message);
    }
    free_errand(errand);
}

struct surveyor *surveyor_new(const struct process *process, const struct probes *probes,
                              const struct tables *tables, struct steward *steward, struct ledger *ledger,
                              enum survey_pace pace)
{
    struct surveyor *surveyor = g_new(struct surveyor, 1);

    *surveyor = (struct surveyor){process, probes, tables, steward, ledger, .errand = NULL};
    schedule_init(&surveyor->schedule, pace, ledger_history(ledger)->identity.heap_max_bytes);
    return surveyor;
}

void surveyor_free(struct surveyor *surveyor)
{
    if (!surveyor)
        return;
    g_clear_pointer(&surveyor->errand, free_errand);
    schedule_clear(&surveyor->schedule);
    sightings_free(surveyor->sightings);
    heap_survey_unref(surveyor->news);
    g_free(surveyor);
}

int surveyor_fd(const struct surveyor *surveyor)
{
    return surveyor->errand ? surveyor->errand->ended_fd : -1;
}

double surveyor_due_s(const struct surveyor *surveyor)
{
    if (surveyor->errand || surveyor->schedule.pace == SURVEYS_OFF)
        return INFINITY;
    return MAX(surveyor->retry_s, schedule_due_s(&surveyor->schedule));
}

void surveyor_tend(struct surveyor *surveyor, bool may_begin)
{
    eventfd_t ended;

    if (surveyor->errand && eventfd_read(surveyor->errand->ended_fd, &ended) == 0)
        take_in(surveyor);
    if (may_begin && now_s() >= surveyor_due_s(surveyor))
        begin(surveyor);
}

bool surveyor_hasten(struct surveyor *surveyor)
{
    if (surveyor->schedule.pace == SURVEYS_OFF || surveyor->schedule.pace == SURVEYS_RARE)
        return false;
    if (surveyor->sightings && surveyor->took_s < QUICK_S) {
        g_clear_pointer(&surveyor->errand, free_errand);
        begin(surveyor);
    }
    return surveyor->errand;
}

bool surveyor_has_news(const struct surveyor *surveyor)
{
    return surveyor->news;
}

const struct sightings *surveyor_sightings(const struct surveyor *surveyor)
{
    return surveyor->sightings;
}

void surveyor_fill(struct surveyor *surveyor, struct snapshot *snapshot)
{
    snapshot->survey = g_steal_pointer(&surveyor->news);
    snapshot->surveyed_at_s = surveyor->surveyed_at_s;
    snapshot->unsurveyed_because = surveyor->failed_because;
    snapshot->lost[LOSS_SURVEY_FAILED] = surveyor->failures;
}

void surveyor_observe(struct surveyor *surveyor)
{
    const struct history *history = ledger_history(surveyor->ledger);

    schedule_observe(&surveyor->schedule, history->latest.heap.used_bytes,
                     examinations_show_a_rise(&history->examinations));
}
