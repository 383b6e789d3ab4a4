#include "trace/hooks.h"

#include "target/instructions.h"

enum {
    WRAPPER_BYTES_LIMIT = 256,
    JUMP_OPCODE = 0xe9,
    HOOK_SPELLINGS = 3,
    OVERLOAD_LIMIT = 8,
};

struct hook {
    const char *program;
    /* Prefixes of mangled names, newest first: the first that exists is taken, with all its overloads. */
    const char *functions[HOOK_SPELLINGS];
    bool (*applies)(const struct settings *settings); /* NULL for always */
    enum crew crew;
};

static bool on_g1(const struct settings *settings)
{
    return settings->gc.collector == COLLECTOR_G1;
}

static bool on_oldest_g1(const struct settings *settings)
{
    return on_g1(settings) && settings->gc.g1.judges_at_cleanup;
}

static bool on_later_g1(const struct settings *settings)
{
    return on_g1(settings) && !settings->gc.g1.judges_at_cleanup;
}

static bool on_pausing(const struct settings *settings)
{
    return settings->gc.collector == COLLECTOR_SERIAL || settings->gc.collector == COLLECTOR_PARALLEL ||
           on_g1(settings);
}

static bool on_z(const struct settings *settings)
{
    return settings->gc.collector == COLLECTOR_Z;
}

static bool on_single_z(const struct settings *settings)
{
    return on_z(settings) && !settings->gc.is_generational;
}

static bool on_generational_z(const struct settings *settings)
{
    return on_z(settings) && settings->gc.is_generational;
}

static bool on_shenandoah(const struct settings *settings)
{
    return settings->gc.collector == COLLECTOR_SHENANDOAH;
}

static bool on_generational_shenandoah(const struct settings *settings)
{
    return on_shenandoah(settings) && settings->gc.is_generational;
}

static bool on_following(const struct settings *settings)
{
    return settings->gc.collector != COLLECTOR_UNFOLLOWED;
}

static bool on_sampling(const struct settings *settings)
{
    return settings->samples;
}

static bool on_allocations(const struct settings *settings)
{
    return settings->traces_allocations;
}

static bool on_constructors(const struct settings *settings)
{
    return settings->traces_constructors;
}

