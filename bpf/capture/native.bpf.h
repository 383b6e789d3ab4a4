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

static __always_inline void begin_allocation(const struct pt_regs *regs, __u64 bytes)
{
    struct thread_state *mine = handling_thread();

    if (mine) {
        mine->allocating_at_sp = regs->sp;
        mine->allocating_bytes = bytes;
    }
}

/* Unsafe_AllocateMemory0(env, unsafe, bytes) */
SEC("uprobe.s")
int on_allocate_memory(struct pt_regs *regs)
{
    begin_allocation(regs, regs->dx);
    return 0;
}

/* Unsafe_ReallocateMemory0(env, unsafe, address, bytes) */
SEC("uprobe.s")
int on_reallocate_memory(struct pt_regs *regs)
{
    if (regs->dx)
        release_handle(regs, SPACE_MEMORY, regs->dx);
    begin_allocation(regs, regs->cx);
    return 0;
}

/* They may end by a jump to the JVM's malloc, which has other callers too. */
SEC("uprobe.s")
int on_memory_returned(struct pt_regs *regs)
{
    struct thread_state *mine = bpf_task_storage_get(&thread_states, bpf_get_current_task_btf(), NULL, 0);

    if (!mine || mine->allocating_at_sp != regs->sp)
        return 0;
    mine->allocating_at_sp = 0;
    if (regs->ax)
        acquire_handle(regs, (struct handle_key){regs->ax, SPACE_MEMORY}, HANDLE_MEMORY,
                       mine->allocating_bytes);
    return 0;
}

/* Unsafe_FreeMemory0(env, unsafe, address) */
SEC("uprobe.s")
int on_free_memory(struct pt_regs *regs)
{
    if (regs->dx)
        release_handle(regs, SPACE_MEMORY, regs->dx);
    return 0;
}

SEC("uprobe.s")
int on_inflater_returned(struct pt_regs *regs)
{
    if (regs->ax)
        acquire_handle(regs, (struct handle_key){regs->ax, SPACE_ZLIB}, HANDLE_INFLATER, INFLATER_BYTES);
    return 0;
}

SEC("uprobe.s")
int on_deflater_returned(struct pt_regs *regs)
{
    if (regs->ax)
        acquire_handle(regs, (struct handle_key){regs->ax, SPACE_ZLIB}, HANDLE_DEFLATER, DEFLATER_BYTES);
    return 0;
}

/* Inflater.end and Deflater.end (env, class, address) */
SEC("uprobe.s")
int on_stream_end(struct pt_regs *regs)
{
    release_handle(regs, SPACE_ZLIB, regs->dx);
    return 0;
}

static __always_inline void acquire_descriptor(const struct pt_regs *regs, enum handle_kind kind)
{
    if ((__s32)regs->ax >= 0)
        acquire_handle(regs, (struct handle_key){(__u32)regs->ax, SPACE_DESCRIPTOR}, kind, DESCRIPTOR_BYTES);
}

SEC("uprobe.s")
int on_file_returned(struct pt_regs *regs)
{
    acquire_descriptor(regs, HANDLE_FILE);
    return 0;
}

SEC("uprobe.s")
int on_socket_returned(struct pt_regs *regs)
{
    acquire_descriptor(regs, HANDLE_SOCKET);
    return 0;
}

SEC("uprobe.s")
int on_close(struct pt_regs *regs)
{
    release_handle(regs, SPACE_DESCRIPTOR, (__u32)regs->di);
    return 0;
}
