/* Where a compiled frame has its references at a call. The collector updates these words and no others. */
#pragma once

#include "hotspot/jvm.h"

enum {
    OOP_MAP_WORDS = 512 /* from the frame's stack pointer; the last ones may be its caller's */
};

struct oop_map {
    uint8_t words[OOP_MAP_WORDS / 8];
    bool has_registers;
};

void oop_maps_read_layout(struct vmstructs *vm, struct oop_map_layout *layout);

/* False if there is none for this pc, or if it lists a word beyond the limit. */
bool oop_map_read(const struct jvm *jvm, uint64_t pc, struct oop_map *map);

static inline bool oop_map_lists(const struct oop_map *map, uint64_t word)
{
    return word < OOP_MAP_WORDS && map->words[word / 8] >> word % 8 & 1;
}
