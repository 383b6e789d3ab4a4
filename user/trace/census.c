#include "trace/census.h"

#include <math.h>

#include "base/hash.h"
#include "ledger/history.h"
#include "trace/budget/crews.h"
#include "trace/epoch.h"
#include "trace/makers.h"
#include "trace/survey/keepings.h"

#define TICKS_PER_S (1e9 / TICK_NS)
#define PACE_ERROR 0.5 /* the standard error of what a shift makes of a rest, as a share of that */

static const enum loss loss_of[KERNEL_LOSS_COUNT] = {
    [KERNEL_LOSS_TABLE_FULL] = LOSS_TABLE_FULL,
    [KERNEL_LOSS_TABLE_LATE] = LOSS_TABLE_LATE,
    [KERNEL_LOSS_NOT_FOLLOWED] = LOSS_NOT_FOLLOWED,
    [KERNEL_LOSS_CAPTURE_FAILED] = LOSS_CAPTURE_FAILED,
    [KERNEL_LOSS_STACK_TABLE_FULL] = LOSS_STACK_TABLE_FULL,
    [KERNEL_LOSS_STACK_BROKEN] = LOSS_STACK_BROKEN,
    [KERNEL_LOSS_RING_FULL] = LOSS_RING_FULL,
    [KERNEL_LOSS_THINNED] = LOSS_THINNED,
    [KERNEL_LOSS_CPU_GUARD] = LOSS_CPU_GUARD,
    [KERNEL_LOSS_PAUSE_GUARD] = LOSS_PAUSE_GUARD,
    [KERNEL_LOSS_PASS_GUARD] = LOSS_PASS_GUARD,
    [KERNEL_LOSS_HANDLES_FULL] = LOSS_HANDLES_FULL,
    [KERNEL_LOSS_CONSTRUCTOR_UNSEEN] = LOSS_CONSTRUCTOR_UNSEEN,
};

/* What a rest of each crew counts as, or LOSS_COUNT. Large samples and releases never rest alone, and code
 * can be named without its probes. */
static enum loss loss_of_rest(enum crew crew)
{
    switch (crew) {
    case CREW_COLLECTIONS:
        return LOSS_FOLLOWING_RESTED;
    case CREW_SAFEPOINTS:
        return LOSS_CLOCK_RESTED;
    case CREW_OBJECTS:
        return LOSS_OBJECTS_RESTED;
    case CREW_SAMPLES:
        return LOSS_SAMPLING_RESTED;
    default:
        if (crew < CREW_FIRST_OF_HANDLES || crew != acquisitions_of(space_of(crew)))
            return LOSS_COUNT;
        return space_of(crew) < FIRST_ARMED_SPACE ? LOSS_HANDLES_RESTED : LOSS_ARMED_RESTED;
    }
}

/* Until they are rounded, the counts of each tally are in OBJECT_PARTS. */
struct counting {
    const struct census *census;
    struct snapshot *snapshot;
    const struct table_view *view;
    struct makers *makers; /* NULL unless detailed */
    uint32_t now_tick;
    uint64_t last_examined_id, last_collected_id;
    struct keepings keepings; /* empty unless they are needed */
};

/* What an entry stands for. */
struct weight {
    uint64_t parts; /* of objects */
    uint64_t bytes, own_bytes;
};

static struct weight weight_of(const struct entry *entry)
{
    return (struct weight){entry_objects(entry), entry_bytes(entry),
                           (uint64_t)entry->size_words * sizeof(uint64_t)};
}

/* An entry that stands for w objects was kept with probability 1/w (Horvitz and Thompson). */
static void add_to_estimate(struct estimate *estimate, struct weight weight)
{
    double objects = (double)weight.parts / OBJECT_PARTS, bytes = (double)weight.bytes;

    estimate->entries++;
    estimate->objects += objects;
    estimate->bytes += bytes;
    estimate->objects_variance += objects * (objects - 1);
    estimate->bytes_variance += bytes * (bytes - (double)weight.own_bytes);
}

static struct tracked_object describe_object(const struct census *census, const struct entry *entry, int site)
{
    return (struct tracked_object){
        .id = entry->id,
        .address = entry->address,
        .thread = names_string(census->names, thread_names_find(census->threads, entry->thread_key).name),
        .born_s = (float)(entry->born_tick / TICKS_PER_S),
        .site = site,
    };
}

static bool is_sample(const struct counting *counting, int site)
{
    return stacks_origin(counting->census->stacks, site)->source == SOURCE_SAMPLED;
}

