/* A map is an offset and a place. Unless it is only that, two words follow about registers, then perhaps a
 * list of inner pointers, then a bitmap of slots, and one of locks if the first one's last bit says so. */
#include "openj9/stack_maps.h"

#include <string.h>

#define HAS_INNER_POINTERS 0x80000000U

enum {
    IS_ONLY_A_PLACE = 1,
    CALLER_SHIFT = 2,
    INDEX_SHIFT = 15,
    HAS_LOCKS = 0x80,
    INT_BYTES = 4,
};

struct bytecode_place bytecode_place_unpack(uint32_t bits)
{
    return (struct bytecode_place){(int32_t)(bits << (32 - INDEX_SHIFT)) >> (32 - INDEX_SHIFT + CALLER_SHIFT),
                                   (int32_t)bits >> INDEX_SHIFT};
}

size_t stack_maps_most_bytes(const struct stack_maps *maps)
{
    return maps->count *
           (4 * sizeof(uint32_t) + 2 * (size_t)maps->slot_bytes + (maps->has_inner_pointers ? 256 : 0));
}

/* 0 past the end. */
static uint32_t number_at(const struct stack_maps *maps, size_t at, size_t size)
{
    uint32_t value = 0;

    if (at + size <= maps->size)
        memcpy(&value, maps->bytes + at, size);
    return value;
}

/* From behind its place. */
static size_t skip_registers_and_slots(const struct stack_maps *maps, size_t at)
{
    bool has_inner_pointers =
        maps->has_inner_pointers && number_at(maps, at + INT_BYTES, INT_BYTES) & HAS_INNER_POINTERS;

    at += 2 * sizeof(uint32_t);
    at += has_inner_pointers ? 1 + number_at(maps, at, 1) : 0;
    at += maps->slot_bytes;
    return at + (number_at(maps, at - 1, 1) & HAS_LOCKS ? maps->slot_bytes : 0);
}

/* The call itself ends just before the offset. If no map is that early, the first one may begin there. */
bool stack_maps_find(const struct stack_maps *maps, uint64_t offset, struct bytecode_place *place)
{
    size_t offset_bytes = maps->has_wide_offsets ? INT_BYTES : sizeof(uint16_t), at = 0;

    for (uint32_t i = 0; i < maps->count; i++) {
        uint32_t start = number_at(maps, at, offset_bytes),
                 bits = number_at(maps, at + offset_bytes, INT_BYTES);

        at += offset_bytes + INT_BYTES;
        if (at > maps->size)
            return false;
        if (start >= offset + (i == 0))
            return i > 0;
        *place = bytecode_place_unpack(bits);
        at = bits & IS_ONLY_A_PLACE ? at : skip_registers_and_slots(maps, at);
    }
    return maps->count;
}
