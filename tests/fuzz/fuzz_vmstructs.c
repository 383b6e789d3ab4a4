/* The VMStructs tables and flags, and every layout that is worked out from them. */
#include "hotspot/finalizers.h"
#include "hotspot/gc/collector.h"
#include "hotspot/layout.h"
#include "overlay.h"

bool overlay_read(struct jvm *known)
{
    struct jvm jvm = {known->process, .libjvm = known->libjvm,
                      .vm = vmstructs_read(known->process, known->libjvm, NULL), .release = known->release};
    bool is_read = jvm.vm && layout_read(&jvm, NULL);

    if (is_read) {
        struct heap *heap;
        struct finalizer_layout finalizers;

        is_read = collector_read(&jvm).layout.collector != COLLECTOR_UNFOLLOWED;
        layout_read_finalizer_flag(&jvm);
        finalizers = finalizer_layout_read(&jvm);
        heap = heap_new(&jvm);
        finalizer_queue_length(&jvm, &finalizers, heap);
        heap_free(heap);
    }
    vmstructs_free(jvm.vm);
    return is_read;
}
