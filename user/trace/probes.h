/* The BPF object of one JVM: loaded for its layout, and attached to its libjvm. */
#pragma once

#include "hotspot/jvm.h"
#include "trace/plan.h"

struct probes {
    struct jleakbpf_bpf *skeleton;
    GPtrArray *links, *sampling_links;
    GArray *sampling_plan; /* struct planned_probe */
    const struct settings *settings;
    volatile struct state *state;
    int handles_fd, passed_over_fd, ring_fd, stack_ring_fd, chunks_fd, stack_slots_fd;
};

struct probes *probes_load(const struct plan *plan, const struct settings *settings, GError **error);

/* Nothing is captured until state->capturing is set. So a collection that began before all probes were in
 * place finds the tables empty. */
bool probes_attach(struct probes *probes, const struct plan *plan, pid_t pid, GError **error);

/* Remove the sampling probes, which takes a while, and put them back. One thread at a time. */
void probes_rest_sampling(struct probes *probes);
bool probes_resume_sampling(struct probes *probes, pid_t pid);

/* Stands still while the program is stopped at a safepoint. */
double probes_program_time_s(const struct probes *probes);

void probes_free(struct probes *probes);