static void count_live(const struct counting *counting, const struct entry *entry, struct weight weight,
                       int site, const struct sighting *sighting)
{
    struct tally *tally = tally_of(counting->snapshot->tallies, site);

    tally->live += weight.parts;
    tally->live_bytes += weight.bytes;
    if (!sighting && entry->id > counting->last_collected_id && is_sample(counting, site)) {
        tally->young += weight.parts;
        tally->young_bytes += weight.bytes;
        return;
    }
    add_to_estimate(&tally->alive, weight);
    if (sighting)
        add_to_estimate(&tally->surveyed, weight);
    if (entry->id <= counting->last_examined_id && !(entry->flags & ENTRY_LEFT_IN_PLACE))
        add_to_estimate(&tally->survivors, weight);
}

static void count_survivor(const struct counting *counting, const struct entry *entry, struct weight weight,
                           int site, bool queued, const struct sighting *sighting)
{
    struct tally *tally = tally_of(counting->snapshot->tallies, site);
    double age_s = MAX((int32_t)(counting->now_tick - entry->born_tick), 0) / TICKS_PER_S;

    tally->oldest_age_s = MAX(tally->oldest_age_s, age_s);
    if (queued) {
        tally->queued += weight.parts;
        tally->queued_bytes += weight.bytes;
        tally->oldest_queued_age_s = MAX(tally->oldest_queued_age_s, age_s);
    } else {
        count_live(counting, entry, weight, site, sighting);
    }
    if (counting->makers)
        makers_add(counting->makers, site, entry->thread_key, (double)weight.parts / OBJECT_PARTS,
                   (double)weight.bytes);
    if (counting->snapshot->objects) {
        struct tracked_object object = describe_object(counting->census, entry, site);

        object.queued = queued;
        g_array_append_val(counting->snapshot->objects, object);
    }
}

static void count_keeping(struct counting *counting, const struct entry *entry, int site,
                          const struct sighting *sighting)
{
    struct estimate one = {0};

    add_to_estimate(&one, weight_of(entry));
    if (counting->keepings.all && sighting && sighting->grip != GRIP_WEAK)
        keepings_add(&counting->keepings, site, sighting, one, entry->born_tick / TICKS_PER_S);
}

/* A survey can miss an object that the program is moving about, so it changes no exact count. */
static void count_entry(void *context, const struct entry *entry)
{
    struct counting *counting = context;
    const struct census *census = counting->census;
    struct snapshot *snapshot = counting->snapshot;
    int site = stacks_site(census->stacks, entry->stack_id);
    enum standing standing = table_view_standing(counting->view, entry);
    enum object_state state =
        entry->flags & ENTRY_FINALIZABLE ? listing_state(census->listing, entry->id) : OBJECT_LIVE;
    const struct sighting *sighting = sightings_find(census->sightings, entry->id);
    bool is_unreached = sighting && sighting->grip == GRIP_WEAK;

    if (site == NO_SITE)
        return;
    if (entry->id <= counting->last_examined_id || (sighting && !is_unreached))
        stacks_note_survivor(census->stacks, entry->stack_id);
    if (census->distrusts_table || standing == ENTRY_ABANDONED) {
        tally_of(snapshot->tallies, site)->unknown += entry_objects(entry);
        snapshot->lost[LOSS_NOT_FOLLOWED]++;
    } else if (entry->id == census->finalizing_id) {
        snapshot->queue.thread.object_site = site;
        count_survivor(counting, entry, weight_of(entry), site, true, NULL);
    } else if (standing == ENTRY_DEAD || state == OBJECT_FINALIZED ||
               (is_unreached && is_sample(counting, site))) {
        tally_of(snapshot->tallies, site)->freed += entry_objects(entry);
        tally_of(snapshot->tallies, site)->departed_bytes += entry_bytes(entry);
    } else {
        count_survivor(counting, entry, weight_of(entry), site, state != OBJECT_LIVE, sighting);
        count_keeping(counting, entry, site, sighting);
        if (state == OBJECT_QUEUED_OPEN)
            tally_of(snapshot->tallies, site)->queued_open += entry_objects(entry);
    }
}

/* What one more part adds to the variance of a sum whose parts all err alike. */
static double add_guess(double *sum, double part)
{
    double before = *sum;

    *sum += part;
    return pow(PACE_ERROR, 2) * (pow(*sum, 2) - pow(before, 2));
}

/* The handles of one shift all owe their weight to one guess at the pace of the rest before it. `guesses` has
 * a struct estimate for each site and second of birth. */
