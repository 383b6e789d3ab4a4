/* Which parts of a running heap its collector leaves alone, and whether it has moved anything since we
 * looked.
 */
#pragma once

#include "graph/marker.h"
#include "target/process.h"

enum {
    AGE_OF_OLD = 1 << 30,
    AGE_UNTOLD = -1, /* we count the collections that it outlasts */
};

/* One for each of the marker's areas. */
struct plot {
    uint64_t top;      /* 0 if it is empty */
    uint64_t settled;  /* all below was allocated before the round began */
    uint64_t identity; /* changes if the collector has made it anew */
    int32_t age;       /* in collections */
    bool is_immobile;  /* it is one object's, which only a full collection could move */
    bool is_lost;      /* since the areas were last told */
    bool is_forwarded; /* ZGC: a stale reference into it may need a look-up */
};

struct pulse {
    uint32_t collections, full_collections;
    uint64_t colour; /* ZGC's current mask */
    bool in_pause;
};

struct terrain;

/* A runtime's part. */
struct terrain_reader {
    bool (*take_pulse)(const struct terrain *terrain, struct pulse *pulse);
    bool (*read_plots)(struct terrain *terrain); /* false while the collector is moving objects */
    void (*unsettle)(struct terrain *terrain);   /* lowers `settled` wherever objects are still being made */
};

struct terrain {
    const struct terrain_reader *reader;
    const struct process *process;
    struct areas *areas;
    struct plot *plots;
    struct pulse pulse;
    bool has_losses;
    bool moves_in_pauses;
    bool has_no_pulse; /* it counts no collections, so only its plots tell */
};

/* Once the areas are set up. */
void terrain_init(struct terrain *terrain, const struct terrain_reader *reader, const struct process *process,
                  struct areas *areas);
void terrain_clear(struct terrain *terrain);

uint64_t terrain_used_bytes(const struct terrain *terrain);

/* As the feeder's functions of these names. */
bool terrain_is_undisturbed(struct terrain *terrain);
enum calm terrain_settle(struct terrain *terrain, struct marker *marker, GError **error);
void terrain_begin_round(struct terrain *terrain, guint spoiled);

/* NULL outside the heap. */
static inline const struct plot *terrain_plot(const struct terrain *terrain, uint64_t address)
{
    uint64_t offset = address - terrain->areas->low;

    return offset < terrain->areas->bytes ? &terrain->plots[offset >> terrain->areas->shift] : NULL;
}
