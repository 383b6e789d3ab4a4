/* ZGC. JDK 21 holds both kinds, and there the names of the one with a single generation start with X. */
#include "hotspot/gc/layouts.h"

enum {
    GRANULES_SEARCHED = 1 << 12, /* small pages are taken from the lowest addresses */
    GENERATION_HEAD_WORDS = 16,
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

static uint64_t address_of(struct z_names z, const char *name)
{
    g_autofree char *spelt = spell(z, name);
    uint64_t address = library_address(z.jvm->libjvm, spelt);

    vm_expect(z.jvm->vm, address, spelt);
    return address;
}

static uint64_t value_of(struct z_names z, const char *name, size_t size)
{
    return jvm_uint(z.jvm, address_of(z, name), size);
}

/* In a generation, the forwarding table's size and pointer follow its pointer to the page table. */
static uint64_t find_forwardings(struct jvm *jvm, uint64_t generation, uint64_t page_table)
{
    uint64_t words[GENERATION_HEAD_WORDS] = {0};

    jvm_read(jvm, generation, words, sizeof(words));
    for (size_t i = 0; i + 2 < GENERATION_HEAD_WORDS; i++) {
        if (words[i] == page_table && words[i + 1])
            return words[i + 2];
    }
    vm_expect(jvm->vm, false, "ZGC's forwarding tables");
    return 0;
}

static void read_generations(struct z_names z, struct gc_layout *layout, uint64_t page_table)
{
    struct jvm *jvm = z.jvm;
    struct colour_layout *colours = &jvm->objects.colours;
    uint64_t collections = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_total_collections");

    jvm->objects.barrier = BARRIER_COLOUR_SHIFTED;
    layout->heap_low = value_of(z, "ZAddressHeapBase", WORD);
    layout->young_tracer = vtable_of(jvm, "ZMinorTracer");
    vm_expect(jvm->vm, layout->young_tracer, "ZMinorTracer");
    layout->z.generations[GENERATION_YOUNG] = value_of(z, "_ZN11ZGeneration6_youngE", WORD);
    layout->z.generations[GENERATION_OLD] = value_of(z, "_ZN11ZGeneration4_oldE", WORD);
    colours->good_mask_at[GENERATION_YOUNG] = address_of(z, "ZPointerRemappedYoungMask");
    colours->good_mask_at[GENERATION_OLD] = address_of(z, "ZPointerRemappedOldMask");
    /* A generation's sequence number is not exported. It starts at 1, and rises with the heap's count of all
     * collections, or with the count of full ones that follows it. */
    layout->z.cycle_bias = 1;
    for (int i = 0; i < GENERATIONS; i++) {
        colours->forwardings[i] = find_forwardings(jvm, layout->z.generations[i], page_table);
        layout->z.cycle_at[i] = collections + i * sizeof(uint32_t);
    }
}

/* The heap is mapped once for each colour. We name objects by the colour that they have between cycles. */
static void read_single_generation(struct z_names z, struct gc_layout *layout, uint64_t heap)
{
    struct colour_layout *colours = &z.jvm->objects.colours;

    z.jvm->objects.barrier = BARRIER_COLOUR;
    layout->heap_low = value_of(z, "%AddressMetadataRemapped", WORD);
    layout->z.cycle_at[GENERATION_YOUNG] = address_of(z, "%GlobalSeqNum");
    colours->stale_mask_at = address_of(z, "%AddressWeakBadMask");
    colours->forwardings[GENERATION_YOUNG] = jvm_word(
        z.jvm, heap + offset_of(z, "%Heap::_forwarding_table") + offset_of(z, "%ForwardingTable::_map") +
                   offset_of(z, "%GranuleMapForForwarding::_map"));
}

/* The live map follows the page's top. Since JDK 25 it starts with the size of a segment, and allocates its
 * bitmap late. */
static uint32_t find_live_map(struct z_names z, const struct z_layout *layout)
{
    const struct jvm *jvm = z.jvm;
    uint32_t after_top = offset_of(z, "%Page::_top") + WORD;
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
    layout->page_live_map = find_live_map(z, layout);
    layout->alignment_shifts[0] = z.jvm->objects.alignment_shift;
    layout->alignment_shifts[1] = value_of(z, "%ObjectAlignmentMediumShift", 1) % 64;
    layout->alignment_shifts[2] = Z_GRANULE_SHIFT;
    vm_expect(z.jvm->vm, offset_of(z, "%Page::_type") == 0 && offset_of(z, "%Page::_seqnum") == PAGE_CYCLE,
              "ZGC's pages");
}

static void read_forwarding_layout(struct z_names z, struct colour_layout *colours)
{
    colours->offset_mask = value_of(z, "%AddressOffsetMask", WORD);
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

void z_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    bool has_both = vm_has(jvm->vm, "XHeap");
    struct z_names z = {jvm, has_both && !vm_flag(jvm->vm, "ZGenerational", sizeof(bool)) ? 'X' : 'Z'};
    uint64_t heap = jvm->heap + offset_of(z, "%CollectedHeap::_heap");
    uint64_t page_table = heap + offset_of(z, "%Heap::_page_table");

    layout->is_generational =
        z.initial == 'Z' && vm_has(jvm->vm, "ZGlobalsForVMStructs::_ZPointerLoadGoodMask");
    read_forwarding_layout(z, &jvm->objects.colours);
    read_pages(z, &layout->z, page_table);
    if (layout->is_generational)
        read_generations(z, layout, page_table);
    else
        read_single_generation(z, layout, heap);
    layout->used[0].top = used_bytes_address(z, heap);
    jvm->objects.heap_low = layout->heap_low;
    jvm->objects.heap_high = layout->heap_high = layout->heap_low + jvm->objects.colours.offset_mask + 1;
    vm_expect(jvm->vm, layout->heap_low && !(layout->heap_low & jvm->objects.colours.offset_mask),
              "ZGC's address space");
}