static void add_error_of_shift(GHashTable *guesses, struct tally *tally, int site,
                               const struct handle *handle)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)site << 32 | (uint32_t)(handle->born_tick / TICKS_PER_S));
    struct estimate *guess = g_hash_table_lookup(guesses, key);
    double unseen = (double)handle->parts / OBJECT_PARTS - 1;

    if (!guess)
        g_hash_table_insert(guesses, key, guess = g_new0(struct estimate, 1));
    tally->alive.objects_variance += add_guess(&guess->objects, unseen);
    tally->alive.bytes_variance += add_guess(&guess->bytes, unseen * (double)handle->bytes);
}

static void count_handles(const struct counting *counting)
{
    g_autoptr(GHashTable) guesses = g_hash_table_new_full(hash_number, NULL, NULL, g_free);
    const struct census *census = counting->census;
    const struct handles *handles = census->handles;

    for (guint i = 0; i < handles->values->len; i++) {
        const struct handle *handle = &g_array_index(handles->values, struct handle, i);
        const struct handle_key *key = &g_array_index(handles->keys, struct handle_key, i);
        int site = stacks_site(census->stacks, handle->stack_id);
        struct entry entry = {.address = key->handle,
                              .id = handle->id,
                              .thread_key = sweeps_thread_key(census->sweeps, census->threads, key, handle),
                              .born_tick = handle->born_tick};
        struct weight weight = {handle->parts, handle_bytes(handle), handle->bytes};
        struct tally *tally;

        if (site == NO_SITE)
            continue;
        tally = tally_of(counting->snapshot->tallies, site);
        if (key->space == SPACE_CLASS && handle->id > sweeps_last_examined_class(census->sweeps) &&
            handle->id <= counting->last_examined_id) {
            tally->unknown += handle->parts;
            add_to_estimate(&tally->unlisted, weight);
            continue;
        }
        count_survivor(counting, &entry, weight, site, false, NULL);
        if (handle->parts > OBJECT_PARTS)
            add_error_of_shift(guesses, tally, site, handle);
    }
}

static void round_counts(GArray *tallies)
{
    for (int site = 0; site < (int)tallies->len; site++) {
        struct tally *tally = tally_of(tallies, site);
        uint64_t *counts[] = {&tally->live,    &tally->queued,      &tally->freed, &tally->unknown,
                              &tally->cleaned, &tally->queued_open, &tally->young};

        for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
            *counts[i] = (*counts[i] + OBJECT_PARTS / 2) / OBJECT_PARTS;
    }
}

/* What was allocated in a rest is covered and missed as in the shifts. */
static void copy_sampling(const volatile struct state *state, struct sampling *sampling)
{
    struct sample_counts counts = state->samples;
    double stretch =
        1 + (double)counts.unsampled_bytes / (double)(counts.covered_bytes + counts.missed_bytes + 1);

    sampling->offered = counts.offered;
    sampling->kept = counts.kept;
    sampling->covered_bytes = (uint64_t)((double)counts.covered_bytes * stretch);
    sampling->missed_bytes = (uint64_t)((double)counts.missed_bytes * stretch);
}

static uint64_t in_whole_shifts(uint64_t late_released)
{
    return late_released * GRACE_FRACTION / (GRACE_FRACTION - 1);
}

static void copy_counters(const struct probes *probes, struct snapshot *snapshot)
{
    const volatile struct state *state = probes->state;

    for (int i = 0; i < KERNEL_LOSS_COUNT; i++)
        snapshot->lost[loss_of[i]] = state->lost[i];
    for (enum crew crew = 0; crew < CREWS; crew++) {
        const volatile struct meter *meter = &state->budget.meters[crew];

        if (loss_of_rest(crew) != LOSS_COUNT)
            snapshot->lost[loss_of_rest(crew)] +=
                MAX(meter->rests, crew >= CREW_OBJECTS && crew_has_rested(state, crew));
    }
    snapshot->lost[LOSS_SAMPLING_REFUSED] = state->budget.refusals;
    snapshot->collections = state->collections;
    snapshot->old_collections = state->old_collections;
    copy_sampling(state, &snapshot->sampling);
    for (enum handle_space i = 0; i < HANDLE_SPACES; i++) {
        snapshot->native.older_released[resource_of(i)] = state->older_released[i];
        snapshot->native.shifts[resource_of(i)] = (struct shift_reading){
            crew_has_rested(state, acquisitions_of(i)) || crew_has_rested(state, releases_of(i)),
            .unseen_released[PARTY_ANYONE] = in_whole_shifts(state->late_released[i])};
    }
    snapshot->native.shifts[RESOURCE_MALLOC].unseen_released[PARTY_LIBRARIES] =
        in_whole_shifts(state->late_freed_by_libraries);
    snapshot->heap.used_bytes = state->used_bytes;
    snapshot->heap.floor_bytes = state->examination.floor_bytes;
    snapshot->heap.floor_holds_garbage = state->examination.holds_garbage;
    if (state->ran_out_ns > state->start_ns)
        snapshot->heap.ran_out_at_s = (double)(state->ran_out_ns - state->start_ns) / 1e9;
    if (snapshot->old_collections)
        snapshot->heap.examined_at_s = (double)(int64_t)(state->examination.began_ns - state->start_ns) / 1e9;
}

