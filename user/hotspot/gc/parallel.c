#include "hotspot/gc/layouts.h"

enum {
    MARK_BITMAP_WORDS = 16, /* covers a ParMarkBitMap of any release */
    REGION_WORDS = 65536,
    BLOCKS_PER_REGION = 512,
};

/* ParallelCompactData, which VMStructs lacks. */
struct summary_data {
    uint64_t heap_start;
    uint64_t region_space, reserved_bytes, regions, region_count;
    uint64_t block_space, blocks, block_count;
};

static void read_summary(struct jvm *jvm, struct gc_layout *layout)
{
    struct summary_data data = {0};
    uint64_t regions = (heap_words(layout) + REGION_WORDS - 1) / REGION_WORDS;

    jvm_read(jvm, library_address(jvm->libjvm, "_ZN17PSParallelCompact13_summary_dataE"), &data,
             sizeof(data));
    vm_expect(jvm->vm,
              data.heap_start == layout->heap_low && data.region_count == regions &&
                  (data.block_count + BLOCKS_PER_REGION - 1) / BLOCKS_PER_REGION == regions,
              "Parallel's summary data");
    layout->forwarding = FORWARDING_SUMMARY;
    layout->summary.regions = data.regions;
    layout->summary.blocks = data.blocks;
    set_moving_phase(layout, "post compact");
}

static void read_compaction(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t address = library_address(jvm->libjvm, "_ZN17PSParallelCompact12_mark_bitmapE");
    uint64_t words[MARK_BITMAP_WORDS] = {0};
    size_t begins, ends;

    jvm_read(jvm, address, words, sizeof(words));
    begins = find_heap_bitmap(jvm, layout, words, 0, MARK_BITMAP_WORDS);
    ends = find_heap_bitmap(jvm, layout, words, begins + 1, MARK_BITMAP_WORDS);
    vm_expect(jvm->vm, words[0] == layout->heap_low && begins < MARK_BITMAP_WORDS, "Parallel's mark bitmap");
    layout->full_marks_in_bitmap = true;
    layout->bitmap_words = address + begins * WORD;
    /* The bitmap of object ends went when the collector began to forward objects. */
    if (ends == MARK_BITMAP_WORDS) {
        set_moving_phase(layout, "adjust pointers");
        return;
    }
    layout->summary.end_bits = words[ends];
    read_summary(jvm, layout);
}

static void add_space(struct jvm *jvm, struct gc_layout *layout, uint64_t generation, const char *field)
{
    add_used_space(jvm, layout, jvm_word(jvm, generation + vm_offset(jvm->vm, field)), "MutableSpace::_top",
                   "MutableSpace::_bottom|ImmutableSpace::_bottom");
}

void parallel_spaces_read(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t young = vm_static(jvm->vm, "ParallelScavengeHeap::_young_gen", WORD);

    layout->young_space = young + vm_offset(jvm->vm, "PSYoungGen::_reserved");
    add_space(jvm, layout, young, "PSYoungGen::_eden_space");
    add_space(jvm, layout, young, "PSYoungGen::_from_space");
    add_space(jvm, layout, young, "PSYoungGen::_to_space");
    add_space(jvm, layout, vm_static(jvm->vm, "ParallelScavengeHeap::_old_gen", WORD),
              "PSOldGen::_object_space");
}

void parallel_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    if (vm_has(jvm->vm, "-UseParallelOldGC") && !vm_flag(jvm->vm, "UseParallelOldGC", sizeof(bool)))
        set_moving_phase(layout, "phase 3");
    else
        read_compaction(jvm, layout);
}
