#include "openj9/probing/probing.h"

#include "openj9/probing/object.h"
#include "target/instructions.h"

enum library_index {
    LIBRARY_VM,
    LIBRARY_GC,
    LIBRARY_JIT,
    LIBRARY_CLASSES,
    LIBRARY_DUMP,
    LIBRARY_PORT,
    LIBRARY_C,
    LIBRARIES,
};

/* One of the collector's two builds is loaded. */
static const char *const LIBRARY_NAMES[LIBRARIES] = {"libj9vm29.so",  "libj9gc*29.so", "libj9jit29.so",
                                                     "libjclse29.so", "libj9dmp29.so", "libj9prt29.so",
                                                     "libc.so.6"};

enum need {
    NEED_ALWAYS,
    NEED_COMPILER,
    NEED_FOLLOWING,
    NEED_SCAVENGER,
    NEED_SAMPLES,
    NEEDS,
};

struct hook {
    const char *program;
    const char *function; /* a C name, or the start of a mangled one */
    enum library_index library;
    enum need need;
    enum crew crew;
    bool is_optional; /* the rest of its crew works without it */
};

/* Within a crew, an end comes before its start, so that nothing is left half done. */
static const struct hook HOOKS[] = {
    {"on_metadata_freed", "_ZN21MM_ClassLoaderManager24cleanUpClassLoadersStartE", LIBRARY_GC, NEED_ALWAYS,
     CREW_UNLOADING, false},
    {"on_code_freed", "hash_jit_artifact_remove_range", LIBRARY_JIT, NEED_COMPILER, CREW_UNLOADING, false},
    {"on_out_of_memory", "setHeapOutOfMemoryError", LIBRARY_VM, NEED_ALWAYS, CREW_UNLOADING, true},

    {"on_collections_end", "releaseExclusiveVMAccess", LIBRARY_VM, NEED_FOLLOWING, CREW_COLLECTIONS, false},
    {"on_compacted", "_ZN16MM_CompactScheme15rebuildFreelistE", LIBRARY_GC, NEED_FOLLOWING, CREW_COLLECTIONS,
     false},
    {"on_marking_done", "_ZN26MM_GlobalCollectorDelegate18postMarkProcessingE", LIBRARY_GC, NEED_FOLLOWING,
     CREW_COLLECTIONS, false},
    {"on_nursery_slid", "_ZN24MM_MemorySubSpaceGeneric8moveHeapE", LIBRARY_GC, NEED_SCAVENGER,
     CREW_COLLECTIONS, false},
    {"on_scavenge_aborted", "_ZN26MM_MemorySubSpaceSemiSpace24mainTeardownForAbortedGCE", LIBRARY_GC,
     NEED_SCAVENGER, CREW_COLLECTIONS, false},
    {"on_scavenged", "_ZN26MM_MemorySubSpaceSemiSpace27mainTeardownForSuccessfulGCE", LIBRARY_GC,
     NEED_SCAVENGER, CREW_COLLECTIONS, false},
    {"on_collection_start", "_ZN12MM_Collector10preCollectE", LIBRARY_GC, NEED_FOLLOWING, CREW_COLLECTIONS,
     false},
    {"on_heap_dump", "doHeapDump", LIBRARY_DUMP, NEED_FOLLOWING, CREW_COLLECTIONS, true},
    {"on_dump_forked", "waitpid", LIBRARY_C, NEED_FOLLOWING, CREW_COLLECTIONS, true},
    {"on_dump_forked", "renameDump", LIBRARY_PORT, NEED_FOLLOWING, CREW_COLLECTIONS, true},
    {"on_system_dump", "omrdump_create", LIBRARY_PORT, NEED_FOLLOWING, CREW_COLLECTIONS, true},

    {"on_pause_end", "releaseExclusiveVMAccess", LIBRARY_VM, NEED_FOLLOWING, CREW_SAFEPOINTS, false},
    {"on_pause_begin", "_ZN12MM_Collector10preCollectE", LIBRARY_GC, NEED_FOLLOWING, CREW_SAFEPOINTS, false},

    {"on_finalizable", "finalizeObjectCreated", LIBRARY_GC, NEED_ALWAYS, CREW_OBJECTS, false},
    {"on_sample", "_ZN22GC_ObjectModelDelegate20initializeAllocationE", LIBRARY_GC, NEED_SAMPLES,
     CREW_SAMPLES, false},
    {"on_thread_exit", "deallocateVMThread", LIBRARY_VM, NEED_SAMPLES, CREW_SAMPLES, true},
    {0},
};

/* clang-format off */
#define UNSAFE(suffix) \
    RELEASE(SPACE_MEMORY, PLACE_SECOND, "unsafeFree" suffix), \
    RELEASE(SPACE_MEMORY, PLACE_SECOND, "unsafeReallocate" suffix), \
    ASK(SPACE_MEMORY, ROLE_ASKS, PLACE_THIRD, "unsafeReallocate" suffix), \
    ASK(SPACE_MEMORY, ROLE_ASKS, PLACE_SECOND, "unsafeAllocate" suffix), \
    GRANT(SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "unsafeAllocate" suffix), \
    GRANT(SPACE_MEMORY, HANDLE_MEMORY, AT_RETURNS, "unsafeReallocate" suffix)

