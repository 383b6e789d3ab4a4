#include "graph/areas.h"

enum {
    WORD_SHIFT = 3,
    TIER_BITS = 4,
};

void areas_init(struct areas *areas, uint64_t low, uint64_t bytes, guint shift, guint cell_shift)
{
    *areas =
        (struct areas){low, bytes, shift, cell_shift, .count = (bytes + (UINT64_C(1) << shift) - 1) >> shift};
    areas->all = g_new0(struct area, areas->count);
}

static size_t bitmap_words(const struct areas *areas)
{
    return (UINT64_C(1) << (areas->shift - areas->cell_shift)) / 64;
}

uint64_t *areas_new_bitmap(const struct areas *areas)
{
    return g_new0(uint64_t, bitmap_words(areas));
}

static uint64_t bottom_of(const struct areas *areas, guint index)
{
    return areas->low + ((uint64_t)index << areas->shift);
}

static void drop_spilled(struct areas *areas, struct area *area)
{
    areas->spilled_in -= area->spilled != NULL;
    g_clear_pointer(&area->spilled, g_free);
}

/* One that was never used is left unwritten, and so takes no memory. */
static void empty(struct areas *areas, struct area *area)
{
    if (!area->marks && !area->stable_top && !area->postponed && !area->has_moved)
        return;
    drop_spilled(areas, area);
    g_free(area->marks);
    g_clear_pointer(&area->postponed, g_array_unref);
    *area = (struct area){0};
}

void areas_forget_all(struct areas *areas)
{
    for (guint i = 0; i < areas->count; i++)
        empty(areas, &areas->all[i]);
    areas->moved_bytes = areas->moved_stacks = 0;
}

void areas_clear(struct areas *areas)
{
    areas_forget_all(areas);
    g_clear_pointer(&areas->all, g_free);
}

void areas_unmark(const struct areas *areas, uint64_t address)
{
    struct area *area = areas_at(areas, address);
    uint64_t cell = areas_cell(areas, address);

    if (area->marks)
        area->marks[cell / 64] &= ~(UINT64_C(1) << cell % 64);
}

void areas_spill(struct areas *areas, uint64_t address)
{
    struct area *area = areas_at(areas, address);
    uint64_t cell = areas_cell(areas, address);

    if (!area->marks)
        return;
    if (!area->spilled) {
        area->spilled = areas_new_bitmap(areas);
        areas->spilled_in++;
    }
    area->spilled[cell / 64] |= UINT64_C(1) << cell % 64;
    if (address % (1U << areas->cell_shift) == 0)
        areas_unmark(areas, address);
}

static guint take_spilled_of(struct areas *areas, guint index, uint64_t *addresses, guint room)
{
    struct area *area = &areas->all[index];
    guint count = 0;

    for (size_t i = 0; i < bitmap_words(areas); i++) {
        for (; area->spilled[i]; area->spilled[i] &= area->spilled[i] - 1) {
            uint64_t bit = area->spilled[i] & -area->spilled[i], cell = i * 64 + __builtin_ctzll(bit);

            if (count == room)
                return count;
            addresses[count++] = bottom_of(areas, index) + (cell << areas->cell_shift) +
                                 (area->marks[i] & bit ? 1U << (areas->cell_shift - 1) : 0);
            area->marks[i] |= bit;
        }
    }
    drop_spilled(areas, area);
    return count;
}

guint areas_take_spilled(struct areas *areas, uint64_t *addresses, guint room)
{
    guint count = 0;

    while (areas->spilled_in && count < room) {
        if (areas->all[areas->turn].spilled)
            count += take_spilled_of(areas, areas->turn, addresses + count, room - count);
        else
            areas->turn = (areas->turn + 1) % areas->count;
    }
    return count;
}

void areas_postpone(struct areas *areas, uint64_t address, enum tier tier)
{
    struct area *area = areas_at(areas, address);
    uint32_t note = (address - bottom_of(areas, area - areas->all)) >> WORD_SHIFT << TIER_BITS | tier;

    area->postponed = area->postponed ?: g_array_new(false, false, sizeof(note));
    g_array_append_val(area->postponed, note);
}

static uint64_t noted_address(const struct areas *areas, guint index, uint32_t note)
{
    return bottom_of(areas, index) + ((uint64_t)(note >> TIER_BITS) << WORD_SHIFT);
}

void areas_take_postponed(struct areas *areas, guint index, enum tier tier, GArray *addresses)
{
    GArray *notes = areas->all[index].postponed;
    guint kept = 0;

    if (!notes)
        return;
    for (guint i = 0; i < notes->len; i++) {
        uint32_t note = g_array_index(notes, uint32_t, i);

        if (note % (1 << TIER_BITS) == tier)
            g_array_append_vals(addresses, &(uint64_t){noted_address(areas, index, note)}, 1);
        else
            g_array_index(notes, uint32_t, kept++) = note;
    }
    g_array_set_size(notes, kept);
}

void areas_lose(struct areas *areas, guint index, bool may_have_moved)
{
    struct area *area = &areas->all[index];

    if (!area->stable_top)
        return;
    areas->moved_bytes += may_have_moved ? area->lasting_bytes : 0;
    areas->moved_stacks += may_have_moved ? area->lasting_stacks : 0;
    empty(areas, area);
    area->has_moved = may_have_moved;
}

static void clear_from(const struct areas *areas, uint64_t *bitmap, uint64_t cell)
{
    if (!bitmap || cell / 64 >= bitmap_words(areas))
        return;
    bitmap[cell / 64] &= (UINT64_C(1) << cell % 64) - 1;
    memset(bitmap + cell / 64 + 1, 0, (bitmap_words(areas) - cell / 64 - 1) * sizeof(*bitmap));
}

void areas_unmark_passing(struct areas *areas)
{
    for (guint i = 0; i < areas->count; i++) {
        struct area *area = &areas->all[i];

        if (area->stable_top) {
            clear_from(areas, area->marks, (area->stable_top - bottom_of(areas, i)) >> areas->cell_shift);
            clear_from(areas, area->spilled, (area->stable_top - bottom_of(areas, i)) >> areas->cell_shift);
        } else if (area->marks) {
            drop_spilled(areas, area);
            g_clear_pointer(&area->marks, g_free);
        }
    }
}

void areas_forget_passing(struct areas *areas)
{
    areas_unmark_passing(areas);
    for (guint i = 0; i < areas->count; i++) {
        struct area *area = &areas->all[i];
        guint kept = 0;

        if (!area->stable_top)
            empty(areas, area);
        for (guint j = 0; area->postponed && j < area->postponed->len; j++) {
            uint32_t note = g_array_index(area->postponed, uint32_t, j);

            if (noted_address(areas, i, note) < area->stable_top)
                g_array_index(area->postponed, uint32_t, kept++) = note;
        }
        if (area->postponed)
            g_array_set_size(area->postponed, kept);
    }
}
