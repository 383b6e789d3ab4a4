#include "runtime/terrain.h"

#include <sys/sysinfo.h>

#include "base/clock.h"

#define LONGEST_COLLECTION_S 30.0

enum {
    POLL_MS = 2
};

void terrain_init(struct terrain *terrain, const struct terrain_reader *reader, const struct process *process,
                  struct areas *areas)
{
    *terrain =
        (struct terrain){reader, process, areas, g_new0(struct plot, areas->count), .moves_in_pauses = true};
}

void terrain_clear(struct terrain *terrain)
{
    g_clear_pointer(&terrain->plots, g_free);
}

/* The process may claim anything, but cannot use more than the machine has. */
uint64_t terrain_used_bytes(const struct terrain *terrain)
{
    struct sysinfo machine = {0};
    uint64_t bytes = 0;

    for (guint i = 0; i < terrain->areas->count; i++)
        bytes += terrain->plots[i].top ? UINT64_C(1) << terrain->areas->shift : 0;
    sysinfo(&machine);
    return MIN(bytes, (uint64_t)(machine.totalram + machine.totalswap) * machine.mem_unit);
}

static bool has_pulse(const struct terrain *terrain, const struct pulse *before)
{
    struct pulse now;

    return terrain->reader->take_pulse(terrain, &now) && !now.in_pause &&
           now.collections == before->collections && now.colour == before->colour;
}

bool terrain_is_undisturbed(struct terrain *terrain)
{
    return has_pulse(terrain, &terrain->pulse) &&
           (!terrain->has_no_pulse || (terrain->reader->read_plots(terrain) && !terrain->has_losses));
}

static bool await_calm(struct terrain *terrain, struct marker *marker, struct pulse *pulse, GError **error)
{
    for (double deadline_s = now_s() + LONGEST_COLLECTION_S; now_s() < deadline_s;
         process_rest(-1, POLL_MS)) {
        if (!marker_is_wanted(marker))
            return false;
        if (!terrain->reader->take_pulse(terrain, pulse) || !process_is_alive(terrain->process))
            return fail(error, "it ended before its heap was surveyed. If it left a heap dump, give that to "
                               "`jleakbpf why`.");
        if (!pulse->in_pause && terrain->reader->read_plots(terrain) && has_pulse(terrain, pulse))
            return true;
    }
    return fail(error,
                "its collector has been moving objects for %.0f seconds, or it was stopped while it did. Try "
                "again once it runs, or give `jleakbpf why` a heap dump.",
                LONGEST_COLLECTION_S);
}

enum calm terrain_settle(struct terrain *terrain, struct marker *marker, GError **error)
{
    bool pauses = terrain->moves_in_pauses;
    bool was_full, has_moved;
    struct pulse pulse = {0};

    if (!await_calm(terrain, marker, &pulse, error))
        return CALM_NEVER;
    was_full = pauses && pulse.full_collections != terrain->pulse.full_collections;
    has_moved = terrain->has_losses || (pauses && pulse.collections != terrain->pulse.collections);
    for (guint i = 0; has_moved && i < terrain->areas->count; i++) {
        struct plot *plot = &terrain->plots[i];

        if (plot->is_lost || was_full)
            areas_lose(terrain->areas, i, was_full || !plot->is_immobile);
        else if (plot->top && terrain->has_no_pulse)
            plot->age += plot->age < AGE_OF_OLD;
        if (plot->is_lost || plot->settled) {
            plot->is_lost = false;
            plot->settled = terrain->areas->all[i].stable_top;
        }
    }
    terrain->pulse = pulse;
    terrain->has_losses = false;
    return has_moved ? CALM_AFTER_MOVES : CALM_UNCHANGED;
}

void terrain_begin_round(struct terrain *terrain, guint spoiled)
{
    for (guint i = 0; i < terrain->areas->count; i++) {
        if (terrain->plots[i].settled != terrain->plots[i].top)
            terrain->plots[i].settled = terrain->plots[i].top;
    }
    terrain->reader->unsettle(terrain);
    for (guint i = 0; i < terrain->areas->count; i++) {
        const struct plot *plot = &terrain->plots[i];
        struct area *area = &terrain->areas->all[i];

        if (plot->age > (int)spoiled &&
            plot->settled > terrain->areas->low + ((uint64_t)i << terrain->areas->shift))
            area->stable_top = MAX(area->stable_top, plot->settled);
    }
}
