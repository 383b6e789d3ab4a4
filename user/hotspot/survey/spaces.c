#include "hotspot/survey/spaces.h"

#include "hotspot/threads.h"
#include "target/mappings.h"

enum {
    SPACE_AREA_SHIFT = 20,
    LEAST_AREA_SHIFT = 16,
    MOST_AREA_SHIFT = 30,
    MOST_AREAS = 1 << 21,
    HEAP_HEAD_BYTES = 256,
    LAST_OBJECT_BYTES = 1024, /* below a buffer's top, the newest object may have no header yet */
};

static guint area_shift(const struct gc_layout *gc)
{
    return gc->collector == COLLECTOR_Z ? Z_GRANULE_SHIFT : gc->region_shift ?: SPACE_AREA_SHIFT;
}

static bool take_pulse(const struct terrain *terrain, struct pulse *pulse)
{
    const struct spaces *spaces = (const struct spaces *)terrain;
    uint8_t head[HEAP_HEAD_BYTES];

    if (!jvm_read(spaces->jvm, spaces->jvm->heap, head, sizeof(head)))
        return false;
    *pulse = (struct pulse){.in_pause = head[spaces->in_pause_at]};
    memcpy(&pulse->collections, head + spaces->collections_at, sizeof(uint32_t));
    memcpy(&pulse->full_collections, head + spaces->collections_at + sizeof(uint32_t), sizeof(uint32_t));
    if (spaces->gc.collector == COLLECTOR_Z)
        pulse->colour = jvm_word(spaces->jvm, spaces->jvm->objects.colours.mask_at);
    return true;
}

static void unsettle_buffers(struct terrain *terrain)
{
    const struct spaces *spaces = (const struct spaces *)terrain;
    g_autoptr(GArray) threads = thread_list(spaces->jvm);
    JVM_VIEW view = jvm_view(spaces->jvm);
    uint64_t area_bytes = UINT64_C(1) << spaces->terrain.areas->shift;
    const struct object_layout *objects = &spaces->jvm->objects;

    for (guint i = 0; i < threads->len; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i);
        uint64_t top = jvm_word(&view, thread + view.threads.buffer_top)
                           ? jvm_word(spaces->jvm, thread + spaces->jvm->threads.buffer_top)
                           : 0;
        uint64_t bytes = top ? jvm_word(spaces->jvm, thread + spaces->buffer_end) - top : 0;

        if (objects->barrier == BARRIER_COLOUR)
            top = objects->heap_low | (top & objects->colours.offset_mask);
        for (uint64_t at = top; bytes && bytes < UINT32_MAX && at < top + bytes + area_bytes;
             at += area_bytes) {
            struct plot *plot = (struct plot *)terrain_plot(terrain, MIN(at, top + bytes - 1));

            if (plot)
                plot->settled = MIN(plot->settled, top - LAST_OBJECT_BYTES);
        }
    }
}

static bool read_plots(struct terrain *terrain)
{
    return plots_read((struct spaces *)terrain);
}

static const struct terrain_reader READER = {take_pulse, read_plots, unsettle_buffers};

bool spaces_init(struct spaces *spaces, struct jvm *jvm, const struct gc_layout *gc, struct areas *areas,
                 GError **error)
{
    /* ZGC's addresses have room for terabytes, of which it reserves a part. */
    uint64_t high = gc->collector == COLLECTOR_Z ? mappings_end_in(jvm->process, gc->heap_low, gc->heap_high)
                                                 : gc->heap_high;
    guint shift = area_shift(gc), smallest_shift = jvm->objects.klass_encoding == KLASS_IN_MARK ? 3 : 4;

    *spaces = (struct spaces){
        .jvm = jvm,
        .gc = *gc,
        .in_pause_at = vm_offset(jvm->vm, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"),
        .collections_at = vm_offset(jvm->vm, "CollectedHeap::_total_collections"),
        .buffer_end =
            vm_offset(jvm->vm, "Thread::_tlab") + vm_offset(jvm->vm, "ThreadLocalAllocBuffer::_end")};
    vm_expect(jvm->vm,
              high > gc->heap_low && shift >= LEAST_AREA_SHIFT && shift <= MOST_AREA_SHIFT &&
                  (high - gc->heap_low) >> shift <= MOST_AREAS &&
                  gc->heap_low % (1 << LEAST_AREA_SHIFT / 2) == 0 &&
                  jvm->objects.alignment_shift <= LEAST_AREA_SHIFT / 2 &&
                  MAX(spaces->in_pause_at, spaces->collections_at) < HEAP_HEAD_BYTES - WORD,
              "the bounds of the heap");
    if (!vm_check(jvm->vm, error))
        return false;
    areas_init(areas, gc->heap_low, high - gc->heap_low, shift,
               MAX(jvm->objects.alignment_shift, smallest_shift));
    terrain_init(&spaces->terrain, &READER, jvm->process, areas);
    spaces->terrain.moves_in_pauses = gc->collector != COLLECTOR_Z && gc->collector != COLLECTOR_SHENANDOAH;
    spaces->terrain.has_no_pulse = gc->collector == COLLECTOR_SHENANDOAH;
    plots_read_layout(spaces, jvm);
    return vm_check(jvm->vm, error);
}
