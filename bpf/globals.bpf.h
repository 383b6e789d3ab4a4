/* The settings, the shared state, the ring buffers, and the one way to read the JVM. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

#include "bpf/arch.h"
#include "bpf/contract.h"

const volatile struct settings settings;
struct state state;

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
} stack_ring SEC(".maps");

/* One loaded object serves one JVM, so the handle carries nothing. */
typedef int jvm_handle;
#define THIS_JVM 0
/* A global function is verified once, however many paths reach it. Weak, or clang would stop passing the
 * unused handle, which the verifier wants set. */
#define SLOW_PATH __weak __noinline

/* The probes are sleepable, so this waits for a page that is swapped out or not yet touched. */
static __always_inline bool jvm_read(jvm_handle jvm, __u64 address, void *into, __u32 size)
{
    return bpf_copy_from_user(into, size, (const void *)address) == 0;
}

#include "bpf/words.h"

static __always_inline __u64 min_u64(__u64 a, __u64 b)
{
    return a < b ? a : b;
}

static __always_inline __u64 max_u64(__u64 a, __u64 b)
{
    return a > b ? a : b;
}

static __always_inline __u64 read_word(__u64 address)
{
    return jvm_uint(THIS_JVM, address, WORD);
}

static __always_inline void begin_pass(void)
{
    __sync_fetch_and_add(&state.passes, PASS_BEGUN);
    order_memory();
}

static __always_inline void end_pass(void)
{
    order_memory();
    __sync_fetch_and_add(&state.passes, -1);
}

static __always_inline void count_loss(enum kernel_loss reason)
{
    __sync_fetch_and_add(&state.lost[reason], 1);
}

static __always_inline bool send_record(void *to, void *record, __u64 size, __u64 wakeup)
{
    if (bpf_ringbuf_output(to, record, size, wakeup) == 0)
        return true;
    count_loss(KERNEL_LOSS_RING_FULL);
    return false;
}

/* For records that come with every object: a wake-up for each would cost more than the capture. */
static __always_inline bool send_unhurried(void *record, __u64 size)
{
    bool filling = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) > settings.ring_bytes / 8;

    return send_record(&ring, record, size, filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline void wake_user_space(void)
{
    __u32 kind = RECORD_WAKE;

    /* If the ring is full, it is awake already. */
    bpf_ringbuf_output(&ring, &kind, sizeof(kind), BPF_RB_FORCE_WAKEUP);
}
