#include "hotspot/gc/layouts.h"

void serial_layout_read(struct jvm *jvm, struct gc_layout *layout)
{
    uint32_t young =
        vm_offset(jvm->vm, "SerialHeap::_young_gen|GenCollectedHeap::_young_gen|GenCollectedHeap::_gens");

    layout->young_space = jvm_word(jvm, jvm->heap + young) + vm_offset(jvm->vm, "Generation::_reserved");
    vm_expect(jvm->vm, jvm_word(jvm, layout->young_space) == layout->heap_low, "Serial's young generation");
    set_moving_phase(layout, "phase 3");
}
