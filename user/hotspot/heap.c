#include "hotspot/heap.h"

/* A read of a block costs about twice that of a single word. */
enum {
    BLOCK_BYTES = 8192,
    BLOCKS = 128,
};

struct block {
    uint64_t address, round;
    uint8_t bytes[BLOCK_BYTES];
};

struct heap {
    const struct jvm *jvm;
    uint64_t low, high;
    uint64_t collections_at, in_pause_at;
    uint64_t round;
    struct block blocks[BLOCKS];
};

struct heap *heap_new(struct jvm *jvm)
{
    struct heap *heap = g_new0(struct heap, 1);
    uint64_t reserved = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_reserved");

    heap->jvm = jvm;
    heap->round = 1;
    heap->low = jvm_word(jvm, reserved);
    heap->high = heap->low + jvm_word(jvm, reserved + WORD) * WORD;
    heap->collections_at = jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_total_collections");
    heap->in_pause_at =
        jvm->heap + vm_offset(jvm->vm, "CollectedHeap::_is_stw_gc_active|CollectedHeap::_is_gc_active");
    return heap;
}

void heap_free(struct heap *heap)
{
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
    return address >= heap->low && address < heap->high && address % WORD == 0;
}

void heap_forget(struct heap *heap)
{
    heap->round++;
}

static uint64_t read_uint(struct heap *heap, uint64_t address, size_t size)
{
    uint64_t offset = address % BLOCK_BYTES, value = 0;
    struct block *block = &heap->blocks[address / BLOCK_BYTES % BLOCKS];

    if (block->round != heap->round || block->address != address - offset) {
        block->address = address - offset;
        block->round = jvm_read(heap->jvm, block->address, block->bytes, BLOCK_BYTES) ? heap->round : 0;
    }
    if (!block->round || offset + size > BLOCK_BYTES)
        return jvm_uint(heap->jvm, address, size);
    memcpy(&value, block->bytes + offset, size);
    return value;
}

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
    const struct object_layout *layout = &heap->jvm->objects;

    if (!heap_contains(heap, object))
        return 0;
    return decode_reference(layout, layout->narrow_references
                                        ? read_uint(heap, object + offset, sizeof(uint32_t))
                                        : read_uint(heap, object + offset, WORD));
}

uint64_t heap_root(const struct heap *heap, uint64_t field, bool is_handle)
{
    uint64_t value = jvm_word(heap->jvm, field);

    return is_handle ? jvm_word(heap->jvm, value) : value;
}
