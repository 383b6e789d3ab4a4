/* A running OpenJ9 JVM, and its layout, worked out once. */
#pragma once

#include "bpf/openj9/layout.h"
#include "openj9/ddr.h"
#include "target/copies.h"
#include "target/library.h"

/* As OFFSETS, for what only user space reads. */
/* clang-format off */
#define READER_OFFSETS(X) \
    X(vm_class_segments, "J9JavaVM.classMemorySegments") \
    X(vm_global_references, "J9JavaVM.jniGlobalReferences") \
    X(vm_boot_loader, "J9JavaVM.systemClassLoader") \
    X(vm_platform_loader, "J9JavaVM.extensionClassLoader") \
    X(vm_application_loader, "J9JavaVM.applicationClassLoader") \
    X(thread_private_flags, "J9VMThread.privateFlags") \
    X(thread_public_flags, "J9VMThread.publicFlags") \
    X(os_thread_handle, "J9Thread.handle") \
    X(os_thread_stack_bytes, "J9Thread.stacksize") \
    X(entry_registers, "J9VMEntryLocalStorage.jitGlobalStorageBase") \
    X(class_bytes, "J9Class") \
    X(class_next, "J9Class.subclassTraversalLink") \
    X(class_loader, "J9Class.classLoader") \
    X(class_object, "J9Class.classObject") \
    X(class_methods, "J9Class.ramMethods") \
    X(class_statics, "J9Class.ramStatics") \
    X(class_pool, "J9Class.ramConstantPool") \
    X(class_call_sites, "J9Class.callSites") \
    X(class_reference_bits, "J9Class.instanceDescription") \
    X(class_finalize_link, "J9Class.finalizeLinkOffset") \
    X(class_dimensions, "J9ArrayClass.arity") \
    X(rom_class_modifiers, "J9ROMClass.modifiers") \
    X(rom_class_extra_modifiers, "J9ROMClass.extraModifiers") \
    X(rom_class_method_count, "J9ROMClass.romMethodCount") \
    X(rom_class_field_count, "J9ROMClass.romFieldCount") \
    X(rom_class_fields, "J9ROMClass.romFields") \
    X(rom_class_pool_length, "J9ROMClass.ramConstantPoolCount") \
    X(rom_class_pool_types, "J9ROMClass.cpShapeDescription") \
    X(rom_class_call_site_count, "J9ROMClass.callSiteCount") \
    X(rom_class_option_flags, "J9ROMClass.optionalFlags") \
    X(rom_class_options, "J9ROMClass.optionalInfo") \
    X(method_bytes, "J9Method") \
    X(pool_rom, "J9ConstantPool.romConstantPool") \
    X(loader_object, "J9ClassLoader.classLoaderObject") \
    X(body_flags, "J9JITExceptionTable.flags") \
    X(body_atlas, "J9JITExceptionTable.gcStackAtlas") \
    X(body_inlined, "J9JITExceptionTable.inlinedCalls") \
    X(atlas_bytes, "J9JITStackAtlas") \
    X(atlas_inner_pointers, "J9JITStackAtlas.internalPointerMap") \
    X(atlas_map_count, "J9JITStackAtlas.numberOfMaps") \
    X(atlas_map_bytes, "J9JITStackAtlas.numberOfMapBytes") \
    X(segments_first, "J9MemorySegmentList.nextSegment") \
    X(segment_next, "J9MemorySegment.nextSegment") \
    X(segment_start, "J9MemorySegment.heapBase") \
    X(segment_end, "J9MemorySegment.heapTop") \
    X(segment_type, "J9MemorySegment.type") \
    X(jit_code_segments, "J9JITConfig.codeCacheList") \
    X(jit_data_segments, "J9JITConfig.dataCacheList") \
    X(table_element_bytes, "J9Pool.elementSize") \
    X(table_block_length, "J9Pool.elementsPerPuddle") \
    X(table_blocks, "J9Pool.puddleList") \
    X(blocks_first, "J9PoolPuddleList.nextPuddle") \
    X(block_bytes, "J9PoolPuddle") \
    X(block_elements, "J9PoolPuddle.firstElementAddress") \
    X(block_next, "J9PoolPuddle.nextPuddle") \
    X(gc_queues, "MM_GCExtensions.finalizeListManager") \
    X(gc_unfinalized_lists, "MM_GCExtensions.unfinalizedObjectLists") \
    X(queue_of_jdk, "GC_FinalizeListManager._systemFinalizableObjects") \
    X(queue_of_jdk_length, "GC_FinalizeListManager._systemFinalizableObjectCount") \
    X(queue_of_others, "GC_FinalizeListManager._defaultFinalizableObjects") \
    X(queue_of_others_length, "GC_FinalizeListManager._defaultFinalizableObjectCount") \
    X(unfinalized_first, "MM_UnfinalizedObjectList._head") \
    X(unfinalized_next_list, "MM_UnfinalizedObjectList._nextList")