static const struct native_hook NATIVE_HOOKS[] = {
    UNSAFE("Memory"),
    UNSAFE("DBBMemory"),
    {SPACE_THREAD, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_THREAD, AT_RETURNS, .function = "allocateVMThread"},
    {SPACE_CLASS, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_LOADER, AT_RETURNS, .function = "allocateClassLoader"},
    {SPACE_CLASS, ROLE_ACQUIRES, PLACE_RESULT, HANDLE_CLASS, AT_RETURNS, .function = "internalCreateRAMClassFromROMClass"},
    {0},
};
/* clang-format on */

struct planner {
    const struct library *libraries[LIBRARIES]; /* NULL if it is not loaded */
    bool needs[NEEDS];
    struct plan *plan;
};

/* A clone may take other arguments, and its calls would go unseen. */
static bool plan_hook(struct planner *planner, const struct hook *hook)
{
    const struct library *library = planner->libraries[hook->library];
    struct function found;

    if (!library || library_functions(library, hook->function, &found, 1) != 1 || found.is_clone)
        return hook->is_optional;
    plan_add(planner->plan,
             (struct planned_probe){
                 hook->program, library, instructions_cheap_entry(library, &found), {.crew = hook->crew}});
    return true;
}

/* Plans all of the probes of these crews, or none and returns the function that is missing. */
static const char *plan_crews(struct planner *planner, unsigned crews)
{
    guint planned = planner->plan->probes->len;

    for (const struct hook *hook = HOOKS; hook->program; hook++) {
        if (crews >> hook->crew & 1 && planner->needs[hook->need] && !plan_hook(planner, hook)) {
            g_array_set_size(planner->plan->probes, planned);
            return hook->function;
        }
    }
    return NULL;
}

static void open_libraries(const struct j9 *jvm, struct planner *planner)
{
    planner->libraries[LIBRARY_VM] = jvm->libvm;
    for (int i = LIBRARY_VM + 1; i < LIBRARIES; i++) {
        struct library *library = library_open(jvm->process, LIBRARY_NAMES[i], NULL);

        planner->libraries[i] = library;
        if (library)
            g_ptr_array_add(planner->plan->libraries, library);
    }
}

/* Returns why objects cannot be followed, to be freed; or NULL. */
static char *plan_following(const struct j9 *jvm, struct planner *planner)
{
    const char *missing;

    if (!jvm->policy.is_standard || jvm->policy.scavenger_phase)
        return g_strdup_printf("we do not follow objects under %s", jvm->policy.name);
    planner->needs[NEED_FOLLOWING] = true;
    planner->needs[NEED_SCAVENGER] = jvm->policy.is_generational;
    missing = jvm->unfollowed_for ?: plan_crews(planner, 1 << CREW_COLLECTIONS | 1 << CREW_SAFEPOINTS);
    return missing ? g_strdup_printf("this build of OpenJ9 lacks %s", missing) : NULL;
}

static void *complete_layout(const struct j9 *jvm, const struct library *libjit)
{
    struct openj9_layout *layout = g_memdup2(&jvm->layout, sizeof(*layout));
    struct function helper;

    if (libjit && library_functions(libjit, "fast_jitCheckIfFinalizeObject", &helper, 1) == 1)
        layout->code.registering_bytes = instructions_pushed_bytes(libjit, &helper);
    return layout;
}

static void plan_all(const struct j9 *jvm, struct names *names, struct groundwork *groundwork)
{
    struct planner planner = {
        .needs = {[NEED_ALWAYS] = true, [NEED_COMPILER] = jvm->jit, [NEED_SAMPLES] = true},
        .plan = &groundwork->plan};
    struct settings *settings = &groundwork->settings;
    g_autofree char *obstacle = NULL;
    const char *missing;

    groundwork->plan.open_object = openj9_object_open;
    open_libraries(jvm, &planner);
    groundwork->plan.layout = complete_layout(jvm, planner.libraries[LIBRARY_JIT]);
    plan_crews(&planner, 1 << CREW_UNLOADING);
    missing = plan_crews(&planner, 1 << CREW_OBJECTS);
    obstacle =
        missing ? g_strdup_printf("this build of OpenJ9 lacks %s", missing) : plan_following(jvm, &planner);
    groundwork->identity.unfollowed_because = names_string(names, obstacle);
    settings->following =
        (struct following){.is_on = !obstacle, .is_generational = !obstacle && jvm->policy.is_generational};
    settings->samples =
        jvm->policy.is_standard && !jvm->unsampled_for && !plan_crews(&planner, 1 << CREW_SAMPLES);
    groundwork_plan_handles(groundwork,
                            &(struct native_target){jvm->process, jvm->libvm,
                                                    planner.libraries[LIBRARY_CLASSES], NATIVE_HOOKS, false},
                            names);
}

void j9_plan_probes(const struct j9 *jvm, const GError *refusal, struct names *names,
                    struct groundwork *groundwork)
{
    groundwork->identity.collector = jvm->policy.name;
    if (refusal)
        groundwork->identity.unfollowed_because = NO_PROBES;
    else
        plan_all(jvm, names, groundwork);
    groundwork->sampling.state = groundwork->settings.samples ? SAMPLING_ON : SAMPLING_UNAVAILABLE;
}
