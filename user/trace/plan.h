/* Which BPF program goes on which instruction of which file, in the order of attaching. */
#pragma once

#include "target/library.h"

#define SAMPLING_PROGRAM "on_sample"

struct planned_probe {
    const char *program;
    const struct library *library;
    uint64_t file_offset;
    uint64_t cookie; /* see bpf/contract.h */
};

struct plan {
    GArray *probes;       /* struct planned_probe */
    GPtrArray *libraries; /* those that were opened for it */
};

struct plan plan_new(void);
void plan_clear(struct plan *plan);

void plan_add(struct plan *plan, struct planned_probe probe);
