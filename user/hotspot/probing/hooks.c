#include "hotspot/probing/hooks.h"

#include "target/arch.h"
#include "target/instructions.h"

enum {
    WRAPPER_BYTES_LIMIT = 256,
    HOOK_SPELLINGS = 3,
    OVERLOAD_LIMIT = 8,
};

enum hook_trait {
    IGNORES_ARGUMENTS = 1,
    IS_OPTIONAL = 2, /* the rest of its crew works without it */
};

struct hook {
    const char *program;
    /* Prefixes of mangled names, newest first: the first that exists is taken, with all its overloads. */
    const char *functions[HOOK_SPELLINGS];
    bool (*applies)(const struct hook_terms *terms); /* NULL for always */
    enum crew crew;
    unsigned traits;
};

static bool on_g1(const struct hook_terms *terms)
{
    return terms->gc->collector == COLLECTOR_G1;
}

static bool on_oldest_g1(const struct hook_terms *terms)
{
    return on_g1(terms) && terms->gc->g1.judges_at_cleanup;
}

static bool on_later_g1(const struct hook_terms *terms)
{
    return on_g1(terms) && !terms->gc->g1.judges_at_cleanup;
}

static bool on_pausing(const struct hook_terms *terms)
{
    return terms->gc->collector == COLLECTOR_SERIAL || terms->gc->collector == COLLECTOR_PARALLEL ||
           on_g1(terms);
}

static bool on_z(const struct hook_terms *terms)
{
    return terms->gc->collector == COLLECTOR_Z;
}

static bool on_single_z(const struct hook_terms *terms)
{
    return on_z(terms) && !terms->gc->is_generational;
}

static bool on_generational_z(const struct hook_terms *terms)
{
    return on_z(terms) && terms->gc->is_generational;
}

static bool on_shenandoah(const struct hook_terms *terms)
{
    return terms->gc->collector == COLLECTOR_SHENANDOAH;
}

static bool on_generational_shenandoah(const struct hook_terms *terms)
{
    return on_shenandoah(terms) && terms->gc->is_generational;
}

static bool on_following(const struct hook_terms *terms)
{
    return terms->gc->collector != COLLECTOR_UNFOLLOWED;
}

static bool on_sampling(const struct hook_terms *terms)
{
    return terms->settings->samples;
}

static bool on_allocations(const struct hook_terms *terms)
{
    return terms->settings->traces_allocations;
}

static bool on_constructors(const struct hook_terms *terms)
{
    return terms->settings->traces_constructors;
}

