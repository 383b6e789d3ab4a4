/* The BPF object of one JVM: loaded for its layout, and attached to its libjvm. */
#pragma once

#include "trace/plan.h"

struct crew_probes {
    GArray *plan;     /* struct planned_probe */
    GPtrArray *links; /* none while it rests */
    GThread *remover; /* owns the links and the rest while there is one */
    double removal_s;
    gint is_removed;
};

struct probes {
    struct probe_object
        object; /* empty with no probes: then the descriptors are -1, and the state stays zero */
    struct crew_probes crews[CREWS];
    GPtrArray *libraries; /* of the plan */
    struct settings *settings;
    volatile struct state *state;
    int handles_fd, passed_over_fd, ring_fd, stack_ring_fd, alarms_fd, chunks_fd, stack_slots_fd;
};

/* For an empty plan, it asks nothing of the kernel. */
struct probes *probes_load(const struct plan *plan, const struct settings *settings, GError **error);

static inline bool probes_are_loaded(const struct probes *probes)
{
    return probes->object.skeleton;
}

/* One thread at a time may call these four. */
bool probes_has_crew(const struct probes *probes, enum crew crew);
/* Sets errno if it fails. */
bool probes_put_on(struct probes *probes, enum crew crew, pid_t pid);
/* Returns at once. The traps are gone in a millisecond or so, but the kernel takes far longer to say so. */
void probes_take_off(struct probes *probes, enum crew crew);
/* The first time that they are, gives the CPU time that it took; else 0. */
bool probes_are_off(struct probes *probes, enum crew crew, double *cpu_s);

/* Fails with the cause in errno. */
bool probes_refused(GError **error, const char *what);

/* Stands still while the program is stopped at a safepoint. */
double probes_program_time_s(const struct probes *probes);

void probes_free(struct probes *probes);
