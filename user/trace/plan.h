/* Which BPF program goes on which instruction of which file, in the order of attaching. */
#pragma once

#include "bpf/contract.h"
#include "target/library.h"

struct planned_probe {
    const char *program;
    const struct library *library;
    uint64_t file_offset;
    union cookie cookie;
};

/* A runtime's BPF object, opened and given its settings. */
struct probe_object {
    struct bpf_object_skeleton *skeleton; /* NULL if it could not be opened */
    void *owner;                          /* of the skeleton, for free() */
    struct state *state;
};

struct plan {
    struct probe_object (*open_object)(const struct settings *settings, const void *layout);
    void *layout;         /* the runtime's own */
    GArray *probes;       /* struct planned_probe */
    GPtrArray *libraries; /* those that were opened for it */
};

struct plan plan_new(void);
void plan_clear(struct plan *plan);

/* Works out the price of its trap. */
void plan_add(struct plan *plan, struct planned_probe probe);
