/* The names of the current thread and its group. They are read here because a short-lived thread is gone
 * before user space looks. */
#pragma once

#include "bpf/hotspot/capture/code_cache.bpf.h"

struct thread_name {
    /* The String that was read, valid until the next collection. */
    __u64 string;
    __u64 collections;
    __u32 sent_key, sent_generation;
    struct thread_record record;
};

/* Returns a hash of the text, or 0. */
__noinline __u64 read_java_text(__u64 string, struct java_text *text)
{
    __u64 array = read_reference(string + layout.threads.string_value);
    __u32 helper = class_facts(read_klass(array)).layout_helper;
    __u64 element_shift = helper & LAYOUT_FIELD_MASK;
    __u64 bytes = jvm_uint(THIS_JVM, array + layout.objects.array_length, 4) << element_shift;
    __u64 hash;

    if (!text || !helper)
        return 0;
    __builtin_memset(text, 0, sizeof(*text));
    if (bytes > sizeof(text->words))
        bytes = sizeof(text->words);
    if (!jvm_read(THIS_JVM, array + (helper >> LAYOUT_HEADER_SIZE_SHIFT & LAYOUT_FIELD_MASK), text->words,
                  bytes))
        return 0;
    text->bytes = bytes;
    text->is_utf16 =
        !layout.threads.string_coder || jvm_uint(THIS_JVM, string + layout.threads.string_coder, 1);
    hash = mix(text->is_utf16, bytes + 2);
    for (__u32 i = 0; i < sizeof(text->words) / WORD; i++)
        hash = mix(hash, text->words[i]);
    return hash;
}

static __always_inline __u32 read_names(struct thread_record *record, __u64 object, __u64 name)
{
    __u64 holder = layout.threads.holder ? read_reference(object + layout.threads.holder) : object;
    __u64 group = holder ? read_reference(holder + layout.threads.group) : 0;
    __u64 hash = read_java_text(name, &record->name);

    record->group.bytes = 0;
    if (!hash || !group)
        return hash;
    return mix(mix(0, hash),
               read_java_text(read_reference(group + layout.threads.group_name), &record->group));
}

static __always_inline bool is_in_native(__u64 thread)
{
    return jvm_uint(THIS_JVM, thread + layout.threads.state, 4) == layout.threads.state_in_native;
}

static __always_inline __u32 thread_key(struct thread_name *known, __u64 thread)
{
    __u64 object = mounted_thread_object(thread);
    __u64 string = object && layout.threads.name ? read_reference(object + layout.threads.name) : 0;
    __u32 generation = state.thread_generation;

    /* Native code runs on during a pause, while objects move. Any other thread is still holding it up. */
    if (state.program_clock & 1 && known->string && is_in_native(thread))
        return known->record.key;
    if (!string)
        return 0;
    if (string != known->string || known->collections != state.collections) {
        known->string = string;
        known->collections = state.collections;
        known->record.kind = RECORD_THREAD;
        known->record.key = read_names(&known->record, object, string);
    }
    if (known->record.key && (known->sent_key != known->record.key || known->sent_generation != generation) &&
        send_record(&ring, &known->record, sizeof(known->record), 0)) {
        known->sent_key = known->record.key;
        known->sent_generation = generation;
    }
    return known->record.key;
}
