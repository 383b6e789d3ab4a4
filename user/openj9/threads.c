#include "openj9/threads.h"

#include "base/hash.h"

enum {
    THREAD_LIST_LIMIT = 1 << 16,
    PAGE_BYTES = 4096,
};

/* They form a ring. One that ends under us leads into the ring of the dead, so then we begin again. */
GArray *j9_list_threads(const struct j9 *jvm)
{
    GArray *threads = g_array_new(false, false, sizeof(uint64_t));
    uint64_t first = jvm_word(jvm, jvm->layout.vm + jvm->layout.at.vm_main_thread), thread = 0;

    for (int tries = 0; tries < 3 && thread != first; tries++) {
        g_autoptr(GHashTable) seen = g_hash_table_new(hash_number, NULL);

        g_array_set_size(threads, 0);
        for (thread = first;
             thread && threads->len < THREAD_LIST_LIMIT && g_hash_table_add(seen, GSIZE_TO_POINTER(thread));
             thread = process_read_uint(jvm->process, thread + jvm->layout.at.thread_next, WORD))
            g_array_append_val(threads, thread);
    }
    return threads;
}

pid_t j9_thread_id(const struct j9 *jvm, uint64_t thread)
{
    return (pid_t)jvm_word(jvm,
                           jvm_word(jvm, thread + jvm->layout.at.thread_os) + jvm->layout.at.os_thread_id);
}

char *j9_thread_name(const struct j9 *heap, uint64_t object)
{
    return j9_string(heap, j9_field(heap, object, heap->layout.fields.thread_name));
}

char *j9_thread_group(const struct j9 *heap, uint64_t object)
{
    const struct name_fields *fields = &heap->layout.fields;
    uint64_t holder = fields->thread_holder ? j9_field(heap, object, fields->thread_holder) : object;

    return j9_string(heap, j9_field(heap, j9_field(heap, holder, fields->thread_group), fields->group_name));
}

uint64_t j9_carrier_object(const struct j9 *jvm, uint64_t thread)
{
    return jvm_word(jvm, thread + (jvm->at.thread_carrier_object ?: jvm->layout.at.thread_object));
}

uint64_t j9_allocated_bytes(const struct j9 *jvm)
{
    const struct offsets *at = &jvm->layout.at;
    g_autoptr(GArray) threads = j9_list_threads(jvm);
    J9_VIEW view = j9_view(jvm);
    uint64_t bytes = 0;

    for (guint i = 0; at->environment_allocator && i < threads->len; i++) {
        uint64_t environment = jvm_word(jvm, g_array_index(threads, uint64_t, i) + at->thread_environment);
        uint64_t counts = jvm_word(jvm, environment + at->environment_allocator) + at->allocator_counts;

        bytes += jvm_word(&view, counts + at->counts_earlier) + jvm_word(&view, counts + at->counts_fresh) +
                 jvm_word(&view, counts + at->counts_outside);
    }
    return bytes;
}

/* The C library keeps a thread's own record in the top page of its stack. */
void j9_list_stacks(const struct j9 *jvm, GArray *ranges)
{
    g_autoptr(GArray) threads = j9_list_threads(jvm);
    J9_VIEW view = j9_view(jvm);

    for (guint i = 0; i < threads->len; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i);
        uint64_t os = jvm_word(&view, thread + jvm->layout.at.thread_os);
        uint64_t top = (jvm_word(&view, os + jvm->at.os_thread_handle) | (PAGE_BYTES - 1)) + 1;
        uint64_t stack = jvm_word(&view, thread + jvm->layout.at.thread_stack);

        memory_range_add(ranges, top - jvm_word(&view, os + jvm->at.os_thread_stack_bytes), top,
                         MEMORY_STACKS);
        memory_range_add(ranges, stack, jvm_word(&view, stack + jvm->layout.at.stack_end), MEMORY_STACKS);
    }
}

bool j9_thread_runs_java(const struct j9 *jvm, uint64_t thread)
{
    return jvm_word(jvm, thread + jvm->at.thread_public_flags) & THREAD_HAS_VM_ACCESS &&
           !jvm_word(jvm, thread + jvm->layout.at.thread_in_native);
}
