/* How one HotSpot JVM is laid out. User space works it out before loading, and the probes only read it. Plain
 * __u32 members are byte offsets unless their name gives another unit. */
#pragma once

#include "bpf/contract.h"

enum {
    CODE_HEAP_LIMIT = 4
};

struct code_heap {
    __u64 low, high;
    __u64 segment_map;
    __u64 segment_shift;
};

/* What it takes to step from frame to frame, and to tell one method or class from another. */
struct code_layout {
    __u64 interpreter_low, interpreter_high;
    __u64 call_stub_return;
    struct code_heap heaps[CODE_HEAP_LIMIT];
    __u32 thread_anchor, call_wrapper_anchor;
    __u32 heap_block_bytes;
    __u32 blob_frame_words, blob_header_size, blob_name;
    __u32 nmethod_bytes; /* a blob with a header of this size is an nmethod */
    __u32 nmethod_compile_id, nmethod_original_pc;
    __u32 nmethod_deopt_handlers[2];
    __u32 method_const;
    __u32 const_method_bytes, const_method_pool, const_method_code_size, const_method_size_words,
        const_method_name_index;
    __u32 pool_bytes, pool_holder;
    __u32 klass_name, klass_super, klass_layout_helper;
    __u32 klass_finalizer_flags, klass_has_finalizer_bit;
    __u32 symbol_length, symbol_body, symbol_random_hash;
    bool deopt_handlers_are_offsets;
    bool frames_hold_mirror; /* one more slot above the bytecode pointer */
};

enum klass_encoding {
    KLASS_WIDE,
    KLASS_NARROW,
    KLASS_IN_MARK, /* compact object headers */
};

/* What a stored reference may need before it leads to the object as it is now. */
enum barrier {
    BARRIER_NONE,
    BARRIER_FORWARDING,     /* Shenandoah: an old copy's mark word leads on */
    BARRIER_COLOUR,         /* ZGC: colour bits above the address tell if it is stale */
    BARRIER_COLOUR_SHIFTED, /* generational ZGC: colour bits below it */
};

enum {
    Z_GRANULE_SHIFT = 21
};

struct colour_layout {
    __u64 offset_mask;
    __u64 mask_at;                  /* of the stale colours for BARRIER_COLOUR, and else of the good one */
    __u64 forwardings[GENERATIONS]; /* a pointer to a ZForwarding for each granule */
    __u32 forwarding_start, forwarding_shift, forwarding_length, forwarding_bytes;
};

struct object_layout {
    __u64 heap_low, heap_high;
    __u64 reference_base, klass_base;
    struct colour_layout colours;
    __u32 barrier;
    __u32 reference_shift, klass_shift;
    __u32 mark_klass_shift;
    __u32 klass_encoding;
    __u32 array_length;
    __u32 alignment_shift;
    bool narrow_references;
};

struct thread_layout {
    /* A static that points at the first JavaThread, or where they have no `next`, at a ThreadsList. */
    __u64 list;
    __u32 list_length, list_threads;
    /* In JavaThread. The mounted object is the virtual thread while one runs, else the same as the other. */
    __u32 java_object, mounted_object;
    __u32 next, stack_base, stack_size, state;
    __u32 os_thread, os_thread_id; /* the second is in OSThread */
    __u32 state_in_native;         /* a value */
    __u32 allocated_bytes, buffer_start, buffer_top;
    /* In java.lang.Thread. From JDK 19 the group lies in a holder, which a virtual thread lacks. */
    __u32 name, holder, group; /* the first is 0 if names cannot be read */
    __u32 group_name;
    __u32 string_value;
    __u32 string_coder; /* 0 where strings are char[] */
    bool java_object_is_handle;
};

