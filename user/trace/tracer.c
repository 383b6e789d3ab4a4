/* When each part of a tracer gets its turn. */
#include <math.h>
#include <poll.h>

#include "base/clock.h"
#include "judge/gauges.h"
#include "judge/shifts.h"
#include "ledger/history.h"
#include "runtime/residence.h"
#include "trace/budget/crews.h"
#include "trace/census.h"
#include "trace/epoch.h"
#include "trace/parts.h"

#define LOOK_INTERVAL_S 0.25
#define SNAPSHOT_INTERVAL_S 1.0
#define BRISK_SNAPSHOT_INTERVAL_S 0.25   /* for a program that may end within seconds */
#define SHORTEST_SNAPSHOT_INTERVAL_S 0.1 /* between those that follow old collections */
#define LONGEST_SNAPSHOT_INTERVAL_S 3.0  /* unless the tables are large */
#define SNAPSHOTS_PER_TRACE 8.0
#define WAKE_INTERVAL_S 1.0    /* nothing wakes us for an exec or a stop */
#define BIRTHS_INTERVAL_S 0.25 /* nor do their records */
#define FRUGAL_SLOWDOWN 5.0
#define FRUGAL_SNAPSHOTS_PER_TRACE 3.0
#define LONGEST_FRUGAL_INTERVAL_S 10.0
#define RETRY_INTERVAL_S 0.002
#define SECOND_LOOK_INTERVAL_S 0.05
#define SECOND_LOOK_LIMIT_S 2.0
#define LONGEST_JOIN_REST_S 10.0
#define GAUGES_CORE_SHARE 0.02
#define FRUGAL_GAUGES_CORE_SHARE 0.001
#define FRUGAL_STEEP_RISE 0.1
#define STEP_PATIENCE_S 0.25
#define REPORT_PATIENCE_S 8.0
#define LAST_SURVEY_PATIENCE_S 2.0

enum {
    /* After reading a long list we rest this many times as long, which bounds our share of a core. */
    JOIN_REST_FACTOR = 4,
    /* The same for any reading of many objects, while nothing is queued. */
    QUIET_REST_FACTOR = 100,
};

static struct census census_of(const struct tracer *tracer, enum detail detail)
{
    return (struct census){
        .probes = tracer->probes,
        .tables = tracer->tables,
        .stacks = tracer->stacks,
        .handles = tracer->handles,
        .left_open = tracer->left_open,
        .listing = queue_join_result(tracer->join)->listing,
        .finalizing_id = finalizer_watch_object_id(tracer->watch),
        .threads = tracer->threads,
        .sweeps = tracer->sweeps,
        .names = ledger_names(tracer->ledger),
        .sightings = surveyor_sightings(tracer->surveyor),
        .needs_keepings = surveyor_has_news(tracer->surveyor),
        .detail = detail,
        .distrusts_table = tracer->audit.failed,
    };
}

/* Unless a probe had fired before an exec, they go on in the new program. So the tables and the rings are
 * worthless after one. */
static bool has_called_exec(struct tracer *tracer)
{
    tracer->has_called_exec = tracer->has_called_exec || tracer->probes->state->saw_exec ||
                              process_has_called_exec(tracer->runtime->process);
    return tracer->has_called_exec;
}

static bool jvm_runs(const struct tracer *tracer)
{
    return process_is_alive(tracer->runtime->process);
}

static bool jvm_is_stopped(const struct tracer *tracer)
{
    return jvm_clock_glance(tracer->clock).stoppage.goes_on;
}

static bool can_read_heap(const struct tracer *tracer)
{
    return !tracer->runtime->moves_objects_unseen && jvm_runs(tracer);
}

static void tend(struct tracer *tracer)
{
    struct census census = census_of(tracer, DETAIL_OBJECTS);

    tracer->ring_has_more = false;
    if (has_called_exec(tracer))
        return;
    ledger_note_stoppage(tracer->ledger, jvm_clock_glance(tracer->clock).stoppage);
    queue_join_note_collections(tracer->join);
    stacks_learn(tracer->stacks);
    tracer->ring_has_more = !records_drain(tracer->records);
    dump_watch_tend(&tracer->dumps, &census, queue_join_result(tracer->join),
                    can_read_heap(tracer) && tracer->probes->state->capturing, tracer->ledger);
    tables_grow(tracer->tables);
}

