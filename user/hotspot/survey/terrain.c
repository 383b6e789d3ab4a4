#include "hotspot/survey/terrain.h"

#include <sys/sysinfo.h>

#include "base/clock.h"
#include "hotspot/threads.h"
#include "target/mappings.h"

#define LONGEST_COLLECTION_S 30.0

enum {
    SPACE_AREA_SHIFT = 20,
    LEAST_AREA_SHIFT = 16,
    MOST_AREA_SHIFT = 30,
    MOST_AREAS = 1 << 21,
    POLL_US = 2000,
    HEAP_HEAD_BYTES = 256,
    LAST_OBJECT_BYTES = 1024, /* below a buffer's top, the newest object may have no header yet */
};

static guint area_shift(const struct gc_layout *gc)
{
    return gc->collector == COLLECTOR_Z ? Z_GRANULE_SHIFT : gc->region_shift ?: SPACE_AREA_SHIFT;
}

bool terrain_init(struct terrain *terrain, struct jvm *jvm, const struct gc_layout *gc, struct areas *areas,
                  GError **error)
{
    /* ZGC's addresses have room for terabytes, of which it reserves a part. */
    uint64_t high = gc->collector == COLLECTOR_Z ? mappings_end_in(jvm->process, gc->heap_low, gc->heap_high)
                                                 : gc->heap_high;
    guint shift = area_shift(gc), smallest_shift = jvm->objects.klass_encoding == KLASS_IN_MARK ? 3 : 4;

    *terrain = (struct terrain){
        jvm,
        *gc,
        areas,
        .in_pause_at = vm_offset(jvm->vm, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active"),
        .collections_at = vm_offset(jvm->vm, "CollectedHeap::_total_collections"),
        .buffer_end =
            vm_offset(jvm->vm, "Thread::_tlab") + vm_offset(jvm->vm, "ThreadLocalAllocBuffer::_end")};
    vm_expect(jvm->vm,
              high > gc->heap_low && shift >= LEAST_AREA_SHIFT && shift <= MOST_AREA_SHIFT &&
                  (high - gc->heap_low) >> shift <= MOST_AREAS &&
                  gc->heap_low % (1 << LEAST_AREA_SHIFT / 2) == 0 &&
                  jvm->objects.alignment_shift <= LEAST_AREA_SHIFT / 2 &&
                  MAX(terrain->in_pause_at, terrain->collections_at) < HEAP_HEAD_BYTES - WORD,
              "the bounds of the heap");
    if (!vm_check(jvm->vm, error))
        return false;
    areas_init(areas, gc->heap_low, high - gc->heap_low, shift,
               MAX(jvm->objects.alignment_shift, smallest_shift));
    terrain->plots = g_new0(struct plot, areas->count);
    plots_read_layout(terrain, jvm);
    return vm_check(jvm->vm, error);
}

void terrain_clear(struct terrain *terrain)
{
    g_clear_pointer(&terrain->plots, g_free);
}

/* The process may claim anything, but cannot use more than the machine has. */
uint64_t terrain_used_bytes(const struct terrain *terrain)
{
    struct sysinfo machine = {0};
    uint64_t bytes = 0;

    for (guint i = 0; i < terrain->areas->count; i++)
        bytes += terrain->plots[i].top ? UINT64_C(1) << terrain->areas->shift : 0;
    sysinfo(&machine);
    return MIN(bytes, (uint64_t)(machine.totalram + machine.totalswap) * machine.mem_unit);
}

static bool take_pulse(const struct terrain *terrain, struct pulse *pulse)
{
    uint8_t head[HEAP_HEAD_BYTES];

    if (!jvm_read(terrain->jvm, terrain->jvm->heap, head, sizeof(head)))
        return false;
    *pulse = (struct pulse){.in_pause = head[terrain->in_pause_at]};
    memcpy(&pulse->collections, head + terrain->collections_at, sizeof(uint32_t));
    memcpy(&pulse->full_collections, head + terrain->collections_at + sizeof(uint32_t), sizeof(uint32_t));
    if (terrain->gc.collector == COLLECTOR_Z)
        pulse->colour = jvm_word(terrain->jvm, terrain->jvm->objects.colours.mask_at);
    return true;
}

static bool has_pulse(const struct terrain *terrain, const struct pulse *before)
{
    struct pulse now;

    return take_pulse(terrain, &now) && !now.in_pause && now.collections == before->collections &&
           now.colour == before->colour;
}

/* Shenandoah counts no collections, so only its regions tell. */
bool terrain_is_undisturbed(struct terrain *terrain)
{
    return has_pulse(terrain, &terrain->pulse) &&
           (terrain->gc.collector != COLLECTOR_SHENANDOAH || (plots_read(terrain) && !terrain->has_losses));
}

static bool await_calm(struct terrain *terrain, struct marker *marker, struct pulse *pulse, GError **error)
{
    for (double deadline_s = now_s() + LONGEST_COLLECTION_S; now_s() < deadline_s; g_usleep(POLL_US)) {
        if (!marker_is_wanted(marker))
            return false;
        if (!take_pulse(terrain, pulse) || !process_is_alive(terrain->jvm->process))
            return fail(error, "it ended before its heap was surveyed. If it left a heap dump, give that to "
                               "`jleakbpf why`.");
        if (!pulse->in_pause && plots_read(terrain) && has_pulse(terrain, pulse))
            return true;
    }
    return fail(error,
                "its collector has been moving objects for %.0f seconds, or it was stopped while it did. Try "
                "again once it runs, or give `jleakbpf why` a heap dump.",
                LONGEST_COLLECTION_S);
}

enum calm terrain_settle(struct terrain *terrain, struct marker *marker, GError **error)
{
    bool pauses = terrain->gc.collector != COLLECTOR_Z && terrain->gc.collector != COLLECTOR_SHENANDOAH;
    bool was_full, has_moved;
    struct pulse pulse = {0};

    if (!await_calm(terrain, marker, &pulse, error))
        return CALM_NEVER;
    was_full = pauses && pulse.full_collections != terrain->pulse.full_collections;
    has_moved = terrain->has_losses || (pauses && pulse.collections != terrain->pulse.collections);
    for (guint i = 0; has_moved && i < terrain->areas->count; i++) {
        struct plot *plot = &terrain->plots[i];

        if (plot->is_lost || was_full)
            areas_lose(terrain->areas, i, was_full || !plot->is_immobile);
        else if (plot->top && terrain->gc.collector == COLLECTOR_SHENANDOAH)
            plot->age += plot->age < AGE_OF_OLD;
        if (plot->is_lost || plot->settled) {
            plot->is_lost = false;
            plot->settled = terrain->areas->all[i].stable_top;
        }
    }
    terrain->pulse = pulse;
    terrain->has_losses = false;
    return has_moved ? CALM_AFTER_MOVES : CALM_UNCHANGED;
}

static void unsettle_buffers(struct terrain *terrain)
{
    g_autoptr(GArray) threads = thread_list(terrain->jvm);
    uint64_t area_bytes = UINT64_C(1) << terrain->areas->shift;
    const struct object_layout *objects = &terrain->jvm->objects;

    for (guint i = 0; i < threads->len; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i);
        uint64_t top = jvm_word(terrain->jvm, thread + terrain->jvm->threads.buffer_top);
        uint64_t bytes = top ? jvm_word(terrain->jvm, thread + terrain->buffer_end) - top : 0;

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

void terrain_begin_round(struct terrain *terrain, guint spoiled)
{
    for (guint i = 0; i < terrain->areas->count; i++) {
        if (terrain->plots[i].settled != terrain->plots[i].top)
            terrain->plots[i].settled = terrain->plots[i].top;
    }
    unsettle_buffers(terrain);
    for (guint i = 0; i < terrain->areas->count; i++) {
        const struct plot *plot = &terrain->plots[i];
        struct area *area = &terrain->areas->all[i];

        if (plot->age > (int)spoiled &&
            plot->settled > terrain->areas->low + ((uint64_t)i << terrain->areas->shift))
            area->stable_top = MAX(area->stable_top, plot->settled);
    }
}
