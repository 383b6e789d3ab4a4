/* ZGC. JDK 21 holds both kinds, and there the names of the one with a single generation start with X. */
#include "hotspot/gc/layouts.h"

enum {
    GRANULES_SEARCHED = 1 << 12, /* small pages are taken from the lowest addresses */
    HEAP_WORDS_LIMIT = 4096,
    LIVE_MAP_SEGMENTS = 64,
    LIVE_MAP_BITS = 40, /* see struct z_live_map */
    PAGE_CYCLE = 4,
};

struct z_names {
    struct jvm *jvm;
    char initial;
};

static char *spell(struct z_names z, const char *name)
{
    char **parts = g_strsplit(name, "%", -1);
    char *spelt = g_strjoinv((char[]){z.initial, 0}, parts);

    g_strfreev(parts);
    return spelt;
}

static uint32_t offset_of(struct z_names z, const char *name)
{
    g_autofree char *spelt = spell(z, name);

    return vm_offset(z.jvm->vm, spelt);
}

/* The collector's globals are exported through a table of pointers. */
static uint64_t global_address(struct z_names z, const char *name)
{
    g_autofree char *table = spell(z, "%GlobalsForVMStructs::_instance_p");
    g_autofree char *member = g_strconcat("%GlobalsForVMStructs::_", name, NULL);

    return jvm_word(z.jvm, vm_static(z.jvm->vm, table, WORD) + offset_of(z, member));
}

/* ZGeneration, as far as its forwarding table. */
struct generation_head {
    uint64_t vtable;
    uint8_t id;
    uint64_t page_allocator, page_table;
    uint64_t granules, forwardings;
};

/* Both are members of the heap, and are not exported. */
static void find_generations(struct z_names z, struct gc_layout *layout, uint64_t heap)
{
    struct colour_layout *colours = &z.jvm->objects.colours;
    uint64_t page_table = heap + offset_of(z, "%Heap::_page_table");
    uint64_t page_allocator = heap + offset_of(z, "%Heap::_page_allocator");

    size_t bytes = MIN(offset_of(z, "%Heap"), HEAP_WORDS_LIMIT * WORD);
    g_autofree uint8_t *copy = g_malloc0(bytes);
    struct generation_head head;

    jvm_read(z.jvm, heap, copy, bytes);
    for (size_t at = 0; at + sizeof(head) <= bytes; at += WORD) {
        memcpy(&head, copy + at, sizeof(head));
        if (head.page_allocator == page_allocator && head.page_table == page_table && head.id < GENERATIONS) {
            layout->z.generations[head.id] = heap + at;
            colours->forwardings[head.id] = head.forwardings;
        }
    }
    vm_expect(z.jvm->vm, colours->forwardings[GENERATION_YOUNG] && colours->forwardings[GENERATION_OLD],
              "ZGC's forwarding tables");
}

static void read_generations(struct z_names z, struct gc_layout *layout, uint64_t heap)
{
    struct jvm *jvm = z.jvm;
    uint64_t collections = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_total_collections");

    jvm->objects.barrier = BARRIER_COLOUR_SHIFTED;
    jvm->objects.colours.mask_at = global_address(z, "ZPointerLoadGoodMask");
    layout->heap_low = jvm->objects.colours.offset_mask + 1;
    find_generations(z, layout, heap);
    /* A generation's sequence number is not exported. It starts at 1, and rises with the heap's count of all
     * collections, or with the count of full ones that follows it. */
    layout->z.cycle_bias = 1;
    for (int i = 0; i < GENERATIONS; i++)
        layout->z.cycle_at[i] = collections + i * sizeof(uint32_t);
}

/* The heap is mapped once for each colour. We name objects by the colour that they have between cycles. */
static void read_single_generation(struct z_names z, struct gc_layout *layout, uint64_t heap)
{
    struct colour_layout *colours = &z.jvm->objects.colours;

    z.jvm->objects.barrier = BARRIER_COLOUR;
    layout->heap_low = jvm_word(z.jvm, global_address(z, "%AddressMetadataFinalizable")) >> 1;
    layout->z.cycle_at[GENERATION_YOUNG] = global_address(z, "%GlobalSeqNum");
    colours->mask_at = global_address(z, "%AddressWeakBadMask");
    colours->forwardings[GENERATION_YOUNG] = jvm_word(
        z.jvm, heap + offset_of(z, "%Heap::_forwarding_table") + offset_of(z, "%ForwardingTable::_map") +
                   offset_of(z, "%GranuleMapForForwarding::_map"));
}

/* The live map follows the page's top. Since JDK 25 it starts with the size of a segment, and allocates its
 * bitmap late. */
