/* The table of open native handles: an acquisition adds one with its stack, and a release retires it. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/object_weight.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1); /* user space sets it */
    __type(key, struct handle_key);
    __type(value, struct handle);
} handles SEC(".maps");

/* What a probe has seen acquired. */
struct acquisition {
    struct handle_key key;
    __u64 bytes, mark;
    __u64 twin; /* the other descriptor of a pair, plus one */
};

static __always_inline void retire_handle(const struct handle_key *key, const struct handle *handle,
                                          bool is_cleaned)
{
    struct stack_slot *slot = stack_slot(handle->stack_id);
    __u64 parts = handle->parts, bytes = handle_bytes(handle);

    if (bpf_map_delete_elem(&handles, key) != 0 || !slot)
        return;
    if (is_cleaned)
        __sync_fetch_and_add(&slot->cleaned, parts);
    count_departure(slot, DEPARTED_DEAD, parts, bytes);
    __sync_fetch_and_add(&state.handle_changes, 1);
}

/* To get a handle again proves that it was released, in a way that we do not probe. */
__noinline int retire_stale_handle(__u64 value, __u64 space)
{
    struct handle_key key = {value, space};
    const struct handle *stale = bpf_map_lookup_elem(&handles, &key);

    if (stale)
        retire_handle(&key, stale, false);
    return 0;
}

static __always_inline bool takes_on_handles(enum handle_space space)
{
    return is_working(releases_of(space)) && is_working(acquisitions_of(space));
}

/* Early in a shift it may have been in use for only a moment, as those are that the shift's grace sees off.
 */
__noinline int count_unknown_release(__u64 space, bool is_older, __u64 caller, __u64 now_ns)
{
    const struct meter *meter = meter_of(acquisitions_of(space));

    if (space >= HANDLE_SPACES)
        return 0;
    if (is_older)
        __sync_fetch_and_add(&state.older_released[space], 1);
    if (!meter_of(releases_of(space))->shift || !takes_on_handles(space) ||
        (is_making_up(meter, now_ns) && shift_progress(meter, now_ns) <= PROGRESS_PARTS / GRACE_FRACTION &&
         !began_in_lull(meter, now_ns)))
        return 0;
    __sync_fetch_and_add(&state.late_released[space], 1);
    if (space == SPACE_MALLOC && caller - settings.allocator_code >= settings.allocator_code_bytes)
        __sync_fetch_and_add(&state.late_freed_by_libraries, 1);
    return 0;
}

/* Before the release itself, after which another thread may get the same handle. Returns whether it was in
 * the table. */
__noinline bool release_handle(__u64 value, __u64 space, __u32 releaser_id)
{
    struct handle_key key = {value, space};
    const struct handle *handle = bpf_map_lookup_elem(&handles, &key);
    const struct stack_slot *slot = stack_slot(releaser_id);
    enum releaser releaser = slot && releaser_id >= SHARED_STACK_IDS ? slot->releaser : RELEASER_PROGRAM;

    if (!handle)
        return false;
    if (releaser == RELEASER_UNKNOWN)
        send_unhurried(&(struct release_record){RECORD_RELEASE, handle->stack_id, releaser_id, handle->parts},
                       sizeof(struct release_record));
    retire_handle(&key, handle, releaser == RELEASER_CLEANER);
    return true;
}

/* A shift ends as soon as either crew has spent its quota. */
__noinline bool is_early_in_shift(__u64 space, __u64 now_ns)
{
    const struct meter *meter = meter_of(acquisitions_of(space));
    __u64 progress =
        max_u64(shift_progress(meter, now_ns), shift_progress(meter_of(releases_of(space)), now_ns));

    return is_making_up(meter, now_ns) && progress < PROGRESS_PARTS * 3 / 4;
}

/* Takes over the entry's hold on its stack id. */
__noinline int add_handle(const struct acquisition *acquired, struct entry *entry, __u64 parts, __u64 now_ns)
{
    struct stack_slot *slot = entry ? stack_slot(entry->stack_id) : NULL;
    struct handle handle = {.parts = parts};
    struct handle_key key;

    if (!acquired || !entry || !slot)
        return 0;
    key = acquired->key;
    handle.id = entry->id;
    handle.bytes = acquired->bytes;
    handle.mark = acquired->mark;
    handle.stack_id = entry->stack_id;
    handle.thread_key = entry->thread_key;
    handle.born_tick = entry->born_tick;
    handle.shift = meter_of(releases_of(key.space))->shift;
    handle.is_early = is_early_in_shift(key.space, now_ns);
    if (bpf_map_update_elem(&handles, &key, &handle, BPF_NOEXIST) != 0) {
        count_loss(KERNEL_LOSS_HANDLES_FULL);
        count_departure(slot, DEPARTED_UNKNOWN, handle.parts, handle_bytes(&handle));
        return 0;
    }
    __sync_fetch_and_add(&state.handle_changes, 1);
    if (settings.report_births)
        announce_birth(entry, now_ns);
    return 0;
}

/* The stretch is planned for a shift as busy as the last. One that lasts longer has less to make up for. */
static __always_inline __u64 weigh_by_time(const struct meter *meter, __u64 now_ns)
{
    return min_u64(stretched(meter, OBJECT_PARTS, now_ns),
                   OBJECT_PARTS + OBJECT_PARTS * meter->rest_ns / max_u64(now_ns - meter->shift_at_ns, 1));
}

/* A thread has no room to keep its pace in every space, so time serves for the armed ones. */
static __always_inline __u64 weigh_handle(struct thread_state *mine, __u64 space, __u64 now_ns)
{
    __u64 crew = acquisitions_of(space);

    barrier_var(space);
    if (space >= FIRST_ARMED_SPACE)
        return weigh_by_time(meter_of(crew), now_ns);
    return weigh_capture(&mine->handles[space], crew, mine->walker.thread, now_ns);
}

static __always_inline void acquire_handle(struct thread_state *mine, struct acquisition *acquired,
                                           __u32 stack_id, __u64 now_ns)
{
    struct entry entry = {.stack_id = stack_id};
    struct stack_slot *slot = stack_slot(stack_id);
    __u64 parts = weigh_handle(mine, acquired->key.space, now_ns);

    give_birth(mine, &entry, now_ns);
    if (acquired->twin && slot)
        __sync_fetch_and_add(&slot->holders, 1);
    add_handle(acquired, &entry, parts, now_ns);
    if (!acquired->twin)
        return;
    acquired->key.handle = acquired->twin - 1;
    entry.id = __sync_fetch_and_add(&state.last_id, 1) + 1;
    add_handle(acquired, &entry, parts, now_ns);
}