/* The queue's trend takes frequent readings, and nothing else does. */
static bool queue_is_quiet(const struct tracer *tracer)
{
    return !queue_join_result(tracer->join)->length && finalizer_watch_undecided_for_s(tracer->watch) < 0;
}

static double frugal_interval_s(const struct tracer *tracer)
{
    return CLAMP((now_s() - tracer->start_s) / FRUGAL_SNAPSHOTS_PER_TRACE,
                 SNAPSHOT_INTERVAL_S * FRUGAL_SLOWDOWN, LONGEST_FRUGAL_INTERVAL_S);
}

/* With cold caches, even a small snapshot costs a fifth of what the probes may in a second. */
static double snapshot_interval_s(const struct tracer *tracer)
{
    double first_s =
        ledger_history(tracer->ledger)->identity.is_started ? BRISK_SNAPSHOT_INTERVAL_S : SNAPSHOT_INTERVAL_S;
    double shortest_s =
        CLAMP((now_s() - tracer->start_s) / SNAPSHOTS_PER_TRACE, first_s, LONGEST_SNAPSHOT_INTERVAL_S);

    if (!queue_is_quiet(tracer))
        return SNAPSHOT_INTERVAL_S;
    if (tracer->is_frugal)
        return frugal_interval_s(tracer);
    return CLAMP(tracer->census_took_s * QUIET_REST_FACTOR, shortest_s,
                 SNAPSHOT_INTERVAL_S * FRUGAL_SLOWDOWN);
}

static void wait_and_tend(struct tracer *tracer, double seconds, int wake_fd)
{
    struct pollfd sources[] = {
        {.fd = records_fd(tracer->records), .events = POLLIN},
        {.fd = jvm_runs(tracer) ? process_exit_fd(tracer->runtime->process) : -1, .events = POLLIN},
        {.fd = wake_fd, .events = POLLIN},
        {.fd = surveyor_fd(tracer->surveyor), .events = POLLIN},
    };

    if (!tracer->ring_has_more && seconds > 0)
        poll(sources, G_N_ELEMENTS(sources), (int)(seconds * 1000) + 1);
    surveyor_tend(tracer->surveyor, false);
    tend(tracer);
}

/* Waits a moment, and says whether to try again. A stopped JVM will not get out of the way. */
static bool may_retry(struct tracer *tracer, double deadline_s)
{
    wait_and_tend(tracer, RETRY_INTERVAL_S, -1);
    return now_s() < deadline_s && !tracer->has_called_exec && !jvm_is_stopped(tracer);
}

/* Only the patient looks, before a report, are thorough. */
static void look_at_finalizer(struct tracer *tracer, double patience_s)
{
    double deadline_s = now_s() + patience_s;

    while (can_read_heap(tracer) && !finalizer_watch_look(tracer->watch, patience_s >= SNAPSHOT_INTERVAL_S) &&
           may_retry(tracer, deadline_s))
        continue;
    if (now_s() >= tracer->noted_look_s + LOOK_INTERVAL_S / 2 && can_read_heap(tracer)) {
        tracer->noted_look_s = now_s();
        finalizer_watch_note_look(tracer->watch, tracer->stacks, tracer->ledger);
    }
    tracer->next_look_s =
        now_s() + (queue_is_quiet(tracer) ? snapshot_interval_s(tracer) + LOOK_INTERVAL_S : LOOK_INTERVAL_S);
}

/* Where collections leave no time for a reading, the JVM's own count still gives the length. */
static void count_queue(struct tracer *tracer)
{
    uint64_t length =
        tracer->runtime->lists_at_once ? tracer->runtime->kind->queue_length(tracer->runtime) : 0;

    if (length && jvm_runs(tracer)) {
        tracer->counted_queue.length = length;
        tracer->counted_queue.at_s = jvm_clock_glance(tracer->clock).running_s;
    }
}