/* These are 0 where a build lacks them. */
#define OPTIONAL_OFFSETS(X) \
    X(thread_carrier_object, "J9VMThread.carrierThreadObject") \
    X(thread_continuation, "J9VMThread.currentContinuation") \
    X(class_invokers, "J9Class.invokeCache") \
    X(rom_class_invoker_count, "J9ROMClass.invokeCacheCount") \
    X(continuation_stack, "J9VMContinuation.stackObject") \
    X(continuation_sp, "J9VMContinuation.sp") \
    X(continuation_pc, "J9VMContinuation.pc") \
    X(continuation_literals, "J9VMContinuation.literals") \
    X(continuation_first_argument, "J9VMContinuation.arg0EA") \
    X(continuation_j2i_frame, "J9VMContinuation.j2iFrame") \
    X(continuation_i2j, "J9VMContinuation.i2jState") \
    X(continuation_entry, "J9VMContinuation.oldEntryLocalStorage") \
    X(continuation_registers, "J9VMContinuation.jitGPRs") \
    X(environment_delegate, "MM_EnvironmentBase._delegate") \
    X(delegate_buffers, "MM_EnvironmentDelegate._gcEnv") \
    X(buffers_unfinalized, "GC_Environment._unfinalizedObjectBuffer") \
    X(unfinalized_buffer_first, "MM_UnfinalizedObjectBuffer._head") \
    X(unfinalized_buffer_last, "MM_UnfinalizedObjectBuffer._tail")
/* clang-format on */

struct reader_offsets {
    READER_OFFSETS(DECLARE_OFFSET)
    OPTIONAL_OFFSETS(DECLARE_OFFSET)
};

/* Offsets of fields that the JVM itself uses; 0 if the class library has none. */
struct native_fields {
    uint32_t class_pointer, loader_pointer;
    uint32_t virtual_continuation, continuation_pointer;
};

struct policy {
    const char *name;
    bool is_standard;     /* its global collector is gencon's */
    bool is_generational; /* likewise its scavenger */
    uint64_t
        scavenger_phase;   /* the address of what is 0 while no object moves, if they do beside the program */
    uint64_t global_stamp; /* the address of a word that each collection changes, unless it is a scavenge */
};

struct j9 {
    struct process *process;
    struct copies *copies; /* NULL, except in a view */
    struct library *libvm;
    struct ddr *ddr;
    struct openj9_layout layout;
    struct reader_offsets at;
    struct native_fields fields;
    struct policy policy;
    char *version;
    uint64_t jit, byte_array; /* the J9JITConfig, or 0; and that class */
    uint64_t heap_low, heap_high, heap_max_bytes;
    uint64_t unloaded_classes; /* the address of their count */
    uint64_t leaf_bytes;       /* of an array that is split */
    /* Why these cannot be done, or NULL. */
    char *unfollowed_for, *unsampled_for;
};

/* With no layout: enough to ask whether it has started. The process stays the caller's. */
struct j9 *j9_peek(struct process *process, GError **error);
void j9_free(struct j9 *jvm);
bool j9_check(const struct j9 *jvm, GError **error);
bool j9_has_started(struct j9 *jvm);

/* Or the jar; to be freed, and NULL if there is none. */
char *j9_read_main_class(struct j9 *jvm);

/* layout.c. Once it has started. */
bool j9_read_layout(struct j9 *jvm, GError **error);

/* What bpf/openj9/jvm/ needs in order to compile in user space. */
typedef const struct j9 *jvm_handle;
#define LAYOUT(jvm) ((jvm)->layout)
#define SLOW_PATH static inline

static inline bool jvm_read(jvm_handle jvm, uint64_t address, void *into, size_t size)
{
    return jvm->copies ? copies_read(jvm->copies, address, into, size)
                       : process_read(jvm->process, address, into, size);
}

#include "bpf/openj9/jvm/frames.h"

/* The member of this name, of the structure at `address`. */
static inline uint64_t j9_member(const struct j9 *jvm, uint64_t address, const char *name, size_t size)
{
    return jvm_uint(jvm, address + ddr_offset(jvm->ddr, name), size);
}

/* For many small reads of what does not change meanwhile. Free its copies afterwards. */
static inline struct j9 j9_view(const struct j9 *jvm)
{
    struct j9 view = *jvm;

    view.copies = copies_new(jvm->process, 4096);
    return view;
}

static inline void j9_end_view(struct j9 *view)
{
    g_clear_pointer(&view->copies, copies_free);
}

#define J9_VIEW __attribute__((cleanup(j9_end_view))) struct j9
