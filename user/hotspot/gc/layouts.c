#include "hotspot/gc/layouts.h"

uint64_t vtable_of(const struct jvm *jvm, const char *class)
{
    const uint64_t header_bytes = 2ULL * WORD; /* the offset to the top, and the type information */
    g_autofree char *symbol = g_strdup_printf("_ZTV%zu%s", strlen(class), class);
    uint64_t address = library_address(jvm->libjvm, symbol);

    return address ? address + header_bytes : 0;
}

void set_moving_phase(struct gc_layout *layout, const char *name)
{
    size_t length = MIN(strlen(name), sizeof(layout->moving_phase));

    memcpy(&layout->moving_phase, name, length);
    memset(&layout->moving_phase_mask, UINT8_MAX, length);
}

size_t find_heap_bitmap(const struct jvm *jvm, const struct gc_layout *layout, const uint64_t *words,
                        size_t from, size_t count)
{
    uint64_t bits = (layout->heap_high - layout->heap_low) >> jvm->objects.alignment_shift;

    for (size_t i = from; i + 1 < count; i++) {
        /* The heap's own start and size can look the same. */
        if (words[i] && words[i] != layout->heap_low && words[i] % WORD == 0 && words[i + 1] == bits)
            return i;
    }
    return count;
}

void add_used_space(struct jvm *jvm, struct gc_layout *layout, uint64_t space, const char *top,
                    const char *bottom)
{
    struct used_term *term = layout->used;

    while (term->top && term < layout->used + USED_TERMS - 1)
        term++;
    *term = (struct used_term){space + vm_offset(jvm->vm, top), space + vm_offset(jvm->vm, bottom)};
}