static const struct hook hooks[] = {
    {"on_code_freed", {"_ZN9CodeCache4freeE"}, NULL, CREW_UNLOADING, 0},
    /* Once for all the loaders that are dead by then. */
    {"on_metadata_freed", {"_ZN20ClassLoaderDataGraph5purgeE"}, NULL, CREW_UNLOADING, IGNORES_ARGUMENTS},
    {"on_metadata_freed", {"_ZN6Method19deallocate_contentsE"}, NULL, CREW_UNLOADING, IGNORES_ARGUMENTS},
    {"on_out_of_memory", {"_Z25report_java_out_of_memoryPKc"}, NULL, CREW_UNLOADING, IS_OPTIONAL},

    /* The end first: it clears whatever stage the others leave half done. */
    {"on_collection_end", {"_ZN8GCTracer13report_gc_endE"}, on_pausing, CREW_COLLECTIONS, 0},
    {"on_phase_start", {"_ZN7GCTimer23register_gc_phase_startE"}, on_pausing, CREW_COLLECTIONS, 0},
    {"on_marking_done", {"_ZN8GCTracer28report_object_count_after_gcE"}, on_pausing, CREW_COLLECTIONS, 0},
    {"on_references_processed",
     {"_ZNK8GCTracer25report_gc_reference_statsE"},
     on_pausing,
     CREW_COLLECTIONS,
     0},
    {"on_collection_start", {"_ZN8GCTracer15report_gc_startE"}, on_pausing, CREW_COLLECTIONS, 0},

    {"on_safepoint_end", {"_ZN20SafepointSynchronize3endE"}, NULL, CREW_SAFEPOINTS, IGNORES_ARGUMENTS},
    {"on_heap_dump",
     {"_ZN13VM_HeapDumper4doitE"},
     on_following,
     CREW_COLLECTIONS,
     IGNORES_ARGUMENTS | IS_OPTIONAL},
    {"on_safepoint_begin", {"_ZN20SafepointSynchronize5beginE"}, NULL, CREW_SAFEPOINTS, IGNORES_ARGUMENTS},
    {"on_g1_concurrent_phase",
     {"_ZN17ConcurrentGCTimer28register_gc_concurrent_startE"},
     on_later_g1,
     CREW_COLLECTIONS,
     0},
    {"on_g1_after_pause",
     {"_ZN20VM_G1PauseConcurrent13doit_epilogueE", "_ZN15VM_G1Concurrent13doit_epilogueE",
      "_ZN16VM_CGC_Operation13doit_epilogueE"},
     on_g1,
     CREW_COLLECTIONS,
     0},
    {"on_g1_before_pause", {"_ZN16VM_CGC_Operation13doit_prologueE"}, on_oldest_g1, CREW_COLLECTIONS, 0},
    {"on_g1_marking", {"_ZN14ConcurrentMark13markFromRootsE"}, on_oldest_g1, CREW_COLLECTIONS, 0},
    {"on_g1_cycle_start",
     {"_ZN16G1ConcurrentMark20pre_concurrent_startE", "_ZN16G1ConcurrentMark16pre_initial_markE",
      "_ZN14ConcurrentMark25checkpointRootsInitialPreE"},
     on_g1,
     CREW_COLLECTIONS,
     0},

    /* A later step of a cycle before an earlier one, so that no pass flags entries that nothing will follow.
     */
    {"on_z_cycle_end", {"_ZN8GCTracer13report_gc_endE"}, on_z, CREW_COLLECTIONS, 0},
    {"on_z_relocated", {"_ZN9ZStatHeap15at_relocate_endE"}, on_generational_z, CREW_COLLECTIONS, 0},
    {"on_z_relocated",
     {"_ZN9XStatHeap19set_at_relocate_endE", "_ZN9ZStatHeap19set_at_relocate_endE"},
     on_single_z,
     CREW_COLLECTIONS,
     0},
    {"on_z_marked", {"_ZN11ZGeneration21select_relocation_setE"}, on_generational_z, CREW_COLLECTIONS, 0},
    {"on_z_marked",
     {"_ZN5XHeap21select_relocation_setE", "_ZN5ZHeap21select_relocation_setE"},
     on_single_z,
     CREW_COLLECTIONS,
     0},
    {"on_z_cycle_start", {"_ZN8GCTracer15report_gc_startE"}, on_z, CREW_COLLECTIONS, 0},

    {"on_shenandoah_cycle_end", {"_ZN8GCTracer13report_gc_endE"}, on_shenandoah, CREW_COLLECTIONS, 0},
    {"on_shenandoah_compaction",
     {"_ZN16ShenandoahFullGC22phase4_compact_objectsE"},
     on_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_evacuated",
     {"_ZN14ShenandoahHeap22update_heap_referencesE"},
     on_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_evacuated",
     {"_ZN26ShenandoahGenerationalHeap22update_heap_referencesE"},
     on_generational_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_marked",
     {"_ZN28ShenandoahReferenceProcessor18process_referencesEN22ShenandoahPhaseTimings"},
     on_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_evacuation",
     {"_ZN14ShenandoahHeap25set_has_forwarded_objectsE"},
     on_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_old_marking",
     {"_ZN14ShenandoahHeap35set_concurrent_old_mark_in_progressE"},
     on_generational_shenandoah,
     CREW_COLLECTIONS,
     0},
    {"on_shenandoah_cycle_start", {"_ZN8GCTracer15report_gc_startE"}, on_shenandoah, CREW_COLLECTIONS, 0},

    {"on_finalizable", {"_ZN13InstanceKlass18register_finalizerE"}, NULL, CREW_OBJECTS, 0},
    /* Early builds of JDK 8 pass no object, and so have other signatures. */
    {"on_sample",
     {"_ZN11AllocTracer27send_allocation_in_new_tlabE",
      "_ZN11AllocTracer33send_allocation_in_new_tlab_eventE11KlassHandleP8HeapWord"},
     on_sampling,
     CREW_SAMPLES,
     0},
    {"on_sample",
     {"_ZN11AllocTracer28send_allocation_outside_tlabE",
      "_ZN11AllocTracer34send_allocation_outside_tlab_eventE11KlassHandleP8HeapWord"},
     on_sampling,
     CREW_LARGE_SAMPLES,
     0},
    {"on_thread_exit", {"_ZN10JavaThread4exitE"}, on_sampling, CREW_SAMPLES, IGNORES_ARGUMENTS | IS_OPTIONAL},
    {"on_method_entry", {"_ZN13SharedRuntime19dtrace_method_entryE"}, on_constructors, CREW_OBJECTS, 0},
    {"on_allocation",
     {"_ZN13SharedRuntime19dtrace_object_allocEP10JavaThread",
      "_ZN13SharedRuntime19dtrace_object_allocEP6Thread", "_ZN13SharedRuntime24dtrace_object_alloc_baseE"},
     on_allocations,
     CREW_OBJECTS,
     0},
    {"on_allocation_without_thread",
     {"_ZN13SharedRuntime19dtrace_object_allocEP7oopDesc"},
     on_allocations,
     CREW_OBJECTS,
     IS_OPTIONAL},
    {0},
};

/* Most builds have the constructor of ClassLoaderData inlined here. */
#define ADD_LOADER_OF_JDK_8 "_ZN20ClassLoaderDataGraph3addE6HandlebP6Thread"

