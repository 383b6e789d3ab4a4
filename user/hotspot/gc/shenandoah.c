/* Shenandoah's marking context and generations are not in VMStructs. They are found by what they must hold.
 */
#include "hotspot/gc/layouts.h"

enum {
    HEAP_OBJECT_WORDS_LIMIT = 1024,
    REGION_COUNT_LIMIT = 1 << 20,
    STATE_LIMIT = 32,
    COUNTERS_LIMIT = 8, /* that follow a region's top */
};

/* ShenandoahMarkingContext */
struct marking_context {
    uint32_t shift;
    uint64_t covered_start, covered_words;
    uint64_t bitmap, bits;
    uint64_t bitmap_tops, tops, biased_tops;
};

static void find_marking_context(struct jvm *jvm, struct gc_layout *layout, const uint64_t *heap,
                                 size_t count)
{
    uint32_t shift = jvm->objects.alignment_shift - g_bit_storage(WORD - 1);
    struct marking_context context;

    for (size_t i = 0; i < count; i++) {
        if (jvm_read(jvm, heap[i], &context, sizeof(context)) && context.shift == shift &&
            context.covered_start == layout->heap_low && context.covered_words == heap_words(layout) &&
            context.bits == 2 * heap_words(layout) >> shift &&
            context.tops == context.biased_tops + (layout->heap_low >> layout->region_shift) * WORD) {
            layout->shenandoah.bitmap = context.bitmap;
            layout->shenandoah.marking_tops = context.tops;
            return;
        }
    }
    vm_expect(jvm->vm, false, "Shenandoah's marking context");
}

/* The first of these words that points at an object of this C++ class, or 0. */
static uint64_t find_member(const struct jvm *jvm, const uint64_t *words, size_t count, const char *class)
{
    uint64_t vtable = vtable_of(jvm, class);

    for (size_t i = 0; i < count && vtable; i++) {
        if (jvm_word(jvm, words[i]) == vtable)
            return words[i];
    }
    return 0;
}

static size_t read_object(struct jvm *jvm, uint64_t address, const char *class,
                          uint64_t words[HEAP_OBJECT_WORDS_LIMIT])
{
    size_t count = MIN(vm_offset(jvm->vm, class) / WORD, HEAP_OBJECT_WORDS_LIMIT);

    return jvm_read(jvm, address, words, count * WORD) ? count : 0;
}

static void find_generations(struct jvm *jvm, struct gc_layout *layout, const uint64_t *heap, size_t count)
{
    static const char *const classes[GENERATIONS] = {"ShenandoahYoungGeneration", "ShenandoahOldGeneration"};
    uint64_t words[HEAP_OBJECT_WORDS_LIMIT];

    /* The pointer to the affiliations follows that to the regions. */
    layout->shenandoah.affiliations =
        jvm_word(jvm, jvm->heap + vm_offset(jvm->vm, "ShenandoahHeap::_regions") + WORD);
    for (int i = 0; i < GENERATIONS; i++) {
        size_t length =
            read_object(jvm, find_member(jvm, heap, count, classes[i]), "ShenandoahGeneration", words);

        layout->shenandoah.reference_processors[i] =
            find_member(jvm, words, length, "ShenandoahReferenceProcessor");
        vm_expect(jvm->vm, layout->shenandoah.reference_processors[i] && layout->shenandoah.affiliations,
                  classes[i]);
    }
}

static void read_regions(struct jvm *jvm, struct gc_layout *layout)
{
    struct vmstructs *vm = jvm->vm;
    uint64_t count = jvm_word(jvm, jvm->heap + vm_offset(vm, "ShenandoahHeap::_num_regions"));

    layout->region_count = MIN(count, REGION_COUNT_LIMIT);
    layout->region_shift = vm_static(vm, "ShenandoahHeapRegion::RegionSizeBytesShift", WORD) % 64;
    layout->shenandoah.regions = jvm_word(jvm, jvm->heap + vm_offset(vm, "ShenandoahHeap::_regions"));
    layout->shenandoah.region_state = vm_offset(vm, "ShenandoahHeapRegion::_state");
    layout->shenandoah.region_top = vm_offset(vm, "ShenandoahHeapRegion::_top");
    layout->shenandoah.collected_states =
        1U << vm_offset(vm, "ShenandoahHeapRegion::_cset") % STATE_LIMIT |
        1U << vm_offset(vm, "ShenandoahHeapRegion::_pinned_cset") % STATE_LIMIT;
    vm_expect(vm,
              (uint64_t)layout->region_count << layout->region_shift == layout->heap_high - layout->heap_low,
              "Shenandoah's regions");
}

/* A region's top is followed by counters, of which the live words are the last but one, and then by its
 * update watermark. */
static uint32_t find_live_words(const struct jvm *jvm, const struct gc_layout *layout)
{
    uint64_t region = jvm_word(jvm, layout->shenandoah.regions + ((uint64_t)layout->region_count - 1) * WORD);

    for (uint32_t i = 3; i <= COUNTERS_LIMIT; i++) {
        uint32_t offset = layout->shenandoah.region_top + i * WORD;

        if (layout->heap_high - jvm_word(jvm, region + offset) <= UINT64_C(1) << layout->region_shift)
            return offset - 2 * WORD;
    }
    return 0;
}

static uint64_t used_bytes_address(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;

    if (vm_has(vm, "ShenandoahHeap::_used"))
        return jvm->heap + vm_offset(vm, "ShenandoahHeap::_used");
    if (vm_has(vm, "ShenandoahFreeSet::_total_global_used"))
        return jvm_word(jvm, jvm->heap + vm_offset(vm, "ShenandoahHeap::_free_set")) +
               vm_offset(vm, "ShenandoahFreeSet::_total_global_used");
    return jvm_word(jvm, jvm->heap + vm_offset(vm, "ShenandoahHeap::_global_generation")) +
           vm_offset(vm, "ShenandoahGeneration::_used");
}

void shenandoah_spaces_read(struct jvm *jvm, struct gc_layout *layout)
{
    jvm->objects.barrier = BARRIER_FORWARDING;
    layout->used[0].top = used_bytes_address(jvm);
    read_regions(jvm, layout);
}

void shenandoah_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t heap[HEAP_OBJECT_WORDS_LIMIT];
    size_t count = read_object(jvm, jvm->heap, "ShenandoahHeap", heap);

    layout->is_generational = count && heap[0] == vtable_of(jvm, "ShenandoahGenerationalHeap");
    find_marking_context(jvm, layout, heap, count);
    if (layout->is_generational)
        find_generations(jvm, layout, heap, count);
    else
        layout->shenandoah.region_live_words = find_live_words(jvm, layout);
}
