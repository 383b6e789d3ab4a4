/* The kernel types that the probes use. libbpf relocates their fields against the running kernel's BTF. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>
#include <stdbool.h>

struct task_struct {
    struct completion *vfork_done;
} __attribute__((preserve_access_index));

struct pt_regs {
    unsigned long r15, r13, bp, r8, ax, cx, dx, si, di, ip, sp;
} __attribute__((preserve_access_index));
