/* A running HotSpot JVM, and its layout, worked out once. */
#pragma once

#include "bpf/hotspot/layout.h"
#include "hotspot/vmstructs.h"
#include "target/copies.h"

enum {
    OLDEST_RELEASE = 8,
    VIEW_BLOCK_BYTES = 16384,
};

/* What it takes to name a class, a field, a method and a line. Members are byte offsets unless named
 * otherwise. */
struct metadata_layout {
    uint32_t const_method_signature_index, const_method_locals, const_method_parameters;
    uint32_t klass_mirror, klass_pool, klass_methods, klass_fields, klass_field_count;
    uint32_t source_file_index; /* in the class, or in its constant pool */
    uint32_t method_access_flags, const_method_flags;
    uint32_t hidden_flags, hidden_bit; /* in the method, or in its constant part; no bit where names tell */
    uint32_t varint_excluded;          /* byte values that a compressed integer avoids */
    bool mirror_is_handle, fields_are_stream, source_file_in_pool, hidden_in_const_method;
};

/* A part of an nmethod starts at the pointer in `base` (else at the nmethod) plus the int in `offset` and the
 * short in `short_offset`, if there are those. */
struct nmethod_part {
    uint32_t base, offset, short_offset;
    bool has_base, has_offset, has_short_offset;
};

struct nmethod_layout {
    struct nmethod_part code, pcs, pcs_end, scopes, metadata;
    uint32_t method, state;
    uint32_t graal_tier; /* where its tier is, if Graal compiles the last one; else 0 */
};

struct oop_map_layout {
    uint32_t set, set_count, set_entries, entry_bytes, entry_pc, entry_map, map_count, map_values;
    uint32_t type_mask, register_mask, saved_type, derived_type, first_slot;
    bool is_packed; /* into one block; else entries and values are reached by pointers */
};

struct jvm {
    struct process *process;
    struct copies *copies; /* NULL, except in a view */
    struct library *libjvm;
    struct vmstructs *vm;
    char *version;
    int release;               /* 8, 11, 17 */
    uint64_t heap;             /* the CollectedHeap */
    bool moves_objects_unseen; /* while the program runs, so no list of them can be walked */
    struct code_layout code;
    struct object_layout objects;
    struct thread_layout threads;
    struct continuation_layout continuations;
    struct metadata_layout metadata;
    struct nmethod_layout nmethod;
    struct oop_map_layout oop_maps; /* all 0 if they cannot be read */
};

/* With no layout: enough to ask whether it has started. The process stays the caller's. */
struct jvm *jvm_peek(struct process *process, GError **error);
bool jvm_has_started(struct jvm *jvm);
/* Or the jar; to be freed, and NULL if there is none. */
char *jvm_read_main_class(struct jvm *jvm);
/* Once it has started. With `wants_symbols`, it looks for those of a stripped libjvm; the path may be NULL.
 */
bool jvm_read_layout(struct jvm *jvm, bool wants_symbols, const char *symbols_path, GError **error);
void jvm_free(struct jvm *jvm);

/* For many small reads of structures that lie close together, and may be a moment old. */
static inline struct jvm jvm_view(const struct jvm *jvm)
{
    struct jvm view = *jvm;

    view.copies = copies_new(jvm->process, VIEW_BLOCK_BYTES);
    return view;
}

static inline void jvm_end_view(struct jvm *view)
{
    g_clear_pointer(&view->copies, copies_free);
}

#define JVM_VIEW __attribute__((cleanup(jvm_end_view))) struct jvm

/* What bpf/hotspot/jvm/ needs in order to compile in user space. */
typedef const struct jvm *jvm_handle;
#define CODE_LAYOUT(jvm) ((jvm)->code)
#define SLOW_PATH static inline

static inline bool jvm_read(jvm_handle jvm, uint64_t address, void *into, size_t size)
{
    return jvm->copies ? copies_read(jvm->copies, address, into, size)
                       : process_read(jvm->process, address, into, size);
}

#include "bpf/hotspot/jvm/frames.h"
#include "bpf/hotspot/jvm/objects.h"

static inline uint64_t jvm_word(jvm_handle jvm, uint64_t address)
{
    return jvm_uint(jvm, address, WORD);
}
