#include "hotspot/gc/layouts.h"

static void add_space(struct jvm *jvm, struct gc_layout *layout, uint64_t generation, const char *field)
{
    add_used_space(jvm, layout, jvm_word(jvm, generation + vm_offset(jvm->vm, field)),
                   "ContiguousSpace::_top", "ContiguousSpace::_bottom|Space::_bottom");
}

void serial_spaces_read(struct jvm *jvm, struct gc_layout *layout)
{
    struct vmstructs *vm = jvm->vm;
    /* The pointer to the old generation follows that to the young one. */
    uint64_t generations =
        jvm->heap +
        vm_offset(vm, "SerialHeap::_young_gen|GenCollectedHeap::_young_gen|GenCollectedHeap::_gens");
    uint64_t young = jvm_word(jvm, generations), old = jvm_word(jvm, generations + WORD);

    layout->young_space = young + vm_offset(vm, "Generation::_reserved");
    vm_expect(vm, jvm_word(jvm, layout->young_space) == layout->heap_low, "Serial's young generation");
    add_space(jvm, layout, young, "DefNewGeneration::_eden_space");
    add_space(jvm, layout, young, "DefNewGeneration::_from_space");
    add_space(jvm, layout, young, "DefNewGeneration::_to_space");
    add_space(jvm, layout, old, "TenuredGeneration::_the_space|OneContigSpaceCardGeneration::_the_space");
}

void serial_layout_read(G_GNUC_UNUSED struct jvm *jvm, struct gc_layout *layout)
{
    set_moving_phase(layout, "phase 3");
}
