/* The `native` source. A result is read by a probe on the function's return instruction, or on a branch that
 * tests it: unlike a uretprobe, that leaves the stack alone. So a zlib stream whose init throws after that
 * branch counts as open until its address is used again. No probe is on the kernel's system calls, which
 * would tax every process on the machine. */
#pragma once

#include "bpf/capture/handles.bpf.h"

enum {
    MAP_IS_ANONYMOUS = 0x20,
    MOST_ERRNO = 4095,
    UNSAFE_FRAME_BYTES = 1024, /* a malloc so close under Unsafe's allocator is that one's */
    WRAPPER_FRAME_BYTES = 4096,
    FCNTL_DUPLICATES = 0,
    FCNTL_DUPLICATES_CLOEXEC = 1030,
    MESSAGE_CONTROL_OFFSET = 32, /* in a msghdr; the length follows */
    CONTROL_HEADER_BYTES = 16,   /* a length, and then a level and a type */
};

#define CONTROL_IS_RIGHTS (1 | 1ULL << 32) /* SOL_SOCKET, SCM_RIGHTS */

/* One probe's hit. */
struct call {
    __u64 at[PLACES];
    __u64 value, sp; /* the first is what lies at the probe's place */
    union cookie cookie;
};

/* False if the arguments were to be noted at an entry that we missed. */
static __always_inline bool read_call(struct call *call, struct entrance *entrance, const registers *regs,
                                      union cookie cookie)
{
    __u64 place = cookie.place, result = result_of(regs), first = argument(regs, 0);

    barrier_var(result);
    barrier_var(first);
    result = cookie.is_handover ? first : result;
    *call = (struct call){
        {result, first, argument(regs, 1), argument(regs, 2), argument(regs, 3), fourth_of_system_call(regs)},
        0,
        regs->sp,
        cookie};
    if (cookie.was_entered) {
        if (entrance->sp - call->sp > WRAPPER_FRAME_BYTES)
            return false;
        entrance->sp = 0;
        call->at[PLACE_FIRST] = entrance->first;
        call->at[PLACE_SECOND] = entrance->second;
        call->at[PLACE_FOURTH_OF_SYSTEM_CALL] = entrance->fourth;
    }
    barrier_var(place);
    if (place < PLACES)
        call->value = call->at[place];
    return true;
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

static __always_inline bool read_pair(__u64 address, bool has_twin, struct acquisition *acquired)
{
    __u64 pair = read_word(address);

    acquired->key.handle = (__u32)pair;
    acquired->twin = has_twin ? (pair >> 32) + 1 : 0;
    return pair;
}

/* The first two of the first control message. */
static __always_inline bool read_received(__u64 message, struct acquisition *acquired)
{
    __u64 control = read_word(message + MESSAGE_CONTROL_OFFSET);

    return control && (__u32)read_word(message + MESSAGE_CONTROL_OFFSET + 8) > CONTROL_HEADER_BYTES &&
           read_word(control + 8) == CONTROL_IS_RIGHTS &&
           read_pair(control + CONTROL_HEADER_BYTES,
                     (__u32)read_word(control) > CONTROL_HEADER_BYTES + sizeof(int), acquired);
}

static __always_inline bool read_descriptors(const struct call *call, struct acquisition *acquired)
{
    __u32 command = call->at[PLACE_SECOND];

    if ((__s32)call->at[PLACE_RESULT] < 0)
        return false;
    acquired->key.handle = (__u32)call->value;
    switch (call->cookie.role) {
    case ROLE_ACQUIRES_PAIR:
        return read_pair(call->value, true, acquired);
    case ROLE_RECEIVES:
        return read_received(call->value, acquired);
    case ROLE_CONTROLS:
        return command == FCNTL_DUPLICATES || command == FCNTL_DUPLICATES_CLOEXEC;
    case ROLE_REPLACES:
        return !bpf_map_lookup_elem(&handles, &acquired->key);
    default:
        return true;
    }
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
    case HANDLE_LOADER:
    case HANDLE_CLASS:
        acquired->mark = mark_of(call->cookie.kind, call->value, call->at[PLACE_FIRST]);
        return call->value &&
               is_listed(call->cookie.kind, call->value,
                         call->cookie.was_entered ? call->at[PLACE_SECOND] : call->at[PLACE_THIRD]);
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

/* Whether the hit acquires or releases a handle. Not inlined, as the stack has no room for a call beside a
 * walk. */
static __noinline bool find_handle(struct thread_state *mine, const registers *regs, const struct hit *hit,
                                   struct acquisition *acquired)
{
    enum handle_space space = acquired->key.space;
    enum handle_role role = hit->cookie.role;
    struct call call;

    if (!read_call(&call, &mine->entrance, regs, hit->cookie))
        return false;
    if (role == ROLE_RELEASES) {
        acquired->key.handle = space == SPACE_DESCRIPTOR ? (__u32)call.value : call.value;
        return call.value || space == SPACE_DESCRIPTOR;
    }
    if (role == ROLE_ENTERS)
        mine->entrance =
            (struct entrance){call.sp, call.at[PLACE_FIRST], call.at[PLACE_SECOND], call.at[PLACE_FOURTH]};
    else if (role >= ROLE_ASKS && role < ROLE_GRANTS)
        note_request(space == SPACE_MALLOC ? &mine->of_malloc : &mine->of_unsafe, &call);
    else
        return wants_capture(mine, &call, acquired);
    return false;
}

static __always_inline void note_release(struct thread_state *mine, const registers *regs, __u64 handle,
                                         enum handle_space space, __u64 now_ns)
{
    const struct stack_slot *slot = stack_slot(mine->releaser_id);

    if (release_handle(handle, space, mine->releaser_id))
        return;
    if (space != SPACE_DESCRIPTOR || serves_java(mine->walker.thread, space, true))
        count_unknown_release(space, space != SPACE_MEMORY || (slot && slot->releaser == RELEASER_PROGRAM),
                              space == SPACE_MALLOC ? return_address_of(regs) : 0, now_ns);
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

    if (!mine || !find_handle(mine, regs, hit, &acquired))
        return;
    is_for_java = (!releases || !mine->releaser_id) && find_java_thread(&mine->walker, &mine->search, regs) &&
                  serves_java(mine->walker.thread, space, releases);
    /* What malloc hands out for no Java code goes by its caller alone. */
    if (is_for_java || (!releases && space == SPACE_MALLOC)) {
        mine->walker.skips_java = !is_for_java;
        mine->walker.record.caller = !releases && space == SPACE_MALLOC ? return_address_of(regs) : 0;
        stack_id = capture_stack(mine, regs, RAW_HANDLE, releases ? HANDLE_RELEASER : hit->cookie.kind,
                                 (union class_facts){0});
        mine->walker.skips_java = mine->walker.record.caller = 0;
    }
    if (releases) {
        mine->releaser_id = stack_id ?: mine->releaser_id;
        note_release(mine, regs, acquired.key.handle, space, hit->time_ns);
    } else if (stack_id) {
        acquire_handle(mine, &acquired, stack_id, hit->time_ns);
    }
}