/* clang-format off */
const struct native_hook HOTSPOT_NATIVE_HOOKS[] = {
    RELEASE(SPACE_MEMORY, PLACE_THIRD, "Unsafe_FreeMemory0", .other_name = "Unsafe_FreeMemory"),
    RELEASE(SPACE_MEMORY, PLACE_THIRD, "Unsafe_ReallocateMemory0", .other_name = "Unsafe_ReallocateMemory"),
    ASK(SPACE_MEMORY, ROLE_ASKS, PLACE_FOURTH, "Unsafe_ReallocateMemory0", .other_name = "Unsafe_ReallocateMemory"),
    ASK(SPACE_MEMORY, ROLE_ASKS, PLACE_THIRD, "Unsafe_AllocateMemory0", .other_name = "Unsafe_AllocateMemory"),
    GRANT(SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "Unsafe_AllocateMemory0", .other_name = "Unsafe_AllocateMemory"),
    GRANT(SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "Unsafe_ReallocateMemory0", .other_name = "Unsafe_ReallocateMemory"),

    {SPACE_THREAD, ROLE_ACQUIRES, PLACE_FIRST, HANDLE_THREAD, AT_ENTRY, .function = "_ZN2os15pd_start_threadE"},

    {SPACE_CLASS, ROLE_ACQUIRES, PLACE_FIRST, HANDLE_LOADER, AT_ENTRY, .function = "_ZN15ClassLoaderDataC2E",
     .unless = ADD_LOADER_OF_JDK_8},
    {SPACE_CLASS, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_LOADER, AT_RETURNS, .function = ADD_LOADER_OF_JDK_8,
     .is_optional = true, .needs_arguments = true},
    {SPACE_CLASS, ROLE_ACQUIRES, PLACE_SECOND, HANDLE_CLASS, AT_ENTRY, .function = "_ZN15ClassLoaderData9add_classE"},
    {0},
};
/* clang-format on */

/* None if it has a clone that cannot be probed, since the calls of that would go unseen. */
static size_t hook_functions(const struct jvm *jvm, const struct hook *hook,
                             struct function found[OVERLOAD_LIMIT])
{
    size_t count = 0;

    for (int i = 0; i < HOOK_SPELLINGS && hook->functions[i] && !count; i++)
        count = library_functions(jvm->libjvm, hook->functions[i], found, OVERLOAD_LIMIT);
    for (size_t i = 0; i < MIN(count, OVERLOAD_LIMIT); i++) {
        if (found[i].is_clone && !(hook->traits & IGNORES_ARGUMENTS))
            return 0;
    }
    return count <= OVERLOAD_LIMIT ? count : 0;
}

static bool applies(const struct hook *hook, const struct hook_terms *terms)
{
    return !hook->applies || hook->applies(terms);
}

/* `crews` has a bit for each. */
static const char *first_missing(const struct jvm *jvm, const struct hook_terms *terms, unsigned crews)
{
    struct function found[OVERLOAD_LIMIT];

    for (const struct hook *hook = hooks; hook->program; hook++) {
        if (crews >> hook->crew & 1 && !(hook->traits & IS_OPTIONAL) && applies(hook, terms) &&
            !hook_functions(jvm, hook, found))
            return hook->functions[0];
    }
    return NULL;
}

bool hooks_can_sample(const struct jvm *jvm)
{
    return !first_missing(jvm,
                          &(struct hook_terms){&(struct settings){.samples = true}, &(struct gc_layout){}},
                          1 << CREW_SAMPLES | 1 << CREW_LARGE_SAMPLES);
}

const char *hooks_missing_for_collector(const struct jvm *jvm, const struct gc_layout *layout)
{
    return first_missing(jvm, &(struct hook_terms){&(struct settings){}, layout},
                         1 << CREW_COLLECTIONS | 1 << CREW_SAFEPOINTS | 1 << CREW_OBJECTS);
}

static bool jumps_to(const struct jvm *jvm, const struct function *from, uint64_t target)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    uint8_t code[WRAPPER_BYTES_LIMIT];

    if (from->bytes <= sizeof(code) && library_read_code(jvm->libjvm, from, code))
        arch_decode(code, from->bytes, from->address, &decoded);
    for (guint i = 0; i < decoded.exits->len; i++) {
        if (g_array_index(decoded.exits, uint64_t, i) == target)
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

static bool plan_hook(const struct jvm *jvm, const struct hook *hook, struct plan *plan)
{
    struct function found[OVERLOAD_LIMIT];
    size_t count = hook_functions(jvm, hook, found);

    for (size_t i = 0; i < count; i++) {
        if (!is_wrapper(jvm, hook, &found[i]))
            plan_add(plan, (struct planned_probe){hook->program,
                                                  jvm->libjvm,
                                                  instructions_cheap_entry(jvm->libjvm, &found[i]),
                                                  {.crew = hook->crew}});
    }
    return count || hook->traits & IS_OPTIONAL;
}

void hooks_plan(const struct jvm *jvm, const struct hook_terms *terms, struct plan *plan)
{
    for (enum crew crew = 0; crew < CREW_FIRST_OF_HANDLES; crew++) {
        guint planned = plan->probes->len;
        bool is_whole = true;

        for (const struct hook *hook = hooks; hook->program && is_whole; hook++)
            is_whole = hook->crew != crew || !applies(hook, terms) || plan_hook(jvm, hook, plan);
        if (!is_whole)
            g_array_set_size(plan->probes, planned);
    }
}
