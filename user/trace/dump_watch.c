#include "trace/dump_watch.h"

#include "base/clock.h"

#define QUEUE_PATIENCE_S 3.0

enum {
    NS_PER_MS = 1000 * 1000,
    US_PER_MS = 1000,
    ROUNDING_MS = 2,
};

static void copy_tables(struct dump_watch *watch, const struct census *census)
{
    const volatile struct state *state = census->probes->state;
    uint32_t passes = __atomic_load_n(&state->passes, __ATOMIC_SEQ_CST);
    bool may_be_last = state->dump.ended != state->dump.begun || passes == state->dump.passes;
    uint64_t collections = state->collections;
    GArray *objects;

    if (!may_be_last || (watch->copy.objects && passes == watch->copied_at_passes))
        return;
    objects = census_list_objects(census, passes);
    if (objects) {
        dump_watch_clear(watch);
        watch->copy.objects = objects;
        watch->copied_at_passes = passes;
        watch->copied_at_collections = collections;
        watch->copied_s = now_s();
    }
}

static void finish(struct dump_watch *watch, const struct probes *probes)
{
    const volatile struct dump_state *dump = &probes->state->dump;
    int64_t unix_minus_monotonic_ms = (g_get_real_time() - g_get_monotonic_time()) / US_PER_MS;
    struct heap_dump *copy = &watch->copy;
    struct tracked_object *objects = (struct tracked_object *)copy->objects->data;
    guint kept = 0;

    for (guint i = 0; i < copy->objects->len; i++) {
        if (objects[i].id <= dump->last_id)
            objects[kept++] = objects[i];
    }
    g_array_set_size(copy->objects, kept);
    copy->began_unix_ms = (int64_t)(dump->began_ns / NS_PER_MS) + unix_minus_monotonic_ms - ROUNDING_MS;
    copy->ended_unix_ms = (int64_t)(dump->ended_ns / NS_PER_MS) + unix_minus_monotonic_ms + ROUNDING_MS;
    copy->address_mask = probes->settings->following.offset_mask ?: UINT64_MAX;
    watch->finished_s = now_s();
}

static void mark_queued(struct dump_watch *watch, struct listing *listing)
{
    for (guint i = 0; i < watch->copy.objects->len; i++) {
        struct tracked_object *object = &g_array_index(watch->copy.objects, struct tracked_object, i);
        enum object_state state = listing_state(listing, object->id);

        object->queued = state == OBJECT_QUEUED || state == OBJECT_QUEUED_OPEN;
    }
    watch->has_queue = true;
}

static void follow_dumps(struct dump_watch *watch, const struct census *census)
{
    const volatile struct dump_state *dump = &census->probes->state->dump;
    uint32_t begun = dump->begun, ended = __atomic_load_n(&dump->ended, __ATOMIC_ACQUIRE);

    if (begun == watch->handled)
        return;
    copy_tables(watch, census);
    if (ended != begun)
        return;
    watch->missed += begun - watch->handled;
    watch->handled = begun;
    if (watch->copy.objects && watch->copied_at_passes == dump->passes && !dump->was_moving &&
        !census->distrusts_table) {
        finish(watch, census->probes);
        watch->missed--;
    } else {
        dump_watch_clear(watch);
    }
}

static void record(struct dump_watch *watch, const struct queue_census *queue, struct ledger *ledger)
{
    if (!watch->has_queue)
        mark_queued(watch, queue->listing);
    ledger_record_dump(ledger, watch->copy);
    watch->copy.objects = NULL;
    dump_watch_clear(watch);
}

void dump_watch_tend(struct dump_watch *watch, const struct census *census, const struct queue_census *queue,
                     bool can_be_another, struct ledger *ledger)
{
    const volatile struct state *state = census->probes->state;

    if (dump_watch_awaits_queue(watch) && queue->began_wall_s >= watch->copied_s) {
        mark_queued(watch, queue->listing);
        watch->copy.queue_is_exact = state->collections == watch->copied_at_collections;
    }
    if (!watch->finished_s)
        follow_dumps(watch, census);
    if (watch->finished_s && (watch->has_queue || !can_be_another || state->dump.begun != watch->handled ||
                              now_s() > watch->finished_s + QUEUE_PATIENCE_S)) {
        record(watch, queue, ledger);
        follow_dumps(watch, census);
    }
}

void dump_watch_clear(struct dump_watch *watch)
{
    g_clear_pointer(&watch->copy.objects, g_array_unref);
    *watch = (struct dump_watch){.handled = watch->handled, .missed = watch->missed};
}
