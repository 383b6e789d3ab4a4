/* The BPF object of one JVM: loaded for its layout, and attached to its libjvm. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"

struct sampling_probe {
    GArray *plan;     /* struct planned_probe */
    GPtrArray *links; /* none while it rests */
};

struct probes {
    struct jleakbpf_bpf *skeleton;
    GPtrArray *links;
    struct sampling_probe sampling[SAMPLING_PROBES];
    const struct settings *settings;
    volatile struct state *state;
    int handles_fd, passed_over_fd, ring_fd, stack_ring_fd, chunks_fd, stack_slots_fd;
};

struct probes *probes_load(const struct plan *plan, const struct settings *settings, GError **error);

/* Nothing is captured until state->capturing is set. So a collection that began before all probes were in
 * place finds the tables empty. */
bool probes_attach(struct probes *probes, const struct plan *plan, pid_t pid, GError **error);

/* Remove a sampling probe, which takes a while, and put both back. One thread at a time. */
void probes_rest_sampling(struct probes *probes, enum sample_cookie which);
bool probes_resume_sampling(struct probes *probes, pid_t pid);

/* Stands still while the program is stopped at a safepoint. */
double probes_program_time_s(const struct probes *probes);

void probes_free(struct probes *probes);
