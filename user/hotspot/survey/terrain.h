/* Which parts of a running heap its collector leaves alone, and whether it has moved anything since we
 * looked.
 */
#pragma once

#include "graph/marker.h"
#include "hotspot/gc/collector.h"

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

struct terrain {
    const struct jvm *jvm;
    struct gc_layout gc;
    struct areas *areas;
    struct plot *plots;
    struct pulse pulse;
    bool has_losses;
    uint64_t in_pause_at, collections_at;
    uint32_t buffer_end;
    uint32_t region_type, old_mask, humongous_mask; /* G1 */
    uint32_t trash_state, humongous_states;         /* Shenandoah */
};

/* Sets up the areas too. */
bool terrain_init(struct terrain *terrain, struct jvm *jvm, const struct gc_layout *gc, struct areas *areas,
                  GError **error);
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

/* plots.c. What a collector's own tables say. False while it is moving objects. */
bool plots_read(struct terrain *terrain);
void plots_read_layout(struct terrain *terrain, struct jvm *jvm);
