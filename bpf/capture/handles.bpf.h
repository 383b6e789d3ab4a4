/* The table of open native handles: an acquisition adds one with its stack, and a release retires it. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/java_thread.bpf.h"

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
static __always_inline struct thread_state *handling_thread(void)
{
    return bpf_get_current_task_btf()->vfork_done ? NULL : current_thread_state();
}

/* For the counts of its stack. */
static __always_inline struct entry entry_for_handle(__u64 bytes)
{
    __u32 words = bytes / WORD;

    return (struct entry){.size_words = words ?: 1, .weight_words = words ?: 1};
}

static __always_inline void retire_handle(const struct handle_key *key, const struct handle *handle,
                                          bool is_cleaned)
{
    struct entry entry = entry_for_handle(handle->bytes);
    struct stack_slot *slot = stack_slot(handle->stack_id);

    entry.stack_id = handle->stack_id;

    if (bpf_map_delete_elem(&handles, key) != 0)
        return;
    if (slot && is_cleaned)
        __sync_fetch_and_add(&slot->cleaned, OBJECT_PARTS);
    release_stack_id(&entry, DEPARTED_DEAD);
    __sync_fetch_and_add(&state.handle_changes, 1);
}

__noinline int count_older_release(__u64 space)
{
    if (space < HANDLE_SPACES)
        __sync_fetch_and_add(&state.older_released[space], 1);
    return 0;
}

/* Before the release itself, after which another thread may get the same handle. */
static __always_inline void release_handle(const struct pt_regs *regs, enum handle_space space, __u64 value)
{
    struct handle_key key = {value, space};
    struct thread_state *mine = handling_thread();
    const struct handle *handle = mine ? bpf_map_lookup_elem(&handles, &key) : NULL;
    bool is_cleaned;

    if (!mine || (!handle && space == SPACE_DESCRIPTOR))
        return;
    is_cleaned = find_java_thread(mine, regs) && thread_key(&mine->name, mine->walker.thread) &&
                 cleans_up(&mine->name.record.name);
    if (handle)
        retire_handle(&key, handle, is_cleaned);
    else if (space != SPACE_MEMORY || !is_cleaned)
        count_older_release(space);
}

static __always_inline void add_handle(struct thread_state *mine, const struct pt_regs *regs,
                                       const struct handle_key *key, enum handle_kind kind, __u64 bytes)
{
    struct entry entry = entry_for_handle(bytes);
    __u64 now_ns = bpf_ktime_get_ns();
    struct handle handle;

    entry.stack_id = capture_stack(mine, regs, RAW_HANDLE, kind, (union class_facts){0});
    give_birth(mine, &entry, now_ns);
    __builtin_memset(&handle, 0, sizeof(handle));
    handle.id = entry.id;
    handle.bytes = bytes;
    handle.stack_id = entry.stack_id;
    handle.thread_key = entry.thread_key;
    handle.born_tick = entry.born_tick;
    if (bpf_map_update_elem(&handles, key, &handle, BPF_NOEXIST) != 0) {
        count_loss(KERNEL_LOSS_HANDLES_FULL);
        release_stack_id(&entry, DEPARTED_UNKNOWN);
        return;
    }
    __sync_fetch_and_add(&state.handle_changes, 1);
    if (settings.report_births)
        announce_birth(&entry, now_ns);
}

/* The JVM also opens files for itself, on whatever thread is at hand. */
static __always_inline bool is_in_native_method(__u64 thread)
{
    return is_in_native(thread) && read_word(thread + settings.code.thread_anchor);
}

static __always_inline void acquire_handle(const struct pt_regs *regs, struct handle_key key,
                                           enum handle_kind kind, __u64 bytes)
{
    struct thread_state *mine = handling_thread();
    const struct handle *stale = bpf_map_lookup_elem(&handles, &key);

    if (!mine)
        return;
    /* To get it again proves that it was released, in a way that we do not probe. */
    if (stale)
        retire_handle(&key, stale, false);
    if (find_java_thread(mine, regs) && is_in_native_method(mine->walker.thread))
        add_handle(mine, regs, &key, kind, bytes);
    if (kind == HANDLE_MEMORY)
        state.has_acquired_memory = true;
}