static const struct hook hooks[] = {
    {"on_code_freed", {"_ZN9CodeCache4freeE"}, NULL, CREW_UNLOADING},
    {"on_metadata_freed", {"_ZN20ClassLoaderMetaspaceD2E", "_ZN9MetaspaceD2E"}, NULL, CREW_UNLOADING},
    {"on_metadata_freed", {"_ZN6Method19deallocate_contentsE"}, NULL, CREW_UNLOADING},
    {"on_out_of_memory", {"_Z25report_java_out_of_memoryPKc"}, NULL, CREW_UNLOADING},

    /* The end first: it clears whatever stage the others leave half done. */
    {"on_collection_end", {"_ZN8GCTracer13report_gc_endE"}, on_pausing, CREW_COLLECTIONS},
    {"on_phase_start", {"_ZN7GCTimer23register_gc_phase_startE"}, on_pausing, CREW_COLLECTIONS},
    {"on_marking_done", {"_ZN8GCTracer28report_object_count_after_gcE"}, on_pausing, CREW_COLLECTIONS},
    {"on_references_processed", {"_ZNK8GCTracer25report_gc_reference_statsE"}, on_pausing, CREW_COLLECTIONS},
    {"on_collection_start", {"_ZN8GCTracer15report_gc_startE"}, on_pausing, CREW_COLLECTIONS},

    {"on_safepoint_end", {"_ZN20SafepointSynchronize3endE"}, NULL, CREW_SAFEPOINTS},
    {"on_heap_dump", {"_ZN13VM_HeapDumper4doitE"}, on_following, CREW_COLLECTIONS},
    {"on_safepoint_begin", {"_ZN20SafepointSynchronize5beginE"}, NULL, CREW_SAFEPOINTS},
    {"on_g1_concurrent_phase",
     {"_ZN17ConcurrentGCTimer28register_gc_concurrent_startE"},
     on_later_g1,
     CREW_COLLECTIONS},
    {"on_g1_after_pause",
     {"_ZN20VM_G1PauseConcurrent13doit_epilogueE", "_ZN15VM_G1Concurrent13doit_epilogueE",
      "_ZN16VM_CGC_Operation13doit_epilogueE"},
     on_g1,
     CREW_COLLECTIONS},
    {"on_g1_before_pause", {"_ZN16VM_CGC_Operation13doit_prologueE"}, on_oldest_g1, CREW_COLLECTIONS},
    {"on_g1_marking", {"_ZN14ConcurrentMark13markFromRootsE"}, on_oldest_g1, CREW_COLLECTIONS},
    {"on_g1_cycle_start",
     {"_ZN16G1ConcurrentMark20pre_concurrent_startE", "_ZN16G1ConcurrentMark16pre_initial_markE",
      "_ZN14ConcurrentMark25checkpointRootsInitialPreE"},
     on_g1,
     CREW_COLLECTIONS},

    /* A later step of a cycle before an earlier one, so that no pass flags entries that nothing will follow.
     */
    {"on_z_cycle_end", {"_ZN8GCTracer13report_gc_endE"}, on_z, CREW_COLLECTIONS},
    {"on_z_relocated", {"_ZN9ZStatHeap15at_relocate_endE"}, on_generational_z, CREW_COLLECTIONS},
    {"on_z_relocated",
     {"_ZN9XStatHeap19set_at_relocate_endE", "_ZN9ZStatHeap19set_at_relocate_endE"},
     on_single_z,
     CREW_COLLECTIONS},
    {"on_z_marked", {"_ZN11ZGeneration21select_relocation_setE"}, on_generational_z, CREW_COLLECTIONS},
    {"on_z_marked",
     {"_ZN5XHeap21select_relocation_setE", "_ZN5ZHeap21select_relocation_setE"},
     on_single_z,
     CREW_COLLECTIONS},
    {"on_z_cycle_start", {"_ZN8GCTracer15report_gc_startE"}, on_z, CREW_COLLECTIONS},

    {"on_shenandoah_cycle_end", {"_ZN8GCTracer13report_gc_endE"}, on_shenandoah, CREW_COLLECTIONS},
    {"on_shenandoah_compaction",
     {"_ZN16ShenandoahFullGC22phase4_compact_objectsE"},
     on_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_evacuated",
     {"_ZN14ShenandoahHeap22update_heap_referencesE"},
     on_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_evacuated",
     {"_ZN26ShenandoahGenerationalHeap22update_heap_referencesE"},
     on_generational_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_marked",
     {"_ZN28ShenandoahReferenceProcessor18process_referencesEN22ShenandoahPhaseTimings"},
     on_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_evacuation",
     {"_ZN14ShenandoahHeap25set_has_forwarded_objectsE"},
     on_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_old_marking",
     {"_ZN14ShenandoahHeap35set_concurrent_old_mark_in_progressE"},
     on_generational_shenandoah,
     CREW_COLLECTIONS},
    {"on_shenandoah_cycle_start", {"_ZN8GCTracer15report_gc_startE"}, on_shenandoah, CREW_COLLECTIONS},

    {"on_finalizable", {"_ZN13InstanceKlass18register_finalizerE"}, NULL, CREW_OBJECTS},
    /* Early builds of JDK 8 pass no object, and so have other signatures. */
    {SAMPLING_PROGRAM,
     {"_ZN11AllocTracer27send_allocation_in_new_tlabE",
      "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandleP8HeapWord"},
     on_sampling,
     CREW_SAMPLES},
    {SAMPLING_PROGRAM,
     {"_ZN11AllocTracer28send_allocation_outside_tlabE",
      "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandleP8HeapWord"},
     on_sampling,
     CREW_LARGE_SAMPLES},
    {"on_thread_exit", {"_ZN10JavaThread4exitE"}, on_sampling, CREW_SAMPLES},
    {"on_method_entry", {"_ZN13SharedRuntime19dtrace_method_entryE"}, on_constructors, CREW_OBJECTS},
    {"on_allocation",
     {"_ZN13SharedRuntime19dtrace_object_allocEP10JavaThread",
      "_ZN13SharedRuntime19dtrace_object_allocEP6Thread", "_ZN13SharedRuntime24dtrace_object_alloc_baseE"},
     on_allocations,
     CREW_OBJECTS},
    {"on_allocation_without_thread",
     {"_ZN13SharedRuntime19dtrace_object_allocEP7oopDesc"},
     on_allocations,
     CREW_OBJECTS},
    {0},
};

