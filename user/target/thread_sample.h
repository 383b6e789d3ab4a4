/* The registers and stack of a running thread, from one timer interrupt. The thread is not stopped. */
#pragma once

#include "bpf/arch.h"
#include "target/process.h"

enum {
    THREAD_SAMPLE_STACK_BYTES = 60 * 1024 /* a perf record holds 64 KB at most */
};

struct thread_sample {
    uint64_t registers[SAMPLED_REGISTERS];
    size_t stack_bytes; /* copied from sp upwards */
    uint8_t stack[THREAD_SAMPLE_STACK_BYTES];
};

/* `inner_tid` is the id in the process's own pid namespace. False if the thread did not run in user mode
 * within the timeout. */
bool thread_sample_take(const struct process *process, pid_t inner_tid, int timeout_ms,
                        struct thread_sample *sample);
