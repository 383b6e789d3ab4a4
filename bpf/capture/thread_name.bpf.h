/* The names of the current thread and its group. They are read here because a short-lived thread is gone
 * before user space looks. */
#pragma once

#include "runtime.bpf.h"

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
    struct characters characters = characters_of(string);
    __u64 bytes = min_u64(characters.bytes, sizeof(text->words)), hash;

    if (!text || !characters.address)
        return 0;
    __builtin_memset(text, 0, sizeof(*text));
    if (!jvm_read(THIS_JVM, characters.address, text->words, bytes))
        return 0;
    text->bytes = bytes;
    text->is_utf16 = characters.is_utf16;
    hash = mix(text->is_utf16, bytes + 2);
    for (__u32 i = 0; i < sizeof(text->words) / WORD; i++)
        hash = mix(hash, text->words[i]);
    return hash;
}

static __always_inline __u32 read_names(struct thread_record *record, __u64 object, __u64 name)
{
    __u64 group = group_name_of(object);
    __u64 hash = read_java_text(name, &record->name);

    record->group.bytes = 0;
    if (!hash || !group)
        return hash;
    return mix(hash, read_java_text(group, &record->group));
}

static __always_inline __u32 thread_key(struct thread_name *known, __u64 thread)
{
    __u64 object = mounted_thread_object(thread);
    __u64 string = object ? name_of(object) : 0;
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
        send_unhurried(&known->record, sizeof(known->record))) {
        known->sent_key = known->record.key;
        known->sent_generation = generation;
    }
    return known->record.key;
}
