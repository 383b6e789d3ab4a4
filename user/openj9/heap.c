#include "openj9/heap.h"

#include "openj9/classes.h"
#include "runtime/text.h"

static uint64_t word_at(const struct j9 *jvm, uint64_t address, size_t size)
{
    return address ? process_read_uint(jvm->process, address, size) : 0;
}

static bool is_in_pause(const struct j9 *jvm)
{
    return word_at(jvm, jvm->layout.vm + jvm->layout.at.vm_exclusive_state, WORD) ||
           word_at(jvm, jvm->policy.scavenger_phase, sizeof(uint32_t));
}

/* The state is read on both sides of the counts, so that no whole pause can hide between the reads. */
struct heap_activity j9_heap_activity(const struct j9 *jvm)
{
    struct heap_activity activity = {.in_pause = is_in_pause(jvm)};
    uint64_t count = 0;
    bool is_readable = process_read(jvm->process, jvm->policy.global_stamp, &count, sizeof(count));

    activity.collections = count + word_at(jvm, jvm->layout.gc.scavenges, WORD);
    activity.in_pause |= is_in_pause(jvm);
    activity.has_ended = !is_readable || !process_is_alive(jvm->process);
    return activity;
}

uint64_t j9_class_of(const struct j9 *heap, uint64_t object)
{
    return j9_heap_contains(heap, object) ? header_class(heap, jvm_word(heap, object)) : 0;
}

uint64_t j9_field(const struct j9 *heap, uint64_t object, uint32_t offset)
{
    return offset && j9_heap_contains(heap, object)
               ? widen_reference(heap, jvm_uint(heap, object + offset, heap->layout.objects.reference_bytes))
               : 0;
}

char *j9_string(const struct j9 *heap, uint64_t string)
{
    uint64_t array = j9_field(heap, string, heap->layout.fields.string_value);
    struct java_text text = {
        MIN(jvm_uint(heap, array + heap->layout.objects.reference_bytes, sizeof(uint32_t)),
            sizeof(text.words)),
        .is_utf16 = jvm_uint(heap, string + heap->layout.fields.string_coder, sizeof(uint32_t))};

    return j9_class_of(heap, array) == heap->byte_array &&
                   jvm_read(heap, array + heap->layout.objects.array_header, text.words, text.bytes)
               ? text_from_java(&text)
               : NULL;
}

/* A class's first long lies just behind the fields that it inherits. */
static uint64_t read_atomic_long(const struct j9 *heap, uint64_t object)
{
    uint64_t super = j9_superclass(heap, j9_class_of(heap, object));
    uint64_t inherited =
        heap->layout.objects.reference_bytes + jvm_word(heap, super + heap->layout.at.class_field_bytes);

    return super ? jvm_word(heap, object + ((inherited + WORD - 1) & -WORD)) : 0;
}

void j9_read_direct_buffers(const struct j9 *heap, struct direct_buffers *buffers)
{
    uint64_t klass = buffers->klass ?: j9_find_class(heap, "java/nio/Bits");
    uint64_t total = j9_static_field(heap, klass, "TOTAL_CAPACITY"),
             limit = j9_static_field(heap, klass, "MAX_MEMORY");

    buffers->klass = klass;
    if (total && limit && jvm_word(heap, total))
        *buffers = (struct direct_buffers){klass, read_atomic_long(heap, jvm_word(heap, total)),
                                           jvm_word(heap, limit)};
}