static size_t hook_functions(const struct jvm *jvm, const struct hook *hook,
                             struct function found[OVERLOAD_LIMIT])
{
    size_t count = 0;

    for (int i = 0; i < HOOK_SPELLINGS && hook->functions[i] && !count; i++)
        count = library_functions(jvm->libjvm, hook->functions[i], found, OVERLOAD_LIMIT);
    return count <= OVERLOAD_LIMIT ? count : 0;
}

bool hook_exists(const struct jvm *jvm, const char *program)
{
    struct function found[OVERLOAD_LIMIT];

    for (const struct hook *hook = hooks; hook->program; hook++) {
        if (g_str_equal(hook->program, program))
            return hook_functions(jvm, hook, found);
    }
    return false;
}

const char *hooks_missing_for_collector(const struct jvm *jvm, const struct gc_layout *layout)
{
    struct settings settings = {.gc = *layout};
    struct function found[OVERLOAD_LIMIT];

    for (const struct hook *hook = hooks; hook->program; hook++) {
        if (hook->applies && hook->applies(&settings) && !hook_functions(jvm, hook, found))
            return hook->functions[0];
    }
    return NULL;
}

static bool jumps_to(const struct jvm *jvm, const struct function *from, uint64_t target)
{
    uint8_t code[WRAPPER_BYTES_LIMIT];
    int32_t distance;

    if (from->bytes > sizeof(code) || !library_read_code(jvm->libjvm, from, code))
        return false;
    for (size_t end = 1 + sizeof(distance); end <= from->bytes; end++) {
        memcpy(&distance, code + end - sizeof(distance), sizeof(distance));
        if (code[end - sizeof(distance) - 1] == JUMP_OPCODE && from->address + end + distance == target)
            return true;
    }
    return false;
}

/* Whether it only leads to another probed function, so that probing it would make each allocation trap twice.
 */
static bool is_wrapper(const struct jvm *jvm, const struct hook *hook, const struct function *function)
{
    struct function found[OVERLOAD_LIMIT];

    if (hook->applies != on_allocations)
        return false;
    for (const struct hook *other = hooks; other->program; other++) {
        for (size_t i = other->applies == on_allocations ? hook_functions(jvm, other, found) : 0; i-- > 0;) {
            if (jumps_to(jvm, function, found[i].address))
                return true;
        }
    }
    return false;
}

void hooks_plan(struct jvm *jvm, const struct settings *settings, struct plan *plan)
{
    for (const struct hook *hook = hooks; hook->program; hook++) {
        struct function found[OVERLOAD_LIMIT];
        size_t count;

        if (hook->applies && !hook->applies(settings))
            continue;
        count = hook_functions(jvm, hook, found);
        vm_expect(jvm->vm, count, hook->functions[0]);
        for (size_t i = 0; i < count; i++) {
            if (!is_wrapper(jvm, hook, &found[i]))
                plan_add(plan, (struct planned_probe){hook->program,
                                                      jvm->libjvm,
                                                      instructions_cheap_entry(jvm->libjvm, &found[i]),
                                                      {.crew = hook->crew}});
        }
    }
}
