/* The `native` source. A result is read by a probe on the function's return instruction: unlike a uretprobe,
 * that leaves the stack alone. */
#pragma once

#include "bpf/capture/handles.bpf.h"

/* zlib's documented needs at the settings that Java uses. What a descriptor holds in the kernel varies
 * widely. */
enum {
    INFLATER_BYTES = 40 << 10,
    DEFLATER_BYTES = 262 << 10,
    DESCRIPTOR_BYTES = 16 << 10,
};

/* Unsafe_AllocateMemory0(env, unsafe, bytes) and Unsafe_ReallocateMemory0(env, unsafe, address, bytes) */
SEC("uprobe.s")
int on_allocator_entry(struct pt_regs *regs)
{
    struct thread_state *mine = handling_thread();
    __u64 third = regs->dx, fourth = regs->cx;

    if (mine) {
        mine->allocating_at_sp = regs->sp;
        mine->allocating_bytes = bpf_get_attach_cookie(regs) == REALLOCATES ? fourth : third;
    }
    return 0;
}

/* The allocators may end by a jump to the JVM's malloc, which has other callers too. */
static __always_inline bool ends_allocator(const struct pt_regs *regs, __u64 *bytes)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (!mine || mine->allocating_at_sp != regs->sp)
        return false;
    mine->allocating_at_sp = 0;
    *bytes = mine->allocating_bytes;
    return true;
}

SEC("uprobe.s")
int on_handle_returned(struct pt_regs *regs)
{
    enum handle_kind kind = bpf_get_attach_cookie(regs);
    struct handle_key key = {regs->ax, SPACE_ZLIB};
    __u64 bytes = kind == HANDLE_INFLATER ? INFLATER_BYTES : DEFLATER_BYTES;
    bool is_acquired = key.handle;

    if (kind == HANDLE_MEMORY) {
        key.space = SPACE_MEMORY;
        is_acquired &= ends_allocator(regs, &bytes);
    } else if (kind == HANDLE_FILE || kind == HANDLE_SOCKET) {
        key = (struct handle_key){(__u32)key.handle, SPACE_DESCRIPTOR};
        bytes = DESCRIPTOR_BYTES;
        is_acquired = (__s32)key.handle >= 0;
    }
    if (is_acquired)
        acquire_handle(regs, key, kind, bytes);
    return 0;
}

/* close(descriptor), or (env, this, address) of Unsafe's FreeMemory0 and ReallocateMemory0 and of zlib's
 * `end` */
SEC("uprobe.s")
int on_handle_released(struct pt_regs *regs)
{
    __u64 space = bpf_get_attach_cookie(regs), descriptor = (__u32)regs->di, address = regs->dx;

    if (space == SPACE_DESCRIPTOR || address)
        release_handle(regs, space, space == SPACE_DESCRIPTOR ? descriptor : address);
    return 0;
}
