/* Between collector.c and the file of each collector. What these do not find fails vm_check. */
#pragma once

#include "hotspot/jvm.h"

/* Where objects lie, which takes no symbols. */
void serial_spaces_read(struct jvm *jvm, struct gc_layout *layout);
void parallel_spaces_read(struct jvm *jvm, struct gc_layout *layout);
void g1_spaces_read(struct jvm *jvm, struct gc_layout *layout);
void z_spaces_read(struct jvm *jvm, struct gc_layout *layout);
void shenandoah_spaces_read(struct jvm *jvm, struct gc_layout *layout);

/* What else it takes to follow them. */
void serial_layout_read(struct jvm *jvm, struct gc_layout *layout);
void parallel_layout_read(struct jvm *jvm, struct gc_layout *layout);
void g1_layout_read(struct jvm *jvm, struct gc_layout *layout);

void z_layout_read(struct jvm *jvm, struct gc_layout *layout);
void shenandoah_layout_read(struct jvm *jvm, struct gc_layout *layout);

/* What the first word of an object of this C++ class holds, or 0. */
uint64_t vtable_of(const struct jvm *jvm, const char *class);

/* The phase of a full collection at whose start the new addresses can be read. */
void set_moving_phase(struct gc_layout *layout, const char *name);

static inline uint64_t heap_words(const struct gc_layout *layout)
{
    return (layout->heap_high - layout->heap_low) / WORD;
}

/* In `words`, the index of the next BitMap (a pointer, then a size) with a bit for each place where an object
 * can start; `count` if there is none. */
size_t find_heap_bitmap(const struct jvm *jvm, const struct gc_layout *layout, const uint64_t *words,
                        size_t from, size_t count);

/* Counts a ContiguousSpace or a MutableSpace in the heap's occupancy. Given are the names of its two fields.
 */
void add_used_space(struct jvm *jvm, struct gc_layout *layout, uint64_t space, const char *top,
                    const char *bottom);
