#include "hotspot/heap.h"

/* A read of a block costs about twice that of a single word. */
enum {
    BLOCK_BYTES = 8192
};

struct heap {
    const struct jvm *jvm;
    uint64_t collections_at, in_pause_at;
    struct copies *copies;
};

struct heap *heap_new(struct jvm *jvm)
{
    struct heap *heap = g_new0(struct heap, 1);
    heap->jvm = jvm;
    heap->copies = copies_new(jvm->process, BLOCK_BYTES);
    heap->collections_at = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_total_collections");
    heap->in_pause_at =
        jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active");
    return heap;
}

void heap_free(struct heap *heap)
{
    if (heap)
        copies_free(heap->copies);
    g_free(heap);
}

/* The flag is read on both sides of the count, so that no whole pause can hide between the reads. */
struct heap_activity heap_activity(const struct heap *heap)
{
    struct heap_activity activity = {.in_pause = jvm_uint(heap->jvm, heap->in_pause_at, sizeof(bool))};
    bool is_readable = jvm_read(heap->jvm, heap->collections_at, &activity.collections, sizeof(uint32_t));

    activity.in_pause |= jvm_uint(heap->jvm, heap->in_pause_at, sizeof(bool));
    /* An ending process loses its memory a moment before it counts as ended. */
    activity.has_ended = !is_readable || !process_is_alive(heap->jvm->process);
    return activity;
}

bool heap_contains(const struct heap *heap, uint64_t address)
{
    return address >= heap->jvm->objects.heap_low && address < heap->jvm->objects.heap_high &&
           address % WORD == 0;
}

void heap_forget(struct heap *heap)
{
    copies_forget(heap->copies);
}

bool heap_read(struct heap *heap, uint64_t address, void *into, size_t size)
{
    return copies_read(heap->copies, address, into, size);
}

static uint64_t read_uint(struct heap *heap, uint64_t address, size_t size)
{
    return copies_uint(heap->copies, address, size);
}

typedef struct heap *heap_handle;
#define OBJECT_LAYOUT(heap) ((heap)->jvm->objects)
#define heap_uint read_uint
#include "bpf/hotspot/jvm/references.h"

uint64_t heap_mark(struct heap *heap, uint64_t object)
{
    return heap_contains(heap, object) ? read_uint(heap, object, WORD) : 0;
}

uint64_t heap_klass(struct heap *heap, uint64_t object)
{
    struct object_header header = {.mark = heap_mark(heap, object)};

    if (!heap_contains(heap, object))
        return 0;
    if (heap->jvm->objects.klass_encoding != KLASS_IN_MARK)
        header.klass = read_uint(heap, object + WORD, WORD);
    return header_klass(&heap->jvm->objects, header);
}

uint64_t heap_field(struct heap *heap, uint64_t object, uint32_t offset)
{
    return heap_contains(heap, object) ? load_reference(heap, object + offset) : 0;
}

uint64_t heap_integer(struct heap *heap, uint64_t object, uint32_t offset, size_t size)
{
    return heap_contains(heap, object) ? read_uint(heap, object + offset, size) : 0;
}

uint64_t heap_root(struct heap *heap, uint64_t field, bool is_handle)
{
    return load_root(heap, field, is_handle);
}

/* A stack keeps its stale references until the collector next visits it, and generational ZGC's have no
 * colour. */
size_t heap_readings(struct heap *heap, uint64_t word, uint64_t readings[READING_LIMIT])
{
    const struct object_layout *layout = &heap->jvm->objects;
    uint64_t guesses[READING_LIMIT] = {word};
    size_t count = 0;

    if (layout->narrow_references) {
        guesses[1] = widen_reference(heap, (uint32_t)word);
        guesses[2] = widen_reference(heap, word >> 32);
    }
    if (layout->barrier == BARRIER_COLOUR && word > layout->colours.offset_mask &&
        word < 4 * layout->heap_low)
        guesses[0] = resolve_reference(heap, word);
    if (layout->barrier == BARRIER_COLOUR_SHIFTED && heap_contains(heap, word)) {
        guesses[1] = z_remapped(heap, GENERATION_YOUNG, word);
        guesses[2] = z_remapped(heap, GENERATION_OLD, word);
    }
    for (size_t i = 0; i < READING_LIMIT; i++) {
        if (heap_contains(heap, guesses[i]))
            readings[count++] =
                layout->barrier == BARRIER_FORWARDING ? resolve_reference(heap, guesses[i]) : guesses[i];
    }
    return count;
}
