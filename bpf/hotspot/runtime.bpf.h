/* What bpf/capture/ and bpf/follow/ ask of HotSpot. */
#pragma once

#include "bpf/hotspot/capture/java_thread.bpf.h"
#include "bpf/hotspot/capture/walk.bpf.h"
#include "bpf/hotspot/follow/concurrent/z_pages.bpf.h"

static __always_inline __u64 name_of(__u64 thread_object)
{
    return layout.threads.name ? read_reference(thread_object + layout.threads.name) : 0;
}

static __always_inline __u64 group_name_of(__u64 thread_object)
{
    __u64 holder =
        layout.threads.holder ? read_reference(thread_object + layout.threads.holder) : thread_object;
    __u64 group = holder ? read_reference(holder + layout.threads.group) : 0;

    return group ? read_reference(group + layout.threads.group_name) : 0;
}

static __always_inline struct characters characters_of(__u64 string)
{
    __u64 array = read_reference(string + layout.threads.string_value);
    __u32 helper = class_facts(read_klass(array)).shape;

    return (struct characters){
        helper ? array + (helper >> LAYOUT_HEADER_SIZE_SHIFT & LAYOUT_FIELD_MASK) : 0,
        jvm_uint(THIS_JVM, array + layout.objects.array_length, 4) << (helper & LAYOUT_FIELD_MASK),
        !layout.threads.string_coder || jvm_uint(THIS_JVM, string + layout.threads.string_coder, 1)};
}

/* Classes of one name come and go at one address, but seldom with the same loader. On JDK 8 a new class has
 * no name yet, and so no mark. */
static __always_inline __u64 mark_of(enum handle_kind kind, __u64 handle, __u64 loader)
{
    if (kind == HANDLE_CLASS) {
        __u64 name = read_word(handle + layout.code.klass_name);

        return name ? name ^ loader : 0;
    }
    if (kind == HANDLE_LOADER)
        return 0;
    return jvm_uint(THIS_JVM, read_word(handle + layout.threads.os_thread) + layout.threads.os_thread_id, 4);
}

/* A loader that only holds one hidden class is not counted. An argument of the hook tells. */
static __always_inline bool is_listed(enum handle_kind kind, __u64 handle, __u64 holds_hidden_class)
{
    return kind != HANDLE_LOADER || !(__u8)holds_hidden_class;
}

static __always_inline enum table_index table_for(struct entry *entry)
{
    return layout.gc.collector == COLLECTOR_Z ? z_admit(entry) : TABLE_YOUNG;
}

static __always_inline __u64 heap_used_bytes(void)
{
    __u64 used = 0;

    for (int i = 0; i < USED_TERMS && layout.gc.used[i].top; i++)
        used += read_word(layout.gc.used[i].top) -
                (layout.gc.used[i].bottom ? read_word(layout.gc.used[i].bottom) : 0);
    return used;
}
