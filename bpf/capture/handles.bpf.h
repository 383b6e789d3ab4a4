/* The table of open native handles: an acquisition adds one with its stack, and a release retires it. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/java_thread.bpf.h"
#include "bpf/capture/object_weight.bpf.h"

struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 1); /* user space sets it */
    __type(key, struct handle_key);
    __type(value, struct handle);
} handles SEC(".maps");

static __always_inline bool is_named(const struct java_text *name, const char start[WORD], __u32 length)
{
    __u64 letters = name->words[0];

    for (int i = 0; name->is_utf16 && i < WORD; i++)
        ((__u8 *)&letters)[i] = ((const __u16 *)name->words)[i];
    return letters == *(const __u64 *)start && (!length || name->bytes == length << (name->is_utf16 != 0));
}

#define IS_NAMED(name, whole) is_named(name, whole, sizeof(whole) - 1)

static __always_inline bool has_digit_after_word(const struct java_text *name)
{
    return (__u8)((name->is_utf16 ? name->words[2] : name->words[1]) - '0') < 10;
}

/* The threads on which the JDK releases what the program has lost hold of. */
static __always_inline bool cleans_up(const struct java_text *name)
{
    return IS_NAMED(name, "Finalizer") || IS_NAMED(name, "Secondary finalizer") ||
           IS_NAMED(name, "Reference Handler") || IS_NAMED(name, "Common-Cleaner") ||
           (is_named(name, "Cleaner-", 0) && has_digit_after_word(name));
}

/* A child between vfork and exec shares the JVM's breakpoints, but has descriptors of its own. */
static __always_inline struct thread_state *handling_thread(struct hit *hit)
{
    return bpf_get_current_task_btf()->vfork_done ? NULL : current_thread_state(hit);
}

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

static __always_inline bool takes_on_handles(enum handle_space space)
{
    return is_working(releases_of(space)) && is_working(acquisitions_of(space));
}

/* The JVM also opens and closes files for itself, on whatever thread is at hand. */
static __always_inline bool is_in_native_method(__u64 thread)
{
    return is_in_native(thread) && read_word(thread + settings.code.thread_anchor);
}

/* Early in a shift it may have been in use for only a moment, as those are that the shift's grace sees off.
 */
__noinline int count_unknown_release(__u64 space, bool is_older, __u64 now_ns)
{
    const struct meter *meter = meter_of(acquisitions_of(space));

    if (space >= HANDLE_SPACES)
        return 0;
    if (is_older)
        __sync_fetch_and_add(&state.older_released[space], 1);
    if (meter_of(releases_of(space))->shift && takes_on_handles(space) &&
        (!is_making_up(meter, now_ns) || shift_progress(meter, now_ns) > PROGRESS_PARTS / GRACE_FRACTION))
        __sync_fetch_and_add(&state.late_released[space], 1);
    return 0;
}

/* Before the release itself, after which another thread may get the same handle. */
static __always_inline void release_handle(struct thread_state *mine, const struct pt_regs *regs,
                                           struct handle_key key, __u64 now_ns)
{
    const struct handle *handle = bpf_map_lookup_elem(&handles, &key);
    bool is_java = find_java_thread(mine, regs);
    bool is_cleaned =
        is_java && thread_key(&mine->name, mine->walker.thread) && cleans_up(&mine->name.record.name);

    if (handle)
        retire_handle(&key, handle, is_cleaned);
    else if (key.space != SPACE_DESCRIPTOR || (is_java && is_in_native_method(mine->walker.thread)))
        count_unknown_release(key.space, key.space != SPACE_MEMORY || !is_cleaned, now_ns);
}

static __always_inline void add_handle(struct thread_state *mine, const struct pt_regs *regs,
                                       const struct handle_key *key, enum handle_kind kind, __u64 bytes,
                                       __u64 now_ns)
{
    __u64 space = key->space;
    struct handle handle = {.bytes = bytes, .shift = meter_of(releases_of(space))->shift};
    struct entry entry = {.stack_id = capture_stack(mine, regs, RAW_HANDLE, kind, (union class_facts){0})};
    struct stack_slot *slot = stack_slot(entry.stack_id);

    give_birth(mine, &entry, now_ns);
    barrier_var(space);
    handle.id = entry.id;
    handle.parts = weigh_capture(&mine->handles[space < HANDLE_SPACES ? space : 0], acquisitions_of(space),
                                 mine->walker.thread, now_ns);
    handle.stack_id = entry.stack_id;
    handle.thread_key = entry.thread_key;
    handle.born_tick = entry.born_tick;
    if (bpf_map_update_elem(&handles, key, &handle, BPF_NOEXIST) != 0) {
        count_loss(KERNEL_LOSS_HANDLES_FULL);
        if (slot)
            count_departure(slot, DEPARTED_UNKNOWN, handle.parts, handle_bytes(&handle));
        return;
    }
    __sync_fetch_and_add(&state.handle_changes, 1);
    if (settings.report_births)
        announce_birth(&entry, now_ns);
}

static __always_inline void acquire_handle(struct thread_state *mine, const struct pt_regs *regs,
                                           struct handle_key key, enum handle_kind kind, __u64 bytes,
                                           __u64 now_ns)
{
    const struct handle *stale = bpf_map_lookup_elem(&handles, &key);

    /* To get it again proves that it was released, in a way that we do not probe. */
    if (stale)
        retire_handle(&key, stale, false);
    if (takes_on_handles(key.space) && find_java_thread(mine, regs) &&
        is_in_native_method(mine->walker.thread))
        add_handle(mine, regs, &key, kind, bytes, now_ns);
    if (kind == HANDLE_MEMORY)
        state.has_acquired_memory = true;
}
