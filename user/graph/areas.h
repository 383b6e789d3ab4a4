/* What marking knows of each equal part of a heap's addresses. Its bitmaps are made as they are needed.
 *
 * An object below its area's `stable_top` is *lasting*: collections leave it where it is, so it is marked and
 * counted once. Any other is *passing*, and is marked anew after each collection. */
#pragma once

#include "graph/kinds.h"

struct area {
    uint64_t stable_top;
    uint64_t *marks;
    /* Objects that were marked when there was no room to note them elsewhere. Where a cell has two places for
     * an object, the mark then tells which. */
    uint64_t *spilled;
    uint64_t lasting_bytes;
    uint32_t lasting_stacks; /* of virtual threads, whose locals are found anew in each round */
    GArray *postponed;       /* uint32_t */
    bool has_moved;          /* its lasting objects, in this round */
};

struct areas {
    uint64_t low, bytes;
    guint shift, cell_shift;
    guint count;
    struct area *all;
    uint64_t moved_bytes, moved_stacks; /* that had been counted as lasting */
    guint spilled_in, turn;             /* how many areas have spilled objects, and the next to look at */
};

/* No two objects may start within one cell, and a cell has at most two places where one can. */
void areas_init(struct areas *areas, uint64_t low, uint64_t bytes, guint shift, guint cell_shift);
void areas_clear(struct areas *areas);

/* NULL outside the heap. */
static inline struct area *areas_at(const struct areas *areas, uint64_t address)
{
    return address - areas->low < areas->bytes ? &areas->all[(address - areas->low) >> areas->shift] : NULL;
}

static inline bool areas_is_lasting(const struct areas *areas, uint64_t address)
{
    const struct area *area = areas_at(areas, address);

    return area && address < area->stable_top;
}

static inline uint64_t areas_cell(const struct areas *areas, uint64_t address)
{
    return ((address - areas->low) & ((UINT64_C(1) << areas->shift) - 1)) >> areas->cell_shift;
}

static inline bool areas_is_marked(const struct areas *areas, const struct area *area, uint64_t address)
{
    uint64_t cell = areas_cell(areas, address);

    return area->marks &&
           (area->marks[cell / 64] | (area->spilled ? area->spilled[cell / 64] : 0)) >> cell % 64 & 1;
}

/* gcc drops the call of a function that only prefetches. */
static inline __attribute__((always_inline)) void areas_prefetch_mark(const struct areas *areas,
                                                                      uint64_t address)
{
    const struct area *area = areas_at(areas, address);
    uint64_t word = areas_cell(areas, address) / 64;

    if (area && area->marks)
        __builtin_prefetch(&area->marks[word]);
    if (area && area->spilled)
        __builtin_prefetch(&area->spilled[word]);
}

uint64_t *areas_new_bitmap(const struct areas *areas);

static inline void areas_mark(const struct areas *areas, struct area *area, uint64_t address)
{
    uint64_t cell = areas_cell(areas, address);

    if (G_UNLIKELY(!area->marks))
        area->marks = areas_new_bitmap(areas);
    area->marks[cell / 64] |= UINT64_C(1) << cell % 64;
}

void areas_unmark(const struct areas *areas, uint64_t address);

/* For a marked object. Taking them back gives up to `room` addresses, mostly in ascending order. */
void areas_spill(struct areas *areas, uint64_t address);
guint areas_take_spilled(struct areas *areas, uint64_t *addresses, guint room);

/* Notes an object to come back to in that tier. Taking gives those of one area, as uint64_t. */
void areas_postpone(struct areas *areas, uint64_t address, enum tier tier);
void areas_take_postponed(struct areas *areas, guint index, enum tier tier, GArray *addresses);

/* For the feeder: a collection has emptied it, by moving its objects unless they can only have died. */
void areas_lose(struct areas *areas, guint index, bool may_have_moved);

void areas_unmark_passing(struct areas *areas);
void areas_forget_passing(struct areas *areas);
void areas_forget_all(struct areas *areas);
