/* The maps that the compiler keeps for a method's calls, in the order of their pcs. Each holds until the
 * next. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct stack_maps {
    const uint8_t *bytes;
    size_t size;
    uint32_t count;
    uint32_t slot_bytes; /* of a bitmap of the frame's slots */
    bool has_wide_offsets, has_inner_pointers;
};

struct bytecode_place {
    int32_t caller; /* the index of an inlined call; negative in the compiled method itself */
    int32_t index;
};

/* From a TR_ByteCodeInfo. */
struct bytecode_place bytecode_place_unpack(uint32_t bits);

/* The most that so many maps can take. */
size_t stack_maps_most_bytes(const struct stack_maps *maps);

/* `offset` is that of a return address, from the method's start. False if no map has it. */
bool stack_maps_find(const struct stack_maps *maps, uint64_t offset, struct bytecode_place *place);