static uint32_t find_live_map(struct z_names z, const struct z_layout *layout)
{
    const struct jvm *jvm = z.jvm;
    uint32_t after_top = layout->page_top + WORD;
    uint64_t bits = 2ULL << (Z_GRANULE_SHIFT - jvm->objects.alignment_shift);
    g_autofree uint64_t *pages = g_new0(uint64_t, GRANULES_SEARCHED);

    jvm_read(jvm, layout->pages, pages, GRANULES_SEARCHED * sizeof(*pages));
    for (uint64_t i = 0; i < GRANULES_SEARCHED; i++) {
        if (!pages[i] || jvm_word(jvm, pages[i] + layout->page_start) != i << Z_GRANULE_SHIFT)
            continue;
        if (jvm_word(jvm, pages[i] + after_top + LIVE_MAP_BITS) == bits)
            return after_top;
        if (jvm_uint(jvm, pages[i] + after_top, sizeof(uint32_t)) == bits / LIVE_MAP_SEGMENTS)
            return after_top + WORD;
    }
    vm_expect(jvm->vm, false, "ZGC's live maps");
    return 0;
}

static void read_pages(struct z_names z, struct z_layout *layout, uint64_t page_table)
{
    layout->pages = jvm_word(z.jvm, page_table + offset_of(z, "%PageTable::_map") +
                                        offset_of(z, "%GranuleMapForPageTable::_map"));
    layout->page_start = offset_of(z, "%Page::_virtual") + offset_of(z, "%VirtualMemory::_start");
    layout->page_top = offset_of(z, "%Page::_top");
    layout->forwarding_users = offset_of(z, "%Forwarding::_ref_count");
    vm_expect(z.jvm->vm, offset_of(z, "%Page::_type") == 0 && offset_of(z, "%Page::_seqnum") == PAGE_CYCLE,
              "ZGC's pages");
}

static void read_forwarding_layout(struct z_names z, struct colour_layout *colours)
{
    colours->offset_mask = jvm_word(z.jvm, global_address(z, "%AddressOffsetMask"));
    colours->forwarding_start =
        offset_of(z, "%Forwarding::_virtual") + offset_of(z, "%VirtualMemory::_start");
    colours->forwarding_shift = offset_of(z, "%Forwarding::_object_alignment_shift");
    colours->forwarding_length =
        offset_of(z, "%Forwarding::_entries") + offset_of(z, "%AttachedArrayForForwarding::_length");
    colours->forwarding_bytes = offset_of(z, "%Forwarding");
}

/* Since JDK 25 only the use of each NUMA node is exported. Their sum follows the greatest capacity. */
static uint64_t used_bytes_address(struct z_names z, uint64_t heap)
{
    uint64_t allocator = heap + offset_of(z, "%Heap::_page_allocator");

    if (vm_has(z.jvm->vm, "ZPageAllocator::_used"))
        return allocator + offset_of(z, "%PageAllocator::_used");
    return allocator + offset_of(z, "ZPageAllocator::_max_capacity") + WORD;
}

static struct z_names names_of(struct jvm *jvm)
{
    bool has_both = vm_has(jvm->vm, "XHeap");

    return (struct z_names){jvm, has_both && !vm_flag(jvm->vm, "ZGenerational", sizeof(bool)) ? 'X' : 'Z'};
}

void z_spaces_read(struct jvm *jvm, struct gc_layout *layout)
{
    struct z_names z = names_of(jvm);
    uint64_t heap = jvm->heap + offset_of(z, "%CollectedHeap::_heap");

    layout->is_generational =
        z.initial == 'Z' && vm_has(jvm->vm, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask");
    read_forwarding_layout(z, &jvm->objects.colours);
    read_pages(z, &layout->z, heap + offset_of(z, "%Heap::_page_table"));
    (layout->is_generational ? read_generations : read_single_generation)(z, layout, heap);
    layout->used[0].top = used_bytes_address(z, heap);
    jvm->objects.heap_low = layout->heap_low;
    jvm->objects.heap_high = layout->heap_high = layout->heap_low + jvm->objects.colours.offset_mask + 1;
    vm_expect(jvm->vm, layout->heap_low && !(layout->heap_low & jvm->objects.colours.offset_mask),
              "ZGC's address space");
}

void z_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    struct z_names z = names_of(jvm);
    g_autofree char *medium_shift = spell(z, "%ObjectAlignmentMediumShift");
    uint64_t medium_shift_at = library_address(jvm->libjvm, medium_shift);

    vm_expect(jvm->vm, medium_shift_at, medium_shift);
    layout->z.page_live_map = find_live_map(z, &layout->z);
    layout->z.alignment_shifts[0] = jvm->objects.alignment_shift;
    layout->z.alignment_shifts[1] = jvm_uint(jvm, medium_shift_at, 1) % 64;
    layout->z.alignment_shifts[2] = Z_GRANULE_SHIFT;
    if (layout->is_generational) {
        layout->young_tracer = vtable_of(jvm, "ZMinorTracer");
        vm_expect(jvm->vm, layout->young_tracer, "ZMinorTracer");
    }
}
