#include "hotspot/gc/collector.h"

#include "hotspot/gc/layouts.h"

#define SELF_FORWARDED_BIT 4

/* The first whose flag is set. ParNew comes with CMS or with Serial's old generation, so it goes before that.
 */
static const struct known_collector {
    const char *name, *flag, *young_tracer;
    enum collector collector;
    void (*read_spaces)(struct jvm *jvm, struct gc_layout *layout);
    void (*read_layout)(struct jvm *jvm, struct gc_layout *layout);
} collectors[] = {
    {"ZGC", "UseZGC", NULL, COLLECTOR_Z, z_spaces_read, z_layout_read},
    {"Shenandoah", "UseShenandoahGC", NULL, COLLECTOR_SHENANDOAH, shenandoah_spaces_read,
     shenandoah_layout_read},
    {"CMS", "UseConcMarkSweepGC", NULL, COLLECTOR_UNFOLLOWED, NULL, NULL},
    {"ParNew", "UseParNewGC", NULL, COLLECTOR_UNFOLLOWED, NULL, NULL},
    {"Epsilon", "UseEpsilonGC", NULL, COLLECTOR_UNFOLLOWED, NULL, NULL},
    {"G1", "UseG1GC", "G1NewTracer", COLLECTOR_G1, g1_spaces_read, g1_layout_read},
    {"Parallel", "UseParallelGC", "ParallelScavengeTracer", COLLECTOR_PARALLEL, parallel_spaces_read,
     parallel_layout_read},
    /* On a small machine JDK 8 takes Serial and sets no flag. Its layout check turns away any other. */
    {"Serial", NULL, "DefNewTracer", COLLECTOR_SERIAL, serial_spaces_read, serial_layout_read},
};

static const struct known_collector *identify(const struct jvm *jvm)
{
    const struct known_collector *known = collectors;

    while (known->flag && !vm_flag(jvm->vm, known->flag, sizeof(bool)))
        known++;
    return known;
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

static void read_bounds(struct jvm *jvm, struct gc_layout *layout)
{
    uint64_t reserved = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_reserved");

    jvm->objects.heap_low = layout->heap_low = jvm_word(jvm, reserved);
    jvm->objects.heap_high = layout->heap_high = layout->heap_low + jvm_word(jvm, reserved + WORD) * WORD;
    vm_expect(jvm->vm, layout->heap_low && layout->heap_low < layout->heap_high, "the heap");
}

static void read_layout(struct jvm *jvm, const struct known_collector *known, struct gc_layout *layout)
{
    if (known->young_tracer) {
        layout->is_generational = true;
        layout->young_tracer = vtable_of(jvm, known->young_tracer);
        vm_expect(jvm->vm, layout->young_tracer, known->young_tracer);
    }
    if (known->collector != COLLECTOR_Z)
        read_forwarding(jvm, layout);
    known->read_layout(jvm, layout);
}

void collector_give_up(struct jvm *jvm, struct collector_facts *facts, const char *missing)
{
    jvm->moves_objects_unseen |=
        facts->layout.collector == COLLECTOR_Z || facts->layout.collector == COLLECTOR_SHENANDOAH;
    facts->layout = (struct gc_layout){.collector = COLLECTOR_UNFOLLOWED};
    g_snprintf(facts->unfollowed_because, sizeof(facts->unfollowed_because),
               "this build's %s collector is laid out in a way that we do not know (not found: %s)",
               facts->name, missing);
}

static bool flag_is(const struct jvm *jvm, const char *flag, const char *word)
{
    char text[32];

    return process_read_string(jvm->process, vm_flag(jvm->vm, flag, WORD), text, sizeof(text)) &&
           g_str_equal(text, word);
}

struct collector_facts collector_read_spaces(struct jvm *jvm)
{
    const struct known_collector *known = identify(jvm);
    struct collector_facts facts = {.name = known->name, .layout.collector = known->collector};

    if (known->collector != COLLECTOR_Z)
        read_bounds(jvm, &facts.layout);
    if (known->read_spaces)
        known->read_spaces(jvm, &facts.layout);
    if (facts.layout.is_generational)
        facts.name = "Generational ZGC";
    if (known->collector == COLLECTOR_SHENANDOAH && flag_is(jvm, "ShenandoahGCMode", "generational"))
        facts.name = "Generational Shenandoah";
    return facts;
}

struct collector_facts collector_read(struct jvm *jvm)
{
    const struct known_collector *known = identify(jvm);
    struct collector_facts facts = collector_read_spaces(jvm);
    bool has_spaces = vm_check(jvm->vm, NULL);
    g_autofree char *missing = NULL;

    if (known->read_layout)
        read_layout(jvm, known, &facts.layout);
    else
        g_snprintf(facts.unfollowed_because, sizeof(facts.unfollowed_because),
                   "we cannot follow objects through the %s collector", known->name);
    missing = vm_take_missing(jvm->vm);
    if (missing)
        collector_give_up(jvm, &facts, missing);
    if (jvm->moves_objects_unseen && !has_spaces)
        jvm->objects.heap_low = jvm->objects.heap_high = 0;
    return facts;
}
