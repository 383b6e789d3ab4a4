/* The `native` source. A result is read by a probe on the function's return instruction, or on a branch that
 * tests it: unlike a uretprobe, that leaves the stack alone. */
#pragma once

#include "bpf/capture/handles.bpf.h"

enum {
    MAP_IS_ANONYMOUS = 0x20,
    MOST_ERRNO = 4095,
    UNSAFE_FRAME_BYTES = 1024, /* a malloc so close under Unsafe's allocator is that one's */
};

/* One probe's hit. */
struct call {
    __u64 at[PLACES];
    __u64 value, sp; /* the first is what lies at the probe's place */
    union cookie cookie;
};

static __always_inline void read_call(struct call *call, const struct pt_regs *regs, union cookie cookie)
{
    __u64 place = cookie.place;

    *call = (struct call){{regs->ax, regs->di, regs->si, regs->dx, regs->cx, regs->r10}, 0, regs->sp, cookie};
    barrier_var(place);
    if (place < PLACES)
        call->value = call->at[place];
}

/* The JVM also opens and closes files for itself, on whatever thread is at hand. It starts threads and
 * defines classes for Java code, but not in a native method. */
static __always_inline bool serves_java(__u64 thread, enum handle_space space)
{
    return thread && (space >= FIRST_SWEPT_SPACE || is_in_native(thread)) &&
           read_word(thread + settings.code.thread_anchor);
}

static __always_inline void note_request(struct request *request, const struct call *call)
{
    *request = (struct request){
        call->sp, call->cookie.role == ROLE_ASKS_PRODUCT ? call->value * call->at[PLACE_FIRST] : call->value,
        call->cookie.role == ROLE_ASKS_INTO ? call->at[PLACE_FIRST] : 0};
}

/* An allocator may end by a jump to another, which has other callers too. */
static __always_inline bool read_grant(struct request *request, const struct call *call,
                                       struct acquisition *acquired)
{
    if (request->sp != call->sp)
        return false;
    request->sp = 0;
    acquired->bytes = request->bytes;
    if (request->result_at)
        acquired->key.handle = (__u32)call->value ? 0 : read_word(request->result_at);
    return acquired->key.handle;
}

static __always_inline bool read_descriptors(const struct call *call, struct acquisition *acquired)
{
    __u64 pair = call->cookie.role == ROLE_ACQUIRES_PAIR ? read_word(call->value) : 0;

    acquired->key.handle = (__u32)(pair ?: call->value);
    acquired->twin = pair ? (pair >> 32) + 1 : 0;
    if ((__s32)call->at[PLACE_RESULT] < 0 || (call->cookie.role == ROLE_ACQUIRES_PAIR && !pair))
        return false;
    /* The JDK begins to close a socket by putting another in its place. */
    return call->cookie.role != ROLE_REPLACES || !bpf_map_lookup_elem(&handles, &acquired->key);
}

/* False if the call has acquired nothing that we follow. */
static __always_inline bool read_acquisition(struct thread_state *mine, const struct call *call,
                                             struct acquisition *acquired)
{
    acquired->key.handle = call->value;
    acquired->bytes = NOMINAL_BYTES;
    switch (call->cookie.kind) {
    case HANDLE_MEMORY:
        state.has_acquired_memory = true;
        return read_grant(&mine->of_unsafe, call, acquired);
    case HANDLE_MALLOC:
        return read_grant(&mine->of_malloc, call, acquired) &&
               mine->of_unsafe.sp - call->sp > UNSAFE_FRAME_BYTES;
    case HANDLE_INFLATER:
    case HANDLE_DEFLATER:
        acquired->bytes = call->cookie.kind == HANDLE_INFLATER ? INFLATER_BYTES : DEFLATER_BYTES;
        return call->value;
    case HANDLE_MAPPING:
        acquired->bytes = call->at[PLACE_SECOND];
        return -call->value > MOST_ERRNO && !(call->at[PLACE_FOURTH_OF_SYSTEM_CALL] & MAP_IS_ANONYMOUS);
    case HANDLE_THREAD:
        acquired->mark = jvm_uint(
            THIS_JVM, read_word(call->value + settings.threads.os_thread) + settings.threads.os_thread_id, 4);
        return true;
    case HANDLE_LOADER: /* unless it only holds one hidden class */
        return !(__u8)call->at[PLACE_THIRD];
    case HANDLE_CLASS:
        acquired->mark = read_word(call->value + settings.code.klass_name);
        return true;
    default:
        return read_descriptors(call, acquired);
    }
}

static __always_inline bool wants_capture(struct thread_state *mine, const struct call *call,
                                          struct acquisition *acquired)
{
    enum handle_space space = acquired->key.space;

    if (!read_acquisition(mine, call, acquired))
        return false;
    retire_stale_handle(acquired->key.handle, space);
    if (acquired->twin)
        retire_stale_handle(acquired->twin - 1, space);
    return takes_on_handles(space);
}

static __always_inline void note_release(struct thread_state *mine, const struct call *call,
                                         enum handle_space space, __u64 now_ns)
{
    const struct stack_slot *slot = stack_slot(mine->releaser_id);

    if (release_handle(space == SPACE_DESCRIPTOR ? (__u32)call->value : call->value, space,
                       mine->releaser_id))
        return;
    if (space != SPACE_DESCRIPTOR || serves_java(mine->walker.thread, space))
        count_unknown_release(space, space != SPACE_MEMORY || (slot && slot->releaser == RELEASER_PROGRAM),
                              now_ns);
}

/* A child between vfork and exec shares the JVM's breakpoints, but has descriptors of its own. */
static __always_inline struct thread_state *handling_thread(struct hit *hit)
{
    return bpf_get_current_task_btf()->vfork_done ? NULL : current_thread_state(hit);
}

PROBE(on_handle)
{
    enum handle_space space = space_of(hit->cookie.crew);
    struct thread_state *mine = handling_thread(hit);
    struct acquisition acquired = {.key.space = space};
    bool releases = hit->cookie.role == ROLE_RELEASES, is_for_java;
    __u32 stack_id = 0;
    struct call call;

    read_call(&call, regs, hit->cookie);
    if (!mine || (releases && !call.value && space != SPACE_DESCRIPTOR))
        return;
    if (hit->cookie.role >= ROLE_ASKS && hit->cookie.role < ROLE_GRANTS) {
        note_request(space == SPACE_MALLOC ? &mine->of_malloc : &mine->of_unsafe, &call);
        return;
    }
    if (!releases && !wants_capture(mine, &call, &acquired))
        return;
    is_for_java = (!releases || !mine->releaser_id) && find_java_thread(mine, regs) &&
                  serves_java(mine->walker.thread, space);
    /* What malloc hands out for no Java code goes by its caller alone. */
    if (is_for_java || (!releases && space == SPACE_MALLOC)) {
        mine->walker.skips_java = !is_for_java;
        mine->walker.record.caller = !releases && space == SPACE_MALLOC ? read_word(call.sp) : 0;
        stack_id = capture_stack(mine, regs, RAW_HANDLE, releases ? HANDLE_RELEASER : hit->cookie.kind,
                                 (union class_facts){0});
        mine->walker.skips_java = mine->walker.record.caller = 0;
    }
    if (releases) {
        mine->releaser_id = stack_id ?: mine->releaser_id;
        note_release(mine, &call, space, hit->time_ns);
    } else if (stack_id) {
        acquire_handle(mine, &acquired, stack_id, hit->time_ns);
    }
}