/* The frames that a virtual thread has left on the heap. All zero where there are no virtual threads. */
struct continuation_layout {
    __u64 return_barrier;     /* 0 if it is not known */
    __u32 continuation, tail; /* from the carrier's Thread to its first StackChunk */
    __u32 chunk_bytes, chunk_parent, chunk_sp;
    __u32 chunk_bottom, chunk_arguments; /* the first field, less the second if there is one */
};

enum collector {
    COLLECTOR_SERIAL,
    COLLECTOR_PARALLEL,
    COLLECTOR_G1,
    COLLECTOR_Z,
    COLLECTOR_SHENANDOAH,
    COLLECTOR_UNFOLLOWED, /* objects are counted as they are made, and no more */
};

/* Where a full collection keeps an object's next address. */
enum forwarding {
    FORWARDING_POINTER, /* in the mark word */
    FORWARDING_ENCODED, /* in the mark word, as words from the heap's base */
    FORWARDING_SUMMARY, /* nowhere: Parallel computes it from its summary tables */
};

enum {
    ATTRIBUTE_BYTES_LIMIT = 4
};

struct g1_layout {
    __u64 concurrent_tracer; /* vtable */
    __u64 regions;           /* the array of region pointers */
    __u64 attributes;        /* the collection-set table */
    __u32 region_top;
    __u32 attribute_bytes, attribute_type;
    __s32 young_type; /* old regions of the collection set have the next value, and all others lower ones */
    bool judges_at_cleanup; /* its marking may restart after it has reported its references */
};

struct summary_layout {
    __u64 end_bits;
    __u64 regions, blocks;
};

struct z_layout {
    __u64 generations[GENERATIONS]; /* the ZGeneration objects; 0 with a single generation */
    __u64 pages;                    /* a pointer to a ZPage for each granule */
    __u64 cycle_at[GENERATIONS];    /* a generation's sequence number is the count here plus `cycle_bias` */
    __u32 cycle_bias;
    __u32 page_start, page_top, page_live_map;
    __u32 forwarding_users;    /* 0 once its page has been emptied */
    __u32 alignment_shifts[3]; /* by page type */
};

struct shenandoah_layout {
    __u64 regions;      /* the array of region pointers */
    __u64 affiliations; /* a byte for each region; 0 with a single generation */
    __u64 marking_tops; /* for each region, its top when marking began */
    __u64 bitmap;
    __u64 reference_processors[GENERATIONS]; /* any other one serves the whole heap */
    __u32 region_state, region_top;
    __u32 region_live_words; /* 0 if it is unknown, or a marking need not cover the whole heap */
    __u32 collected_states;  /* a bit for each state of a region in the collection set */
};

enum {
    USED_TERMS = 4
};

/* The heap's occupancy is the sum of *top - *bottom over these, where a missing bottom is 0. */
struct used_term {
    __u64 top, bottom;
};

struct gc_layout {
    struct used_term used[USED_TERMS];
    __u64 heap_low, heap_high;
    __u64 young_tracer; /* vtable */
    __u64 young_space;  /* a MemRegion; Serial and Parallel */
    /* The mark bitmap's words are at *(*bitmap_holder + bitmap_words), or at *bitmap_words with no holder. */
    __u64 bitmap_holder, bitmap_words;
    __u64 forwarding_base, forwarding_mask;
    __u64 moving_phase, moving_phase_mask; /* the first eight letters of its name, in lower case */
    __u64 self_forwarded_bit;              /* 0 where a self-forwarded object points at itself */
    __u32 collector;
    __u32 forwarding;
    __u32 region_count, region_shift; /* G1 and Shenandoah */
    bool is_generational;
    bool full_marks_in_bitmap;
    bool may_skip_moving_phase;
    struct g1_layout g1;
    struct summary_layout summary;
    struct z_layout z;
    struct shenandoah_layout shenandoah;
};

struct hotspot_layout {
    struct code_layout code;
    struct object_layout objects;
    struct thread_layout threads;
    struct continuation_layout continuations;
    struct gc_layout gc;
    __u64 finalizer_klass;
};
