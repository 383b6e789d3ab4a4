/* The kernel types that the probes use. libbpf relocates their fields against the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

struct sched_entity {
    __u64 sum_exec_runtime;
} __attribute__((preserve_access_index));

struct upid {
    int nr;
} __attribute__((preserve_access_index));

struct pid {
    unsigned int level;
    struct upid numbers[];
} __attribute__((preserve_access_index));

struct task_struct {
    struct pid *thread_pid;
    struct sched_entity se;
    __u64 self_exec_id;
    struct completion *vfork_done;
} __attribute__((preserve_access_index));
