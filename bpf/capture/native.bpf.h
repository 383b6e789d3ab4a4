/* The `native` source. A result is read by a probe on the function's return instruction, or on a branch that
 * tests it: unlike a uretprobe, that leaves the stack alone. */
#pragma once

#include "bpf/capture/handles.bpf.h"

/* zlib's documented needs at the settings that Java uses. What a descriptor holds in the kernel varies
 * widely. */
enum {
    INFLATER_BYTES = 40 << 10,
    DEFLATER_BYTES = 262 << 10,
    DESCRIPTOR_BYTES = 16 << 10,
};

static __always_inline struct handle_key key_for(enum handle_space space, __u64 value)
{
    return (struct handle_key){space == SPACE_DESCRIPTOR ? (__u32)value : value, space};
}

/* close(descriptor); (env, this, address) of zlib's `end` and of Unsafe's FreeMemory0 and ReallocateMemory0;
 * and (env, this, bytes) of its AllocateMemory0. ReallocateMemory0 has the bytes last. */
static __always_inline void enter_function(struct thread_state *mine, const struct pt_regs *regs,
                                           const struct hit *hit, enum handle_space space)
{
    __u64 first = regs->di, third = regs->dx, fourth = regs->cx;

    if (hit->cookie.role != ROLE_RELEASES) {
        mine->allocating_at_sp = regs->sp;
        mine->allocating_bytes = hit->cookie.role == ROLE_REALLOCATES ? fourth : third;
    } else if (space == SPACE_DESCRIPTOR || third) {
        release_handle(mine, regs, key_for(space, space == SPACE_DESCRIPTOR ? first : third), hit->time_ns);
    }
}

/* The allocators may end by a jump to the JVM's malloc, which has other callers too. */
static __always_inline void leave_function(struct thread_state *mine, const struct pt_regs *regs,
                                           const struct hit *hit, enum handle_space space)
{
    enum handle_kind kind = hit->cookie.role;
    struct handle_key key = key_for(space, regs->ax);
    __u64 bytes = kind == HANDLE_INFLATER ? INFLATER_BYTES : DEFLATER_BYTES;

    if (space == SPACE_MEMORY) {
        if (mine->allocating_at_sp != regs->sp)
            return;
        mine->allocating_at_sp = 0;
        bytes = mine->allocating_bytes;
    } else if (space == SPACE_DESCRIPTOR) {
        bytes = DESCRIPTOR_BYTES;
    }
    if (space == SPACE_DESCRIPTOR ? (__s32)key.handle >= 0 : key.handle != 0)
        acquire_handle(mine, regs, key, kind, bytes, hit->time_ns);
}

PROBE(on_handle)
{
    enum handle_space space = space_of(hit->cookie.crew);
    struct thread_state *mine = handling_thread(hit);

    if (mine && hit->cookie.role >= ROLE_RELEASES)
        enter_function(mine, regs, hit, space);
    else if (mine)
        leave_function(mine, regs, hit, space);
}