/* A reading that is not done in time goes on at the next call. */
static bool read_queue(struct tracer *tracer, double patience_s)
{
    double deadline_s = now_s() + patience_s;

    while (can_read_heap(tracer) && now_s() < deadline_s) {
        enum join_progress progress = queue_join_advance(tracer->join);

        if (progress == JOIN_DONE) {
            const struct queue_census *queue = queue_join_result(tracer->join);

            tracer->joined_s = now_s();
            tracer->counted_queue.at_s = 0;
            if (tracer->probes->settings->following.is_on)
                audit_deaths(&tracer->audit, tracer->probes, queue->unmatched);
            return true;
        }
        if (progress == JOIN_GOES_ON)
            tend(tracer);
        else if (!may_retry(tracer, deadline_s))
            break;
    }
    count_queue(tracer);
    return false;
}

static struct queue_reading describe_queue(const struct tracer *tracer, int object_site)
{
    const struct queue_census *queue = queue_join_result(tracer->join);
    struct queue_reading reading = {
        .read_at_s = queue->began_s,
        .length = queue->length,
        .registered = queue->registered,
        .untracked = g_array_new(FALSE, FALSE, sizeof(struct class_count)),
        .thread = finalizer_watch_thread(tracer->watch),
    };
    GHashTableIter iterator;
    gpointer name, count;

    reading.thread.object_site = object_site;
    if (tracer->counted_queue.at_s) {
        reading.read_at_s = tracer->counted_queue.at_s;
        reading.length = tracer->counted_queue.length;
        reading.registered = MAX(reading.registered, reading.length);
    }
    /* The JVM ended before a look could catch up with the reading. */
    if (reading.length && reading.thread.activity == FINALIZER_IDLE && !jvm_runs(tracer))
        reading.thread.activity = FINALIZER_UNSEEN;
    g_hash_table_iter_init(&iterator, queue->untracked);
    while (g_hash_table_iter_next(&iterator, &name, &count))
        g_array_append_vals(reading.untracked, &(struct class_count){name, GPOINTER_TO_SIZE(count)}, 1);
    return reading;
}

static struct gauge_reading read_gauges(struct tracer *tracer, enum detail detail)
{
    struct gauging gauging = {
        .core_share = tracer->is_frugal ? FRUGAL_GAUGES_CORE_SHARE : GAUGES_CORE_SHARE,
        .steep_rise = tracer->is_frugal ? FRUGAL_STEEP_RISE : 0,
        .wants_parts = detail != DETAIL_COUNTS || !tracer->is_frugal,
        .has_used_unsafe = tracer->probes->state->has_acquired_memory,
    };
    struct gauge_reading reading;

    if (!tracer->probes->state->capturing)
        gauging.core_share = 1;
    if (crew_has_been_armed(tracer->probes->state, acquisitions_of(SPACE_CLASS)))
        gauging.examined_id = tracer->probes->state->examination.last_id;
    reading = gauges_read(tracer->gauges, gauging);
    sweeps_run(tracer->sweeps, tracer->handles, tracer->stacks);
    return reading;
}

/* Whether the probes do not see the release of everything that they could have seen acquired. */
static bool needs_data_bytes(const struct tracer *tracer, const struct native_reading *native,
                             enum handle_space space)
{
    enum resource resource = resource_of(space);

    return resource_row(resource)->has_sizes &&
           (native->shifts[resource].has_rested ||
            (space >= FIRST_ARMED_SPACE && crew_has_been_armed(tracer->probes->state, releases_of(space))));
}

/* What estimates of memory are checked against: from the attach, and again once there are any. */
static void read_data_bytes(struct tracer *tracer, struct snapshot *snapshot)
{
    bool is_needed = !tracer->last_snapshot_s;
    uint64_t bytes;

    for (enum handle_space space = 0; space < HANDLE_SPACES; space++)
        is_needed |= needs_data_bytes(tracer, &snapshot->native, space);
    bytes = is_needed ? residence_data_bytes(tracer->runtime) : 0;
    if (bytes && jvm_runs(tracer))
        tracer->data_bytes = bytes;
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        if (space < FIRST_ARMED_SPACE || crew_has_been_armed(tracer->probes->state, acquisitions_of(space)))
            audit_note_first_total(&tracer->audit, snapshot, resource_of(space), tracer->data_bytes);
        if (needs_data_bytes(tracer, &snapshot->native, space))
            snapshot->native.shifts[resource_of(space)].data_bytes = tracer->data_bytes;
    }
}

