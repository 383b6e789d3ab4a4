/* The terrain of HotSpot's collectors. */
#pragma once

#include "hotspot/gc/collector.h"
#include "runtime/terrain.h"

struct spaces {
    struct terrain terrain;
    const struct jvm *jvm;
    struct gc_layout gc;
    uint64_t in_pause_at, collections_at;
    uint32_t buffer_end;
    uint32_t region_type, old_mask, humongous_mask; /* G1 */
    uint32_t trash_state, humongous_states;         /* Shenandoah */
};

/* Sets up the areas too. */
bool spaces_init(struct spaces *spaces, struct jvm *jvm, const struct gc_layout *gc, struct areas *areas,
                 GError **error);

/* plots.c. What a collector's own tables say. False while it is moving objects. */
bool plots_read(struct spaces *spaces);
void plots_read_layout(struct spaces *spaces, struct jvm *jvm);
