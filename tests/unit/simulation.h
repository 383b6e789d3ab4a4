/* Programs whose truth is known, seen through sampling noise. */
#pragma once

#include "scene.h"

/* What a site does with its objects. */
struct habit {
    double kept;       /* entries that it retains for each old collection, on average */
    double garbage;    /* entries that die young */
    guint lifetime;    /* in old collections; 0 is for ever */
    guint from, until; /* the steps in which it allocates; an `until` of 0 is never */
    guint every;       /* it allocates in only one step of so many */
    double hoard;      /* further entries that it retains in its first step */
    guint cleared_every, cleared_at;
    bool full_at_attach; /* each entry replaces an older object that we never saw */
};

struct simulation {
    struct scene *scene;
    GRand *random;
    GArray *actors;
    guint step;
    double step_s;
    double floor_noise_bytes;
    double dead_bytes;   /* left in place by three old collections out of four */
    double unseen_bytes; /* that the heap gains in each step beyond what the sites explain */
};

struct simulation *simulation_new(guint seed);
void simulation_free(struct simulation *simulation);
typedef struct simulation Simulation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Simulation, simulation_free)

int simulation_site(struct simulation *simulation, enum source source, const char *class_name,
                    const char *frames, struct habit habit);
/* Callers of one factory, app.Factory.make:14. Returns the first one's site. */
int simulation_callers(struct simulation *simulation, guint count, struct habit habit);

/* Each step ends with a collection and a snapshot. */
const struct jvm_report *simulation_run(struct simulation *simulation, guint steps);