static void urge_growing_resources(const struct tracer *tracer)
{
    const struct history *history = ledger_history(tracer->ledger);

    surveyor_observe(tracer->surveyor);
    steward_urge(tracer->steward, CREW_SAMPLES, examinations_show_a_rise(&history->examinations));
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++) {
        enum resource resource = resource_of(space);
        bool grows = space >= FIRST_ARMED_SPACE ? gauge_grows(&history->totals, &history->latest.gauges,
                                                              resource_row(resource)->account)
                                                : shifts_total_grows(&history->totals.shifts[resource]);

        /* A test may start all its threads between two readings. */
        grows |= space == SPACE_THREAD && history->identity.is_started;
        steward_urge(tracer->steward, releases_of(space), grows);
        steward_urge(tracer->steward, acquisitions_of(space), grows);
    }
}

/* The probes also count what threads allocated that have ended. */
static void count_allocation(struct tracer *tracer, struct snapshot *snapshot)
{
    if (snapshot->sampling.state == SAMPLING_ON && snapshot->sampling.offered) {
        tracer->allocated_bytes = snapshot->sampling.covered_bytes + snapshot->sampling.missed_bytes;
    } else if (snapshot->survey) {
        uint64_t bytes = tracer->runtime->kind->allocated_bytes(tracer->runtime),
                 before = tracer->threads_allocated_bytes ?: bytes;

        tracer->allocated_bytes += bytes - MIN(before, bytes);
        tracer->threads_allocated_bytes = bytes;
    }
    snapshot->allocated_bytes = tracer->allocated_bytes;
}

/* The probes stamp by the wall clock. */
static void discount_stops(struct jvm_clock *clock, struct snapshot *snapshot)
{
    double wall_s = snapshot->time_s;

    if (!jvm_clock_read(clock).stoppage.total_s)
        return;
    snapshot->time_s = jvm_clock_running_at(clock, wall_s);
    snapshot->heap.examined_at_s = jvm_clock_running_at(clock, snapshot->heap.examined_at_s);
    snapshot->heap.ran_out_at_s = jvm_clock_running_at(clock, snapshot->heap.ran_out_at_s);
    snapshot->surveyed_at_s = jvm_clock_running_at(clock, snapshot->surveyed_at_s);
    for (guint i = 0; snapshot->keepings && i < snapshot->keepings->len; i++) {
        struct keeping *keeping = &g_array_index(snapshot->keepings, struct keeping, i);

        keeping->first_born_s = jvm_clock_running_at(clock, keeping->first_born_s);
        keeping->last_born_s = jvm_clock_running_at(clock, keeping->last_born_s);
    }
    for (guint i = 0; i < snapshot->tallies->len; i++) {
        struct tally *tally = &g_array_index(snapshot->tallies, struct tally, i);

        tally->oldest_age_s = snapshot->time_s - jvm_clock_running_at(clock, wall_s - tally->oldest_age_s);
        tally->oldest_queued_age_s =
            snapshot->time_s - jvm_clock_running_at(clock, wall_s - tally->oldest_queued_age_s);
    }
}