/* Nothing tells whose objects a rest has missed, so it makes an estimate of every site of its source. */
static void mark_estimates(const struct census *census, struct snapshot *snapshot)
{
    for (int site = 0; site < (int)snapshot->tallies->len; site++) {
        const struct origin *origin = stacks_origin(census->stacks, site);
        struct tally *tally = tally_of(snapshot->tallies, site);

        tally_widen(tally, tally->unlucky_variance);
        tally->estimated |= origin->source == SOURCE_NATIVE
                                ? snapshot->native.shifts[origin->resource].has_rested
                                : origin->source == SOURCE_SAMPLED || snapshot->lost[LOSS_OBJECTS_RESTED];
    }
}

static bool count_view(struct counting *counting)
{
    const struct census *census = counting->census;
    const struct table_view *view = counting->view;
    struct snapshot *snapshot = counting->snapshot;

    snapshot->tallies = stacks_tally_departures(census->stacks, census->distrusts_table);
    snapshot->objects =
        census->detail == DETAIL_OBJECTS ? g_array_new(FALSE, FALSE, sizeof(struct tracked_object)) : NULL;
    table_view_each(view, ENTRY_ANY, count_entry, counting);
    if (!table_view_holds(view)) {
        g_clear_pointer(&snapshot->tallies, g_array_unref);
        g_clear_pointer(&snapshot->objects, g_array_unref);
        return false;
    }
    count_handles(counting);
    left_open_count(census->left_open, snapshot);
    round_counts(snapshot->tallies);
    mark_estimates(census, snapshot);
    if (counting->makers)
        snapshot->makers = makers_list(counting->makers, census->threads, census->names);
    return true;
}

bool census_take(const struct census *census, struct snapshot *snapshot)
{
    const volatile struct state *state = census->probes->state;
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct counting counting = {census, snapshot, &view,
                                .now_tick = (uint64_t)(snapshot->time_s * TICKS_PER_S)};
    uint32_t passes;
    bool counted;

    passes = __atomic_load_n(&state->passes, __ATOMIC_SEQ_CST);

    if (passes & PASSES_IN_PROGRESS || (census->needs_addresses && epoch_objects_are_moving(state)))
        return false;
    table_view_take(census->tables, &view);
    stacks_copy_departures(census->stacks);
    copy_counters(census->probes, snapshot);
    counting.last_examined_id = state->examination.last_id;
    counting.last_collected_id = MAX(state->last_collected_id, counting.last_examined_id);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (state->passes != passes)
        return false;
    /* After the departures, so that a handle that is closed in between is not counted twice. */
    handles_refresh(census->handles);
    left_open_refresh(census->left_open, census->handles);
    counting.makers = census->detail == DETAIL_COUNTS ? NULL : makers_new();
    if (census->needs_keepings)
        counting.keepings = keepings_new();
    counted = count_view(&counting);
    if (counted)
        snapshot->keepings = g_steal_pointer(&counting.keepings.all);
    keepings_clear(&counting.keepings);
    makers_free(counting.makers);
    return counted;
}

struct object_list {
    const struct census *census;
    GArray *objects;
};

static void list_entry(void *context, const struct entry *entry)
{
    struct object_list *list = context;
    struct tracked_object object =
        describe_object(list->census, entry, stacks_site(list->census->stacks, entry->stack_id));

    if (object.site != NO_SITE)
        g_array_append_val(list->objects, object);
}

GArray *census_list_objects(const struct census *census, uint32_t passes)
{
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    g_autoptr(GArray) objects = g_array_new(FALSE, FALSE, sizeof(struct tracked_object));

    table_view_take(census->tables, &view);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (passes & PASSES_IN_PROGRESS || census->probes->state->passes != passes)
        return NULL;
    table_view_each(&view, ENTRY_FOLLOWED, list_entry, &(struct object_list){census, objects});
    return table_view_holds(&view) ? g_steal_pointer(&objects) : NULL;
}
