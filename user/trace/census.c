#include "trace/census.h"

#define TICKS_PER_S (1e9 / TICK_NS)

static const enum loss loss_of[KERNEL_LOSS_COUNT] = {
    [KERNEL_LOSS_TABLE_FULL] = LOSS_TABLE_FULL,
    [KERNEL_LOSS_TABLE_LATE] = LOSS_TABLE_LATE,
    [KERNEL_LOSS_NOT_FOLLOWED] = LOSS_NOT_FOLLOWED,
    [KERNEL_LOSS_CAPTURE_FAILED] = LOSS_CAPTURE_FAILED,
    [KERNEL_LOSS_STACK_TABLE_FULL] = LOSS_STACK_TABLE_FULL,
    [KERNEL_LOSS_STACK_BROKEN] = LOSS_STACK_BROKEN,
    [KERNEL_LOSS_RING_FULL] = LOSS_RING_FULL,
};

struct counting {
    const struct census *census;
    struct snapshot *snapshot;
    uint32_t now_tick;
};

static void count_survivor(const struct counting *counting, const struct entry *entry, int site, bool queued)
{
    struct tally *tally = tally_of(counting->snapshot->tallies, site);
    double age_s = MAX((int32_t)(counting->now_tick - entry->born_tick), 0) / TICKS_PER_S;
    uint64_t bytes = (uint64_t)entry->size_words * WORD;

    tally->oldest_age_s = MAX(tally->oldest_age_s, age_s);
    if (queued) {
        tally->queued++;
        tally->queued_bytes += bytes;
        tally->oldest_queued_age_s = MAX(tally->oldest_queued_age_s, age_s);
    } else {
        tally->live++;
        tally->live_bytes += bytes;
    }
    if (counting->snapshot->objects) {
        struct tracked_object object = {
            .id = entry->id, .address = entry->address, .site = site, .queued = queued};

        g_array_append_val(counting->snapshot->objects, object);
    }
}

static void count_entry(void *context, const struct entry *entry)
{
    const struct counting *counting = context;
    const struct census *census = counting->census;
    struct snapshot *snapshot = counting->snapshot;
    int site = stacks_site(census->stacks, entry->stack_id);
    enum object_state state = listing_state(census->listing, entry->id);

    if (entry->id == census->finalizing_id) {
        snapshot->queue.thread.object_site = site;
        count_survivor(counting, entry, site, true);
    } else if (state == OBJECT_FINALIZED) {
        tally_of(snapshot->tallies, site)->freed++;
    } else {
        count_survivor(counting, entry, site, state == OBJECT_QUEUED);
    }
}

static void keep_only_creations(struct snapshot *snapshot)
{
    for (int site = 0; site < (int)snapshot->tallies->len; site++) {
        struct tally *tally = tally_of(snapshot->tallies, site);
        uint64_t followed = tally->live + tally->queued + tally->freed;

        snapshot->lost[LOSS_NOT_FOLLOWED] += followed;
        *tally = (struct tally){.unknown = tally->unknown + followed};
    }
    if (snapshot->objects)
        g_array_set_size(snapshot->objects, 0);
    snapshot->queue.thread.object_site = NO_SITE;
}

bool census_take(const struct census *census, struct snapshot *snapshot)
{
    const volatile struct state *state = census->probes->state;
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct counting counting = {census, snapshot, (uint64_t)(snapshot->time_s * TICKS_PER_S)};
    uint32_t passes = __atomic_load_n(&state->passes, __ATOMIC_SEQ_CST);

    if (passes % 2)
        return false;
    table_view_take(census->tables, &view);
    stacks_copy_departures(census->stacks);
    for (int i = 0; i < KERNEL_LOSS_COUNT; i++)
        snapshot->lost[loss_of[i]] = state->lost[i];
    snapshot->collections = state->collections;
    snapshot->old_collections = state->old_collections;
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (state->passes != passes)
        return false;
    snapshot->tallies = g_array_new(FALSE, TRUE, sizeof(struct tally));
    snapshot->objects =
        census->list_objects ? g_array_new(FALSE, FALSE, sizeof(struct tracked_object)) : NULL;
    stacks_tally_departures(census->stacks, snapshot->tallies);
    table_view_each(&view, count_entry, &counting);
    if (census->distrusts_table)
        keep_only_creations(snapshot);
    if (table_view_holds(&view))
        return true;
    g_clear_pointer(&snapshot->tallies, g_array_unref);
    g_clear_pointer(&snapshot->objects, g_array_unref);
    return false;
}
