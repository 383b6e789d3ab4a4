#include "simulation.h"

#include <math.h>

#define SAMPLE_BYTES 500000.0
#define OBJECT_BYTES 50.0
#define BASE_HEAP_BYTES 3e8
#define BASE_REGISTERED 40

struct actor {
    int site;
    enum source source;
    struct habit habit;
    GArray *cohorts; /* double: the entries born in each step that are still held */
    double held, created;
    double true_held; /* what `held` would be without the noise */
};

static void clear_actor(gpointer actor)
{
    g_array_unref(((struct actor *)actor)->cohorts);
}

struct simulation *simulation_new(guint seed)
{
    struct simulation *simulation = g_new0(struct simulation, 1);

    scene_setup((void **)&simulation->scene);
    simulation->random = g_rand_new_with_seed(seed);
    simulation->actors = g_array_new(false, true, sizeof(struct actor));
    g_array_set_clear_func(simulation->actors, clear_actor);
    simulation->step_s = 10;
    return simulation;
}

void simulation_free(struct simulation *simulation)
{
    scene_teardown((void **)&simulation->scene);
    g_rand_free(simulation->random);
    g_array_unref(simulation->actors);
    g_free(simulation);
}

int simulation_site(struct simulation *simulation, enum source source, const char *class_name,
                    const char *frames, struct habit habit)
{
    struct origin origin = {class_name, source, .stack = scene_stack(simulation->scene, frames)};
    struct actor actor = {.site = ledger_site(simulation->scene->ledger, &origin),
                          .source = source,
                          .habit = habit,
                          .cohorts = g_array_new(false, true, sizeof(double))};

    g_free(origin.stack.frames);
    g_array_append_val(simulation->actors, actor);
    return actor.site;
}

int simulation_callers(struct simulation *simulation, guint count, struct habit habit)
{
    int first = simulation->actors->len;

    for (guint i = 0; i < count; i++) {
        g_autofree char *frames =
            g_strdup_printf("app.Factory.make:14 app.Callers.call:%u app.Main.main:5", first + i);

        simulation_site(simulation, SOURCE_SAMPLED, "byte[]", frames, habit);
    }
    return first;
}

static double poisson(GRand *random, double mean)
{
    double waited = 0;
    int count = -1;

    for (; waited <= mean; count++)
        waited -= log(1 - g_rand_double(random));
    return count;
}

static double pace(const struct habit *habit, guint step)
{
    if (step < habit->from || (habit->until && step >= habit->until) ||
        (habit->every && (step - habit->from) % habit->every))
        return 0;
    return habit->kept + (step == habit->from ? habit->hoard : 0);
}

static void act(struct simulation *simulation, struct actor *actor)
{
    const struct habit *habit = &actor->habit;
    guint step = simulation->step;
    double born = poisson(simulation->random, pace(habit, step));

    if (step == habit->cleared_at || (habit->cleared_every && step % habit->cleared_every == 0))
        actor->held = actor->true_held = 0;
    g_array_append_val(actor->cohorts, born);
    actor->created += born + poisson(simulation->random, habit->garbage);
    actor->held += born;
    actor->true_held += pace(habit, step);
    if (habit->lifetime && step >= habit->lifetime) {
        actor->held -= g_array_index(actor->cohorts, double, step - habit->lifetime);
        actor->true_held -= pace(habit, step - habit->lifetime);
    }
}

static void report_on(struct simulation *simulation, const struct actor *actor)
{
    struct snapshot *next = &simulation->scene->next;
    bool sampled = actor->source == SOURCE_SAMPLED;
    double weight = sampled ? SAMPLE_BYTES / OBJECT_BYTES : 1, objects = actor->held * weight;
    double variance = objects * (weight - 1);
    double truly = actor->habit.full_at_attach ? 0 : sampled ? actor->true_held * weight : objects;
    struct estimate held = {actor->held, objects, objects * OBJECT_BYTES, variance,
                            variance * OBJECT_BYTES * OBJECT_BYTES};

    *scene_tally(simulation->scene, actor->site) = (struct tally){
        .live = objects,
        .live_bytes = held.bytes,
        .freed = (actor->created - actor->held) * weight,
        .oldest_age_s = simulation->step * simulation->step_s,
        .alive = held,
        .survivors = held,
        .estimated = sampled,
    };
    next->heap.used_bytes += truly * OBJECT_BYTES;
    if (actor->source == SOURCE_FINALIZABLE)
        next->queue.registered += truly;
    next->sampling.kept += actor->created;
}

const struct jvm_report *simulation_run(struct simulation *simulation, guint steps)
{
    struct snapshot *next = &simulation->scene->next;

    next->queue.thread.activity = FINALIZER_IDLE;
    while (steps--) {
        double time_s = (simulation->step + 1) * simulation->step_s;

        next->heap.used_bytes =
            BASE_HEAP_BYTES + simulation->floor_noise_bytes * g_rand_double(simulation->random);
        next->heap.used_bytes += simulation->step % 4 == 3 ? 0 : simulation->dead_bytes;
        next->queue.registered = BASE_REGISTERED;
        next->sampling.kept = 0;
        for (guint i = 0; i < simulation->actors->len; i++) {
            act(simulation, &g_array_index(simulation->actors, struct actor, i));
            report_on(simulation, &g_array_index(simulation->actors, struct actor, i));
        }
        next->heap.used_bytes += simulation->step * simulation->unseen_bytes;
        next->collections++;
        next->old_collections++;
        next->heap.floor_bytes = next->heap.used_bytes;
        next->heap.examined_at_s = time_s;
        scene_record(simulation->scene, time_s);
        simulation->step++;
    }
    return scene_judge(simulation->scene);
}
