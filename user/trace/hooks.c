#include "trace/hooks.h"

static bool on_g1(const struct settings *settings)
{
    return settings->gc.collector == COLLECTOR_G1;
}

const struct hook hooks[] = {
    {"on_code_freed", {"_ZN9CodeCache4freeE"}, NULL},
    {"on_metadata_freed", {"_ZN20ClassLoaderMetaspaceD2E", "_ZN9MetaspaceD2E"}, NULL},
    {"on_metadata_freed", {"_ZN6Method19deallocate_contentsE"}, NULL},

    /* The end first: it clears whatever stage the others leave half done. */
    {"on_collection_end", {"_ZN8GCTracer13report_gc_endE"}, NULL},
    {"on_phase_start", {"_ZN7GCTimer23register_gc_phase_startE"}, NULL},
    {"on_marking_done", {"_ZN8GCTracer28report_object_count_after_gcE"}, NULL},
    {"on_references_processed", {"_ZNK8GCTracer25report_gc_reference_statsE"}, NULL},
    {"on_collection_start", {"_ZN8GCTracer15report_gc_startE"}, NULL},

    {"on_safepoint_end", {"_ZN20SafepointSynchronize3endE"}, on_g1},
    {"on_g1_reclaim_pause", {"_ZN16G1ConcurrentMark6remarkE", "_ZN14ConcurrentMark7cleanupE"}, on_g1},
    {"on_g1_cycle_start",
     {"_ZN16G1ConcurrentMark20pre_concurrent_startE", "_ZN16G1ConcurrentMark16pre_initial_markE",
      "_ZN14ConcurrentMark25checkpointRootsInitialPreE"},
     on_g1},

    {"on_finalizable", {"_ZN13InstanceKlass18register_finalizerE"}, NULL},
    {0},
};
