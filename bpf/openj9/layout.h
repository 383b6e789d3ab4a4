/* How an OpenJ9 JVM is laid out. User space works it out once, and the probes get it as read-only values. */
#pragma once

#include "bpf/contract.h"

/* Each member of struct offsets, and its name in j9ddr.dat. A type alone stands for its size. */
/* clang-format off */
#define OFFSETS(X) \
    X(vm_main_thread, "J9JavaVM.mainThread") \
    X(vm_exclusive_state, "J9JavaVM.exclusiveAccessState") \
    X(thread_vm, "J9VMThread.javaVM") \
    X(thread_sp, "J9VMThread.sp") \
    X(thread_pc, "J9VMThread.pc") \
    X(thread_literals, "J9VMThread.literals") \
    X(thread_first_argument, "J9VMThread.arg0EA") \
    X(thread_j2i_frame, "J9VMThread.j2iFrame") \
    X(thread_entry, "J9VMThread.entryLocalStorage") \
    X(thread_helper_return, "J9VMThread.jitReturnAddress") \
    X(thread_previous, "J9VMThread.linkPrevious") \
    X(thread_next, "J9VMThread.linkNext") \
    X(thread_os, "J9VMThread.osThread") \
    X(thread_omr, "J9VMThread.omrVMThread") \
    X(thread_object, "J9VMThread.threadObject") \
    X(thread_stack, "J9VMThread.stackObject") \
    X(thread_in_native, "J9VMThread.inNative") \
    X(thread_environment, "J9VMThread.gcExtensions") \
    X(thread_buffer, "J9VMThread.allocateThreadLocalHeap") \
    X(thread_buffer_next, "J9VMThread.heapAlloc") \
    X(thread_buffer_end, "J9VMThread.heapTop") \
    X(thread_dirty_buffer, "J9VMThread.nonZeroAllocateThreadLocalHeap") \
    X(thread_dirty_buffer_next, "J9VMThread.nonZeroHeapAlloc") \
    X(thread_dirty_buffer_end, "J9VMThread.nonZeroHeapTop") \
    X(buffer_start, "J9ModronThreadLocalHeap.heapBase") \
    X(buffer_true_end, "J9ModronThreadLocalHeap.realHeapTop") \
    X(os_thread_id, "J9AbstractThread.tid") \
    X(omr_thread_owner, "OMR_VMThread._language_vmthread") \
    X(omr_thread_exclusive_count, "OMR_VMThread.exclusiveCount") \
    X(stack_end, "J9JavaStack.end") \
    X(entry_outer, "J9VMEntryLocalStorage.oldEntryLocalStorage") \
    X(entry_i2j, "J9VMEntryLocalStorage.i2jState") \
    X(entry_c_stack, "J9VMEntryLocalStorage.machineSPSaveSlot") \
    X(j2i_bytes, "J9SFJ2IFrame") \
    X(j2i_i2j, "J9SFJ2IFrame.i2jState") \
    X(j2i_previous, "J9SFJ2IFrame.previousJ2iFrame") \
    X(class_rom, "J9Class.romClass") \
    X(class_supers, "J9Class.superclasses") \
    X(class_depth_and_flags, "J9Class.classDepthAndFlags") \
    X(class_field_bytes, "J9Class.totalInstanceSize") \
    X(class_hash_slot, "J9Class.backfillOffset") \
    X(class_stride, "J9ArrayClass.flattenedElementSize") \
    X(class_leaf, "J9ArrayClass.leafComponentType") \
    X(rom_class_bytes, "J9ROMClass.romSize") \
    X(rom_class_name, "J9ROMClass.className") \
    X(method_bytecodes, "J9Method.bytecodes") \
    X(method_pool, "J9Method.constantPool") \
    X(pool_class, "J9ConstantPool.ramClass") \
    X(tree_root, "J9AVLTree.rootNode") \
    X(node_left, "J9AVLTreeNode.leftChild") \
    X(node_right, "J9AVLTreeNode.rightChild") \
    X(code_low, "J9JITHashTable.start") \
    X(code_high, "J9JITHashTable.end") \
    X(code_buckets, "J9JITHashTable.buckets") \
    X(body_method, "J9JITExceptionTable.ramMethod") \
    X(body_start, "J9JITExceptionTable.startPC") \
    X(body_warm_end, "J9JITExceptionTable.endWarmPC") \
    X(body_cold_start, "J9JITExceptionTable.startColdPC") \
    X(body_end, "J9JITExceptionTable.endPC") \
    X(body_frame_words, "J9JITExceptionTable.totalFrameSize")

