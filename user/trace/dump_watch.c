#include "trace/dump_watch.h"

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
    GArray *objects;

    if (!may_be_last || (watch->objects && passes == watch->copied_at_passes))
        return;
    objects = census_list_objects(census, passes);
    if (objects) {
        dump_watch_clear(watch);
        watch->objects = objects;
        watch->copied_at_passes = passes;
    }
}

static void record(struct dump_watch *watch, const struct probes *probes, struct ledger *ledger)
{
    const volatile struct dump_state *dump = &probes->state->dump;
    int64_t unix_minus_monotonic_ms = (g_get_real_time() - g_get_monotonic_time()) / US_PER_MS;
    struct tracked_object *objects = (struct tracked_object *)watch->objects->data;
    guint kept = 0;

    for (guint i = 0; i < watch->objects->len; i++) {
        if (objects[i].id <= dump->last_id)
            objects[kept++] = objects[i];
    }
    ledger_record_dump(
        ledger,
        (struct heap_dump){
            .began_unix_ms = (int64_t)(dump->began_ns / NS_PER_MS) + unix_minus_monotonic_ms - ROUNDING_MS,
            .ended_unix_ms = (int64_t)(dump->ended_ns / NS_PER_MS) + unix_minus_monotonic_ms + ROUNDING_MS,
            .address_mask = probes->settings->following.offset_mask ?: UINT64_MAX,
            .objects = g_array_set_size(g_steal_pointer(&watch->objects), kept),
        });
}

void dump_watch_tend(struct dump_watch *watch, const struct census *census, struct ledger *ledger)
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
    if (watch->objects && watch->copied_at_passes == dump->passes && !dump->was_moving &&
        !census->distrusts_table) {
        record(watch, census->probes, ledger);
        watch->missed--;
    }
    dump_watch_clear(watch);
}

void dump_watch_clear(struct dump_watch *watch)
{
    g_clear_pointer(&watch->objects, g_array_unref);
}
