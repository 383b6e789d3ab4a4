/* What every source does with a new object: name its stack and thread, give it an id, put it in the table. */
#pragma once

#include "bpf/capture/thread_name.bpf.h"
#include "bpf/capture/walk.bpf.h"
#include "bpf/table/stack_ids.bpf.h"
#include "bpf/table/table.bpf.h"

/* Per thread and not per CPU, as a probe can be preempted. */
struct thread_state {
    struct walker walker;
    struct thread_name name;
};

_Static_assert(sizeof(struct thread_state) <= 8000,
               "with its header, task storage must fit an 8 KB slab object");

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct thread_state);
} thread_states SEC(".maps");

static __always_inline struct thread_state *current_thread_state(void)
{
    return bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* If the ring is full, the stack's next object tries again. */
static __always_inline void announce_stack(struct stack_record *record, __u32 stack_id)
{
    struct stack_slot *slot = stack_slot(stack_id);
    __u64 depth = record->depth;

    if (!slot || slot->announced || stack_id == STACK_ID_NONE || depth > RAW_FRAME_LIMIT)
        return;
    record->stack_id = stack_id;
    if (send_record(&stack_ring, record,
                    __builtin_offsetof(struct stack_record, frames) + depth * sizeof(struct raw_frame), 0))
        slot->announced = true;
}

static __always_inline void announce_birth(const struct entry *entry, __u64 time_ns)
{
    struct birth_record record;
    /* A wake-up for each birth would cost more than the capture. */
    bool filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8;

    __builtin_memset(&record, 0, sizeof(record));
    record.kind = RECORD_BIRTH;
    record.stack_id = entry->stack_id;
    record.id = entry->id;
    record.time_ns = time_ns;
    record.thread_key = entry->thread_key;
    send_record(&ring, &record, sizeof(record), filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline bool track_entry(const struct entry *entry)
{
    bool full = table_length(TABLE_YOUNG) + table_length(TABLE_OLD) >= settings.max_objects;

    if (!full && table_append(TABLE_YOUNG, entry))
        return true;
    count_loss(full ? KERNEL_LOSS_TABLE_FULL : KERNEL_LOSS_TABLE_LATE);
    release_stack_id(entry, false);
    return false;
}

/* The caller has filled in the entry's address and size. */
static __always_inline void capture_object(struct thread_state *mine, __u64 thread, __u64 klass,
                                           __u32 klass_fingerprint, struct entry *entry)
{
    struct walker *walker = &mine->walker;
    __u64 now_ns = bpf_ktime_get_ns();

    walker->record.klass = klass;
    walker->record.klass_fingerprint = klass_fingerprint;
    walk_stack(walker, thread, mix(mix(0, klass), klass_fingerprint));
    if (walker->record.end == WALK_BROKEN)
        count_loss(KERNEL_LOSS_STACK_BROKEN);
    entry->stack_id = hold_stack_id(walker->hash);
    announce_stack(&walker->record, entry->stack_id);
    entry->thread_key = thread_key(&mine->name, thread);
    entry->born_tick = (now_ns - settings.start_ns) / TICK_NS;
    entry->placed_at = state.collections;
    entry->id = __sync_fetch_and_add(&state.last_id, 1) + 1;
    if (track_entry(entry) && settings.report_births)
        announce_birth(entry, now_ns);
}
