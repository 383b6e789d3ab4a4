/* What every source does with a new object: name its stack and thread, give it an id, put it in the table.
 *
 * This folder serves each runtime through the runtime.bpf.h in that one's own, which gives:
 *
 *   struct walker, walk_stack()                       the current thread's stack, and its hash
 *   find_java_thread(), is_in_native(), serves_java() that thread, where a probe is not told it
 *   allocated_by()                                    the bytes that it has allocated in its life
 *   mounted_thread_object(), name_of(), group_name_of(), characters_of()    its names
 *   mark_of(), is_listed()                            what tells handles of the runtime apart
 *   table_for()                                       where a new entry goes
 *   heap_used_bytes()                                 at the end of a collection, for bpf/follow/
 */
#pragma once

#include "bpf/capture/thread_state.bpf.h"
#include "bpf/table/thinning.bpf.h"

/* If the ring is full, the stack's next object tries again. */
static __always_inline void announce_stack(struct stack_record *record, __u32 stack_id)
{
    struct stack_slot *slot = stack_slot(stack_id);
    __u64 depth = record->depth;

    if (!slot || slot->announced || stack_id < SHARED_STACK_IDS || depth > RAW_FRAME_LIMIT)
        return;
    record->stack_id = stack_id;
    if (send_record(&stack_ring, record,
                    __builtin_offsetof(struct stack_record, frames) + depth * sizeof(struct raw_frame), 0))
        slot->announced = true;
}

static __always_inline void announce_birth(const struct entry *entry, __u64 time_ns)
{
    struct birth_record record;

    __builtin_memset(&record, 0, sizeof(record));
    record.kind = RECORD_BIRTH;
    record.stack_id = entry->stack_id;
    record.id = entry->id;
    record.time_ns = time_ns;
    record.thread_key = entry->thread_key;
    send_unhurried(&record, sizeof(record));
}

/* The id is held: track_object or release_stack_id must follow. */
static __always_inline __u32 capture_stack(struct thread_state *mine, const registers *regs,
                                           enum raw_source source, __u64 klass, union class_facts class)
{
    struct walker *walker = &mine->walker;
    __u32 stack_id;

    walker->record.source = source;
    walker->record.klass = klass;
    walker->record.klass_fingerprint = class.fingerprint;
    walker->hash = mix(mix(source, klass), class.bits ^ walker->record.caller);
    walk_stack(walker, regs, source == RAW_USDT);
    if (walker->record.end == WALK_BROKEN)
        count_loss(KERNEL_LOSS_STACK_BROKEN);
    stack_id = hold_stack_id(walker->hash, source + (source == RAW_HANDLE ? klass : 0));
    allow_for_unseen_unloading();
    announce_stack(&walker->record, stack_id);
    return stack_id;
}

static __always_inline void give_birth(struct thread_state *mine, struct entry *entry, __u64 now_ns)
{
    entry->thread_key = thread_key(&mine->name, mine->walker.thread);
    entry->born_tick = (max_u64(now_ns, state.start_ns) - state.start_ns) / TICK_NS;
    entry->placed_in = state.era;
    entry->id = __sync_fetch_and_add(&state.last_id, 1) + 1;
}

/* The caller has filled in the entry's address, stack id, size, weight and flags. */
static __always_inline void track_object(struct thread_state *mine, struct entry *entry, __u64 now_ns)
{
    bool full = tracked_entries() >= settings.max_objects;

    if (!full && !admits(entry)) {
        release_stack_id(entry, DEPARTED_THINNED);
        return;
    }
    give_birth(mine, entry, now_ns);
    if (!settings.following.is_on) {
        release_stack_id(entry, DEPARTED_UNKNOWN);
    } else if (full || !table_append(table_for(entry), entry)) {
        count_loss(full ? KERNEL_LOSS_TABLE_FULL : KERNEL_LOSS_TABLE_LATE);
        release_stack_id(entry, DEPARTED_UNKNOWN);
        return;
    }
    if (settings.report_births)
        announce_birth(entry, now_ns);
}