static bool record_snapshot(struct tracer *tracer, enum detail detail, double patience_s)
{
    double deadline_s = now_s() + patience_s;
    struct gauge_reading gauges = read_gauges(tracer, detail);
    g_autoptr(GArray) parts = g_steal_pointer(&gauges.parts);
    struct snapshot snapshot;

    for (;;) {
        struct census census = census_of(tracer, detail);

        snapshot = (struct snapshot){.time_s = now_s() - tracer->start_s,
                                     .sampling = tracer->sampling,
                                     .queue.thread.object_site = NO_SITE};
        census.needs_addresses = detail == DETAIL_OBJECTS && jvm_runs(tracer) && !jvm_is_stopped(tracer) &&
                                 now_s() < deadline_s - patience_s / 2;
        if (census_take(&census, &snapshot))
            break;
        if (!may_retry(tracer, deadline_s) && (!census.needs_addresses || tracer->has_called_exec))
            return false;
    }
    tracer->census_took_s = now_s() - tracer->start_s - snapshot.time_s;
    snapshot.gauges = gauges;
    snapshot.gauges.parts = g_steal_pointer(&parts);
    surveyor_fill(tracer->surveyor, &snapshot);
    snapshot.surveyed_at_s -= tracer->start_s;
    count_allocation(tracer, &snapshot);
    discount_stops(tracer->clock, &snapshot);
    snapshot.queue = describe_queue(tracer, snapshot.queue.thread.object_site);
    if (detail != DETAIL_COUNTS && tracer->probes->settings->traces_constructors)
        snapshot.constructors = constructions_list(tracer->constructions);
    snapshot.lost[LOSS_FRAME_UNKNOWN] = namer_unknown_frames(tracer->namer);
    snapshot.lost[LOSS_DUMP_MISSED] = tracer->dumps.missed;
    snapshot.lost[LOSS_QUEUE_UNREAD] = tracer->unread_queues;
    snapshot.queue.predates_collection = queue_join_result(tracer->join)->collections != snapshot.collections;
    read_data_bytes(tracer, &snapshot);
    audit_margins(&tracer->audit, tracer->stacks, &snapshot);
    snapshot.jvm_ended = !jvm_runs(tracer);
    if (has_called_exec(tracer)) {
        snapshot_clear(&snapshot);
        return false;
    }
    tracer->old_collections_seen = snapshot.old_collections;
    tracer->last_snapshot_s = now_s();
    tracer->next_snapshot_s = tracer->last_snapshot_s + snapshot_interval_s(tracer);
    tracer->next_look_s = MIN(tracer->next_look_s, tracer->next_snapshot_s);
    if (tracer->audit.failed)
        ledger_stop_following(tracer->ledger, "our table of objects failed its check against the heap");
    ledger_note_stoppage(tracer->ledger, jvm_clock_glance(tracer->clock).stoppage);
    ledger_record(tracer->ledger, snapshot);
    urge_growing_resources(tracer);
    return true;
}

static void audit(struct tracer *tracer)
{
    audit_addresses(&tracer->audit, tracer->runtime, tracer->probes, tracer->tables, tracer->stacks);
}

static double snapshot_due_s(const struct tracer *tracer)
{
    if (surveyor_has_news(tracer->surveyor))
        return 0;
    if (tracer->probes->state->old_collections == tracer->old_collections_seen)
        return tracer->next_snapshot_s;
    return tracer->last_snapshot_s + SHORTEST_SNAPSHOT_INTERVAL_S * (tracer->is_frugal ? FRUGAL_SLOWDOWN : 1);
}

/* Only a collection queues objects, and only an old one tells of a leak. */
static bool join_is_due(const struct tracer *tracer)
{
    const struct queue_census *queue = queue_join_result(tracer->join);
    bool is_current = queue_is_quiet(tracer) && tracer->probes->settings->following.is_on &&
                      queue->collections == tracer->probes->state->collections &&
                      queue->old_collections == tracer->probes->state->old_collections;

    return now_s() >=
           tracer->joined_s +
               MIN(queue->took_s * (is_current ? QUIET_REST_FACTOR : JOIN_REST_FACTOR), LONGEST_JOIN_REST_S);
}

/* The object in finalize() is on no list, so it would pass for freed after an older look. A thread that has
 * not taken one yet is about to. */
static void look_after_reading(struct tracer *tracer)
{
    look_at_finalizer(tracer, RETRY_INTERVAL_S);
    if (queue_join_result(tracer->join)->length && finalizer_watch_undecided_for_s(tracer->watch) < 0)
        tracer->next_look_s = MIN(tracer->next_look_s, now_s() + SECOND_LOOK_INTERVAL_S);
}

void tracer_hasten(struct tracer *tracer)
{
    tracer->next_snapshot_s = now_s();
}

enum tracer_progress tracer_step(struct tracer *tracer, int wake_fd, double patience_s, enum detail detail)
{
    bool is_first = !tracer->last_snapshot_s, is_due;
    double idle_s = MIN(tracer->next_look_s, snapshot_due_s(tracer)) - now_s();

