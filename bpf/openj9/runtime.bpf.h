/* What bpf/capture/ and bpf/follow/ ask of OpenJ9. */
#pragma once

#include "bpf/openj9/capture/java_thread.bpf.h"

static __u64 latest_statistics; /* those of the collector that ran last */

/* The virtual one, if one is mounted. */
static __always_inline __u64 mounted_thread_object(__u64 thread)
{
    return thread ? read_word(thread + layout.at.thread_object) : 0;
}

static __always_inline __u64 name_of(__u64 thread_object)
{
    return layout.fields.thread_name ? read_reference(thread_object + layout.fields.thread_name) : 0;
}

static __always_inline __u64 group_name_of(__u64 thread_object)
{
    __u64 holder = layout.fields.thread_holder ? read_reference(thread_object + layout.fields.thread_holder)
                                               : thread_object;
    __u64 group =
        holder && layout.fields.group_name ? read_reference(holder + layout.fields.thread_group) : 0;

    return group ? read_reference(group + layout.fields.group_name) : 0;
}

static __always_inline struct characters characters_of(__u64 string)
{
    __u64 array = read_reference(string + layout.fields.string_value);
    __u64 length = jvm_uint(THIS_JVM, array + layout.objects.reference_bytes, 4);

    return (struct characters){array ? array + layout.objects.array_header : 0, length,
                               jvm_uint(THIS_JVM, string + layout.fields.string_coder, 4)};
}

/* A thread has no id yet when it is made. */
static __always_inline __u64 mark_of(enum handle_kind kind, __u64 handle, __u64 loader)
{
    return kind == HANDLE_CLASS ? read_word(handle + layout.at.class_rom) : 0;
}

/* An array's class is not counted. */
static __always_inline bool is_listed(enum handle_kind kind, __u64 handle, __u64 holds_hidden_class)
{
    return kind != HANDLE_CLASS || !(read_word(handle + layout.at.class_depth_and_flags) & CLASS_IS_ARRAY);
}

static __always_inline enum table_index table_for(struct entry *entry)
{
    return TABLE_YOUNG;
}

static __always_inline __u64 heap_used_bytes(void)
{
    return read_word(latest_statistics + layout.at.statistics_heap_bytes) -
           read_word(latest_statistics + layout.at.statistics_free_bytes);
}
