#include "hotspot/gc/collector.h"

#include "hotspot/gc/layouts.h"

#define SELF_FORWARDED_BIT 4

static const struct {
    const char *name, *flag, *young_tracer;
    void (*read_layout)(struct jvm *jvm, struct gc_layout *layout);
} collectors[] = {
    [COLLECTOR_SERIAL] = {"Serial", "UseSerialGC", "DefNewTracer", serial_layout_read},
    [COLLECTOR_PARALLEL] = {"Parallel", "UseParallelGC", "ParallelScavengeTracer", parallel_layout_read},
    [COLLECTOR_G1] = {"G1", "UseG1GC", "G1NewTracer", g1_layout_read},
};

static const struct {
    const char *name, *flag;
} others[] = {
    {"ZGC", "UseZGC"},         {"Shenandoah", "UseShenandoahGC"}, {"CMS", "UseConcMarkSweepGC"},
    {"ParNew", "UseParNewGC"}, {"Epsilon", "UseEpsilonGC"},
};

const char *collector_name(enum collector collector)
{
    return collectors[collector].name;
}

static bool identify(struct jvm *jvm, struct gc_layout *layout, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        if (vm_flag(jvm->vm, others[i].flag, sizeof(bool)))
            return fail(error,
                        "it runs the %s collector, which we cannot follow. "
                        "Run it with -XX:+UseG1GC, -XX:+UseParallelGC or -XX:+UseSerialGC.",
                        others[i].name);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(collectors); i++) {
        layout->collector = i;
        if (vm_flag(jvm->vm, collectors[i].flag, sizeof(bool)))
            return true;
    }
    /* On a small machine JDK 8 takes Serial and sets no flag. */
    layout->collector = COLLECTOR_SERIAL;
    vm_expect(jvm->vm, vm_has(jvm->vm, "GenCollectedHeap::_gens"), "a collector that we know");
    return vm_check(jvm->vm, error);
}

/* Compact headers brought both, and they apply with or without them. */
static void read_forwarding(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t base = library_address(jvm->libjvm, "_ZN16FullGCForwarding10_heap_baseE");
    uint64_t bits = jvm_uint(jvm, library_address(jvm->libjvm, "_ZN16FullGCForwarding13_num_low_bitsE"), 4);

    if (!base) {
        vm_expect(jvm->vm, jvm->objects.klass_encoding != KLASS_IN_MARK, "the forwarding of compact headers");
        return;
    }
    layout->forwarding = FORWARDING_ENCODED;
    layout->forwarding_base = jvm_word(jvm, base);
    layout->forwarding_mask = bits >= 64 ? UINT64_MAX : (1ULL << bits) - 1;
    layout->self_forwarded_bit = SELF_FORWARDED_BIT;
    vm_expect(jvm->vm, bits && layout->forwarding_base == layout->heap_low,
              "the base of forwarding pointers");
}

bool collector_read(struct jvm *jvm, struct gc_layout *layout, GError **error)
{
    uint64_t reserved = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_reserved");

    if (!identify(jvm, layout, error))
        return false;
    if (!library_has_symtab(jvm->libjvm))
        return fail(error, "its libjvm.so is stripped of the symbols that our probes need. "
                           "Run it on a build that keeps them, such as Debian's, Temurin, Zulu or Corretto.");
    layout->heap_low = jvm_word(jvm, reserved);
    layout->heap_high = layout->heap_low + jvm_word(jvm, reserved + WORD) * WORD;
    layout->young_tracer = vtable_of(jvm, collectors[layout->collector].young_tracer);
    vm_expect(jvm->vm, layout->heap_low && layout->heap_low < layout->heap_high, "the heap");
    vm_expect(jvm->vm, layout->young_tracer, collectors[layout->collector].young_tracer);
    read_forwarding(jvm, layout);
    collectors[layout->collector].read_layout(jvm, layout);
    return vm_check(jvm->vm, error);
}
