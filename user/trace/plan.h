/* Which BPF program goes on which instruction of which file, in the order of attaching. */
#pragma once

#include "bpf/contract.h"
#include "target/library.h"

#define SAMPLING_PROGRAM "on_sample"

struct planned_probe {
    const char *program;
    const struct library *library;
    uint64_t file_offset;
    union cookie cookie;
};

struct plan {
    GArray *probes;       /* struct planned_probe */
    GPtrArray *libraries; /* those that were opened for it */
};

struct plan plan_new(void);
void plan_clear(struct plan *plan);

/* Works out the price of its trap. */
void plan_add(struct plan *plan, struct planned_probe probe);