    if (tracer->probes->settings->report_births)
        idle_s = MIN(idle_s, BIRTHS_INTERVAL_S);
    if (dump_watch_awaits_queue(&tracer->dumps))
        idle_s = MIN(idle_s, SECOND_LOOK_INTERVAL_S);
    if (!jvm_is_stopped(tracer))
        idle_s = MIN(idle_s, surveyor_due_s(tracer->surveyor) - now_s());
    wait_and_tend(
        tracer, MIN(idle_s, MIN(patience_s, tracer->is_frugal ? frugal_interval_s(tracer) : WAKE_INTERVAL_S)),
        wake_fd);
    if (!jvm_runs(tracer))
        return TRACER_JVM_ENDED;
    surveyor_tend(tracer->surveyor, !jvm_is_stopped(tracer));
    if (dump_watch_awaits_queue(&tracer->dumps) && read_queue(tracer, STEP_PATIENCE_S)) {
        tend(tracer);
        look_after_reading(tracer);
    }
    is_due = now_s() >= snapshot_due_s(tracer);
    if (is_due && join_is_due(tracer) && read_queue(tracer, is_first ? SNAPSHOT_INTERVAL_S : STEP_PATIENCE_S))
        look_after_reading(tracer);
    else if (now_s() >= tracer->next_look_s)
        look_at_finalizer(tracer, RETRY_INTERVAL_S);
    if (!is_due)
        return TRACER_WAITED;
    audit(tracer);
    if (!record_snapshot(tracer, detail, is_first ? REPORT_PATIENCE_S : STEP_PATIENCE_S))
        return TRACER_WAITED;
    stacks_recycle(tracer->stacks);
    return TRACER_RECORDED;
}

static void read_afresh(struct tracer *tracer)
{
    queue_join_restart(tracer->join);
    if (!read_queue(tracer, REPORT_PATIENCE_S) && can_read_heap(tracer))
        tracer->unread_queues++;
    look_at_finalizer(tracer, SNAPSHOT_INTERVAL_S);
    audit(tracer);
}

static void record_for_report(struct tracer *tracer, enum detail detail)
{
    if (!record_snapshot(tracer, detail, REPORT_PATIENCE_S) && tracer->has_called_exec)
        ledger_note_exec(tracer->ledger);
}

void tracer_snapshot(struct tracer *tracer, enum detail detail)
{
    read_afresh(tracer);
    record_for_report(tracer, detail);
}

/* A finalize() that has just begun may be the one that never ends. */
static void look_twice(struct tracer *tracer)
{
    double deadline_s, seen_s = 0;

    look_at_finalizer(tracer, SNAPSHOT_INTERVAL_S);
    deadline_s = now_s() + SECOND_LOOK_LIMIT_S;
    while (jvm_runs(tracer) && finalizer_watch_undecided_for_s(tracer->watch) >= seen_s &&
           now_s() < deadline_s) {
        seen_s = finalizer_watch_undecided_for_s(tracer->watch) + RETRY_INTERVAL_S;
        for (double until_s = now_s() + SECOND_LOOK_INTERVAL_S; now_s() < until_s;)
            wait_and_tend(tracer, until_s - now_s(), -1);
        look_at_finalizer(tracer, deadline_s - now_s());
    }
}

static void survey_last(struct tracer *tracer)
{
    double deadline_s = now_s() + LAST_SURVEY_PATIENCE_S;

    if (tracer->is_frugal || !jvm_runs(tracer) || jvm_is_stopped(tracer) ||
        !surveyor_hasten(tracer->surveyor))
        return;
    while (surveyor_fd(tracer->surveyor) >= 0 && now_s() < deadline_s)
        wait_and_tend(tracer, deadline_s - now_s(), -1);
}

void tracer_finish(struct tracer *tracer, enum detail detail)
{
    look_twice(tracer);
    survey_last(tracer);
    read_afresh(tracer);
    tracer->probes->state->capturing = false;
    do
        wait_and_tend(tracer, RETRY_INTERVAL_S, -1);
    while (tracer->ring_has_more);
    record_for_report(tracer, detail);
}