/* Only following and sampling need these. */
#define COLLECTOR_OFFSETS(X) \
    X(gc_tenure_start, "MM_GCExtensionsBase._tenureBase") \
    X(gc_tenure_bytes, "MM_GCExtensionsBase._tenureSize") \
    X(scavenger_from_start, "MM_Scavenger._evacuateSpaceBase") \
    X(scavenger_from_end, "MM_Scavenger._evacuateSpaceTop") \
    X(scavenger_statistics, "MM_Scavenger._collectionStatistics") \
    X(global_statistics, "MM_ParallelGlobalGC._collectionStatistics") \
    X(statistics_heap_bytes, "MM_CollectionStatistics._totalHeapSize") \
    X(statistics_free_bytes, "MM_CollectionStatistics._totalFreeHeapSize") \
    X(compactor_table, "MM_CompactScheme._compactTable") \
    X(compactor_heap_start, "MM_CompactScheme._heapBase") \
    X(compactor_from, "MM_CompactScheme._compactFrom") \
    X(compactor_to, "MM_CompactScheme._compactTo")

#define SAMPLING_OFFSETS(X) \
    X(environment_thread, "MM_EnvironmentBase._omrVMThread") \
    X(environment_allocator, "MM_EnvironmentBase._objectAllocationInterface") \
    X(environment_cannot_collect, "MM_EnvironmentBase._isInNoGCAllocationCall") \
    X(allocator_counts, "MM_ObjectAllocationInterface._stats") \
    X(counts_earlier, "MM_AllocationStats._allocationBytesCumulative") \
    X(counts_fresh, "MM_AllocationStats._tlhAllocatedFresh") \
    X(counts_reused, "MM_AllocationStats._tlhAllocatedReused") \
    X(counts_discarded, "MM_AllocationStats._tlhDiscardedBytes") \
    X(counts_outside, "MM_AllocationStats._allocationBytes") \
    X(allocation_class, "MM_JavaObjectAllocationModel._class") \
    X(allocation_request, "MM_AllocateInitialization._allocateDescription") \
    X(request_bytes, "MM_AllocateDescription._bytesRequested") \
    X(request_flags, "MM_AllocateDescription._allocateFlags") \
    X(request_is_in_buffer, "MM_AllocateDescription._completedFromTlh")
/* clang-format on */

#define DECLARE_OFFSET(member, name) __u32 member;

struct offsets {
    OFFSETS(DECLARE_OFFSET)
    COLLECTOR_OFFSETS(DECLARE_OFFSET)
    SAMPLING_OFFSETS(DECLARE_OFFSET)
};

enum {
    I2J_RETURNS = 9
};

struct code_places {
    __u64 tree;                      /* of the code caches; 0 under -Xint */
    __u64 i2j_returns[I2J_RETURNS];  /* where compiled code returns to the interpreter */
    __u64 call_in_return;            /* the pc of a frame at which the JVM called Java */
    __u64 helpers_low, helpers_high; /* the compiler's library, which has the helpers of compiled code */
    __u64 interpreter_low, interpreter_high; /* the JVM's own */
    __u64 registering_bytes; /* on the stack, of the helper that registers an object for finalization */
};

struct object_shape {
    __u32 reference_bytes; /* and those of a header, after which comes an array's length */
    __u32 reference_shift;
    __u32 alignment;
    __u32 array_header, split_array_header; /* the second is an empty array's too */
    __u32 array_data; /* where an array has the address of its elements, or 0 if they follow its header */
};

/* Of Java objects. 0 if the class library has none. */
struct name_fields {
    __u32 thread_name, thread_holder, thread_group, group_name;
    __u32 string_value, string_coder;
};

/* Addresses. */
struct collector_places {
    __u64 extensions, scavenger, global_collector;
    __u64 marks, marks_start; /* the bitmap, and the address that its first bit stands for */
    __u64 scavenges, global_collections, last_compaction; /* the JVM's counts */
    __u64 latest_marking; /* its time. A concurrent collection is counted as it begins, so only this shows its
                             pause. */
};

struct openj9_layout {
    __u64 vm;
    struct offsets at;
    struct code_places code;
    struct object_shape objects;
    struct name_fields fields;
    struct collector_places gc;
};

/* What j9ddr.dat is only checked for: see user/openj9/layout.c. */
enum {
    CLASS_DEPTH_MASK = 0xffff,
    CLASS_IS_ARRAY = 0x10000,
    CLASS_NEEDS_FINALIZING = 0x40000000,
    METHOD_IS_SYNCHRONIZED = 0x20,
    METHOD_IS_NATIVE = 0x100,
    METHOD_IS_EMPTY = 0x4000,
    METHOD_CONSTRUCTS_OBJECT = 0x400000,
    HEADER_FLAGS = 0xff,
    HEADER_IS_HOLE = 1,
    HEADER_HAS_MOVED = 2, /* since it was hashed, so it holds its hash */
    HEADER_IS_FORWARDED = 4,
    SMALLEST_OBJECT = 16,
};

/* A J9ROMMethod, which lies before its bytecodes. */
struct rom_method {
    __s32 name, signature;
    __u32 modifiers;
    __u16 max_stack, code_bytes_low;
    __u8 code_bytes_high, arguments;
    __u16 temporaries;
};
