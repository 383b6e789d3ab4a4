/* From a stored reference to where its object is now, under any collector. Both sides compile this file,
 * after objects.h. Before including it, define:
 *
 *   heap_handle, OBJECT_LAYOUT(heap)
 *   heap_uint(heap, address, size)      memory of the JVM; 0 if it is unreadable
 */
#pragma once

#include "bpf/hotspot/jvm/z_forwarding.h"

/* The low half-word of a generational ZGC pointer. Exactly one remapped bit is set, or clear where they are
 * inverted. */
enum {
    Z_COLOUR_BITS = 16,
    Z_REMAPPED_SHIFT = 12,
    Z_REMAPPED_BITS = 0xf << Z_REMAPPED_SHIFT,
    /* Each generation flips between these two of the four, and the others, as it begins to move objects. */
    Z_FIRST_YOUNG_BITS = 0x5 << Z_REMAPPED_SHIFT,
    Z_FIRST_OLD_BITS = 0x3 << Z_REMAPPED_SHIFT,
    Z_REMEMBERED_BITS = 3 << 4,
};

static inline __u64 z_remapped_bit(__u64 pointer)
{
    return (Z_INVERTS_REMAPPED ? ~pointer : pointer) & Z_REMAPPED_BITS;
}

static inline __u64 z_uncoloured(__u64 pointer)
{
    return z_remapped_bit(pointer) ? z_address_above(pointer, z_remapped_bit(pointer)) : 0;
}

/* Which generation has moved objects since this pointer was stored (ZBarrier::remap_generation), or
 * GENERATIONS. */
static inline __attribute__((always_inline)) enum generation z_stale_in(heap_handle heap, __u64 pointer)
{
    __u64 good = z_remapped_bit(heap_uint(heap, OBJECT_LAYOUT(heap).colours.mask_at, WORD)),
          own = z_remapped_bit(pointer);
    bool young_good = !(own & Z_FIRST_YOUNG_BITS) == !(good & Z_FIRST_YOUNG_BITS);
    bool old_good = !(own & Z_FIRST_OLD_BITS) == !(good & Z_FIRST_OLD_BITS);

    if (young_good || old_good)
        return !young_good ? GENERATION_YOUNG : !old_good ? GENERATION_OLD : GENERATIONS;
    if ((pointer & Z_REMEMBERED_BITS) == Z_REMEMBERED_BITS)
        return GENERATION_OLD;
    return z_forwarding_of(heap, GENERATION_YOUNG, z_uncoloured(pointer)) ? GENERATION_YOUNG : GENERATION_OLD;
}

/* For a reference of full width, as handles and the JVM's own fields hold. */
SLOW_PATH __u64 resolve_reference(heap_handle heap, __u64 stored)
{
    __u64 mark;

    switch (stored ? OBJECT_LAYOUT(heap).barrier : BARRIER_NONE) {
    case BARRIER_FORWARDING:
        mark = heap_uint(heap, stored, WORD);
        return is_forwarded(mark) && mark > MARK_TAG_MASK ? mark & ~(__u64)MARK_TAG_MASK : stored;
    case BARRIER_COLOUR:
        return z_remapped(heap,
                          stored & heap_uint(heap, OBJECT_LAYOUT(heap).colours.mask_at, WORD)
                              ? GENERATION_YOUNG
                              : GENERATIONS,
                          stored);
    case BARRIER_COLOUR_SHIFTED:
        return stored >> Z_COLOUR_BITS ? z_remapped(heap, z_stale_in(heap, stored), z_uncoloured(stored)) : 0;
    default:
        return stored;
    }
}

static inline __attribute__((always_inline)) __u64 widen_reference(heap_handle heap, __u64 narrow)
{
    return narrow ? OBJECT_LAYOUT(heap).reference_base + (narrow << OBJECT_LAYOUT(heap).reference_shift) : 0;
}

/* The object that a field of a Java object refers to. */
static inline __attribute__((always_inline)) __u64 load_reference(heap_handle heap, __u64 field)
{
    __u64 stored = OBJECT_LAYOUT(heap).narrow_references ? widen_reference(heap, heap_uint(heap, field, 4))
                                                         : heap_uint(heap, field, WORD);

    return OBJECT_LAYOUT(heap).barrier == BARRIER_NONE ? stored : resolve_reference(heap, stored);
}

/* The object that a C++ field of the JVM refers to, directly or through a handle. */
static inline __attribute__((always_inline)) __u64 load_root(heap_handle heap, __u64 field, bool is_handle)
{
    __u64 stored = heap_uint(heap, is_handle ? heap_uint(heap, field, WORD) : field, WORD);

    return OBJECT_LAYOUT(heap).barrier == BARRIER_NONE ? stored : resolve_reference(heap, stored);
}
