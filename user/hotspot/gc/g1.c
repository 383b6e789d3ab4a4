/* G1's collection-set table and mark bitmaps are not in VMStructs. They are found by what they must hold. */
#include "hotspot/gc/layouts.h"

enum {
    HEAP_OBJECT_WORDS_LIMIT = 1024,
    MARKER_WORDS = 192,       /* of G1ConcurrentMark, as far as its bitmaps and the pointers to them */
    BITMAP_FIELDS_WORDS = 10, /* from a mark bitmap's covered range to the end of its BitMap */
    REGION_COUNT_LIMIT = 1 << 20,
};

struct biased_array {
    uint64_t base, length, element_bytes, shift;
};

static struct biased_array read_biased_array(struct jvm *jvm, const struct gc_layout *layout, uint64_t at)
{
    struct vmstructs *vm = jvm->vm;
    uint64_t bias = jvm_word(jvm, at + vm_offset(vm, "G1HeapRegionTable::_bias"));
    uint64_t biased_base = jvm_word(jvm, at + vm_offset(vm, "G1HeapRegionTable::_biased_base"));
    struct biased_array array = {
        .base = jvm_word(jvm, at + vm_offset(vm, "G1HeapRegionTable::_base")),
        .length = jvm_word(jvm, at + vm_offset(vm, "G1HeapRegionTable::_length")),
        .shift = jvm_uint(jvm, at + vm_offset(vm, "G1HeapRegionTable::_shift_by"), sizeof(uint32_t)),
    };

    if (bias && array.shift < 32 && array.length <= REGION_COUNT_LIMIT &&
        bias << array.shift == layout->heap_low &&
        array.length << array.shift == layout->heap_high - layout->heap_low)
        array.element_bytes = (array.base - biased_base) / bias;
    return array;
}

static void read_regions(struct jvm *jvm, struct gc_layout *layout)
{
    struct vmstructs *vm = jvm->vm;
    uint64_t manager = jvm->heap + vm_offset(vm, "G1CollectedHeap::_hrm");
    struct biased_array table = read_biased_array(
        jvm, layout, manager + vm_offset(vm, "G1HeapRegionManager::_regions|HeapRegionManager::_regions"));

    vm_expect(vm, table.element_bytes == WORD, "G1's regions");
    layout->g1.regions = table.base;
    layout->region_count = table.length;
    layout->region_shift = table.shift;
    layout->g1.region_top = vm_offset(
        vm, "G1HeapRegion::_top|HeapRegion::_top|G1ContiguousSpace::_top|G1OffsetTableContigSpace::_top");
}

static void find_collection_set(struct jvm *jvm, struct gc_layout *layout, const uint64_t *heap, size_t count)
{
    uint64_t of_attributes = vtable_of(jvm, "G1HeapRegionAttrBiasedMappedArray");
    uint64_t vtable = of_attributes ?: vtable_of(jvm, "G1InCSetStateFastTestBiasedMappedArray");
    struct biased_array table = {0};

    for (size_t i = 0; i < count && vtable && !table.element_bytes; i++) {
        if (heap[i] == vtable)
            table = read_biased_array(jvm, layout, jvm->heap + i * WORD);
    }
    /* An attribute has a remembered-set flag before its type; the older state is the type alone. */
    layout->g1.attributes = table.base;
    layout->g1.attribute_bytes = table.element_bytes;
    layout->g1.attribute_type = of_attributes ? 1 : 0;
    layout->g1.young_type = of_attributes ? 0 : 1;
    vm_expect(jvm->vm,
              table.element_bytes > layout->g1.attribute_type && table.element_bytes <= ATTRIBUTE_BYTES_LIMIT,
              "G1's collection-set table");
}

/* Up to JDK 19 there are two, and pointers to the previous and to the next one stand side by side. We search
 * backwards, as the second bitmap ends in a pointer to itself just before them. */
static bool find_next_bitmap(struct gc_layout *layout, uint64_t marker, const uint64_t *words,
                             const size_t range[2], size_t bits)
{
    for (size_t i = MARKER_WORDS - 1; i-- > 0;) {
        uint64_t first = MIN(words[i], words[i + 1]), second = MAX(words[i], words[i + 1]);

        /* A vtable may come before the range. */
        if (marker + range[0] * WORD - first <= WORD && second - first == (range[1] - range[0]) * WORD) {
            layout->bitmap_holder = marker + (i + 1) * WORD;
            layout->bitmap_words = marker + bits * WORD - first;
            return true;
        }
    }
    return false;
}

/* Whether `marker` is the G1ConcurrentMark: it points back to the heap, and has bitmaps that cover it. */
static bool find_bitmaps_in(struct jvm *jvm, struct gc_layout *layout, uint64_t marker, size_t expected)
{
    uint64_t words[MARKER_WORDS];
    size_t range[2], bits[2], found = 0;

    if (!jvm_read(jvm, marker, words, sizeof(words)) || words[1] != jvm->heap)
        return false;
    for (size_t i = 0; i + BITMAP_FIELDS_WORDS < MARKER_WORDS && found < expected; i++) {
        if (words[i] != layout->heap_low || words[i + 1] != heap_words(layout))
            continue;
        range[found] = i;
        bits[found] = find_heap_bitmap(jvm, layout, words, i + 2, i + BITMAP_FIELDS_WORDS);
        found += bits[found] < i + BITMAP_FIELDS_WORDS;
    }
    if (found < expected)
        return false;
    if (found == 2)
        return find_next_bitmap(layout, marker, words, range, bits[0]);
    layout->bitmap_words = marker + bits[0] * WORD;
    return true;
}

static void find_mark_bitmap(struct jvm *jvm, struct gc_layout *layout, const uint64_t *heap, size_t count)
{
    const int release_with_one_bitmap = 20;
    bool found = false;

    for (size_t i = 0; i < count && !found; i++)
        found = find_bitmaps_in(jvm, layout, heap[i], jvm->release >= release_with_one_bitmap ? 1 : 2);
    vm_expect(jvm->vm, found, "G1's mark bitmap");
}

static uint64_t used_bytes_address(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;

    if (vm_has(vm, "G1CollectedHeap::_summary_bytes_used"))
        return jvm->heap + vm_offset(vm, "G1CollectedHeap::_summary_bytes_used");
    return jvm_word(jvm, jvm->heap + vm_offset(vm, "G1CollectedHeap::_allocator")) +
           vm_offset(vm, "G1Allocator::_summary_bytes_used");
}

void g1_spaces_read(struct jvm *jvm, struct gc_layout *layout)
{
    layout->used[0].top = used_bytes_address(jvm);
    read_regions(jvm, layout);
}

void g1_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t heap[HEAP_OBJECT_WORDS_LIMIT] = {0};
    size_t count = MIN(vm_offset(jvm->vm, "G1CollectedHeap") / WORD, HEAP_OBJECT_WORDS_LIMIT);

    jvm_read(jvm, jvm->heap, heap, count * WORD);
    find_collection_set(jvm, layout, heap, count);
    find_mark_bitmap(jvm, layout, heap, count);
    layout->g1.concurrent_tracer = vtable_of(jvm, "G1OldTracer");
    vm_expect(jvm->vm, layout->g1.concurrent_tracer, "G1OldTracer");
    /* JDK 8 borrows Serial's full collection. */
    layout->full_marks_in_bitmap = layout->may_skip_moving_phase = vtable_of(jvm, "G1FullGCTracer");
    layout->g1.judges_at_cleanup = !layout->full_marks_in_bitmap;
    set_moving_phase(layout, "phase 3");
}
