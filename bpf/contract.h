/* Everything that the kernel side and user space share: the layout that user space works out before loading,
 * the state and tables that it maps, and the records of the ring buffer. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

/* ---- Layout: read-only. Plain __u32 members are byte offsets unless their name gives another unit. ---- */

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
    __u32 blob_frame_words, blob_header_size;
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

enum generation {
    GENERATION_YOUNG, /* or the only one */
    GENERATION_OLD,
    GENERATIONS,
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
    __u32 name, holder, group;
    __u32 group_name;
    __u32 string_value;
    __u32 string_coder; /* 0 where strings are char[] */
    bool java_object_is_handle;
};

/* The frames that a virtual thread has left on the heap. All zero where there are no virtual threads. */
struct continuation_layout {
    __u64 return_barrier;
    __u32 continuation, tail; /* from the carrier's Thread to its first StackChunk */
    __u32 chunk_bytes, chunk_parent, chunk_sp, chunk_bottom;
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

struct settings {
    struct code_layout code;
    struct object_layout objects;
    struct thread_layout threads;
    struct continuation_layout continuations;
    struct gc_layout gc;
    __u64 finalizer_klass;
    __u64 max_pause_ns;
    __u32 cpu_percent;
    __u32 max_objects;
    __u32 ring_bytes, stack_ring_bytes;
    __u32 stack_slots; /* a power of two */
    bool report_births, native_frames;
    bool max_pause_scales; /* a long pause may grow by a fifth, even if that is more */
    bool samples, traces_allocations, traces_constructors;
};

/* ---- Probes ---- */

enum handle_space {
    SPACE_MEMORY,
    SPACE_ZLIB,
    SPACE_DESCRIPTOR,
    /* The probes of the rest are armed only while their account grows. */
    FIRST_ARMED_SPACE,
    SPACE_MALLOC = FIRST_ARMED_SPACE,
    SPACE_MAPPING,
    /* These have no probes of releases: user space finds them gone (trace/sweeps.h). */
    FIRST_SWEPT_SPACE,
    SPACE_THREAD = FIRST_SWEPT_SPACE,
    SPACE_CLASS,
    HANDLE_SPACES,
};

/* A crew is the probes that work and rest together. Every probe belongs to one, which is all that it takes to
 * come under the budget. */
enum crew {
    CREW_COLLECTIONS,
    CREW_SAFEPOINTS,
    CREW_UNLOADING,     /* of code and classes; and the heap running out, which can be missed as harmlessly */
    CREW_OBJECTS,       /* the finalizable and the chosen ones */
    CREW_LARGE_SAMPLES, /* outside allocation buffers */
    CREW_SAMPLES,
    /* Two for each enum handle_space. Releases cost less, and while they are all seen, a handle is followed
     * exactly. */
    CREW_FIRST_OF_HANDLES,
    CREWS = CREW_FIRST_OF_HANDLES + 2 * HANDLE_SPACES,
};

static inline enum crew releases_of(enum handle_space space)
{
    return CREW_FIRST_OF_HANDLES + 2 * space;
}

static inline enum crew acquisitions_of(enum handle_space space)
{
    return releases_of(space) + 1;
}

static inline enum handle_space space_of(enum crew crew)
{
    return (crew - CREW_FIRST_OF_HANDLES) / 2;
}

/* Each stack walk costs the verifier 20 ms, so the probes of all handles share a program. A probe's role says
 * what lies at its place. */
enum handle_role {
    ROLE_RELEASES,      /* a handle */
    ROLE_ACQUIRES,      /* a handle */
    ROLE_ACQUIRES_PAIR, /* the address of two descriptors */
    ROLE_REPLACES,      /* a descriptor, which may have been open already */
    ROLE_CONTROLS,      /* a descriptor, if the second argument is a command of fcntl that makes one */
    ROLE_RECEIVES,      /* the address of a msghdr, whose control data may be descriptors */
    ROLE_ENTERS,        /* nothing: it notes the arguments for a later probe */
    /* At the entry of an allocator: */
    ROLE_ASKS,         /* a size */
    ROLE_ASKS_PRODUCT, /* a size, and the first argument is a count */
    ROLE_ASKS_INTO,    /* a size, and the first argument is where the block's address goes */
    ROLE_GRANTS,       /* at its end: the block */
};

enum handle_place {
    PLACE_RESULT,
    PLACE_FIRST,
    PLACE_SECOND,
    PLACE_THIRD,
    PLACE_FOURTH,
    PLACE_FOURTH_OF_SYSTEM_CALL,
    PLACES,
};

union cookie {
    struct {
        __u32 trap_ns; /* no probe can time its own trap */
        __u8 crew;
        __u8 role, kind; /* of a handle */
        __u8 place : 4;
        __u8 is_handover : 1; /* the result is in the first argument's register */
        __u8 was_entered : 1; /* the arguments are those that ROLE_ENTERS noted */
    };
    __u64 bits;
};

/* ---- Stacks ---- */

enum raw_frame_kind {
    RAW_UNREADABLE,
    RAW_INTERPRETED,
    RAW_COMPILED,
    RAW_STUB,
    RAW_NATIVE,
    RAW_DEOPT_HANDLER, /* never recorded: the real pc is saved in the frame */
};

union frame_facts {
    struct {
        __u32 fingerprint; /* tells this code from whatever later reuses its address */
        __u16 detail;      /* the bytecode index; the frame's words; or the word that holds the real pc */
        __u16 kind;
    };
    __u64 bits;
};

struct raw_frame {
    __u64 place; /* the Method of an interpreted frame, else the pc */
    union frame_facts facts;
};

enum walk_end {
    WALK_UNFINISHED,
    WALK_COMPLETE,
    WALK_BROKEN,
};

enum {
    /* Half again the depth that we show, as stubs and hidden frames are among these. */
    RAW_FRAME_LIMIT = 384,
    /* The first ids are shared by the stacks that found no slot: one for each enum raw_source, with
     * RAW_HANDLE once for each enum handle_kind. */
    SHARED_STACK_IDS = 18,
};

enum stack_slot_hash {
    SLOT_FREE,
    SLOT_RETIRING, /* user space is about to free it: see trace/stacks.c */
    SLOT_FIRST_HASH,
};

/* Of a stack of HANDLE_RELEASER. */
enum releaser {
    RELEASER_UNKNOWN,
    RELEASER_PROGRAM,
    RELEASER_CLEANER,
};

/* A stack id is the index of its slot. Objects that are still in the table are counted there, not here. */
struct stack_slot {
    __u64 hash;
    __u64 freed, unknown; /* in parts of an object */
    __u64 departed_bytes; /* of both */
    __u64 cleaned;        /* of the freed handles, those that a Cleaner or finalizer released */
    __u32 holders;        /* table entries and captures in progress */
    __u32 thinned_away;   /* objects */
    __u16 welcomed;       /* see budget/welcome.bpf.h */
    __u8 shared_id;       /* tells its source even if its record is lost */
    __u8 announced;
    __u8 releaser;     /* enum releaser, which user space tells from the stack's frames */
    __u8 thinning;     /* only one in 2^thinning of its objects is kept */
    __u8 most_thinned; /* the most that any of them ever was; its counts are then estimates */
};

/* ---- The table of tracked objects ---- */

enum {
    CHUNK_SHIFT = 13,
    CHUNK_ENTRIES = 1 << CHUNK_SHIFT,
    BLOCK_ENTRIES = 256,
    CHUNK_BLOCKS = CHUNK_ENTRIES / BLOCK_ENTRIES,
    REGION_MASK_WORDS = 32,
    BOOKMARKS = 4,
    OBJECT_PARTS = 256, /* a sample stands for no whole number of objects */
    TICK_NS = 10 * 1000 * 1000,
};

enum entry_flags {
    ENTRY_LEFT_IN_PLACE = 1, /* evacuation failed, and it has not moved since */
    ENTRY_FINALIZABLE = 2,
    /* ZGC may be moving it. Shifted by the generation. */
    ENTRY_MAY_MOVE = 4,
    ENTRY_MAY_MOVE_ANY = ENTRY_MAY_MOVE << GENERATION_YOUNG | ENTRY_MAY_MOVE << GENERATION_OLD,
};

/* In an entry's id: its object is dead, and a later pass will take it out. */
#define ID_DEAD (1ULL << 63)

struct entry {
    __u64 address; /* 0 in a hole; written last */
    __u64 id;
    __u32 thread_key;
    __u32 born_tick;
    __u32 size_words;
    __u32 weight_words; /* what it stands for before thinning: its own size, unless it is a sample */
    __u32 placed_in;    /* the era in which it came to this address */
    __u16 stack_id;
    __u8 flags;
    __u8 thinning; /* it stands for 2^thinning times its weight */
};

/* A bookmark has no id. */
static inline bool entry_is_abandoned(const struct entry *entry, __u64 abandoned_id)
{
    return entry->id && entry->id <= abandoned_id;
}

/* In OBJECT_PARTS. */
static inline __u64 entry_objects(const struct entry *entry)
{
    return entry->size_words
               ? (__u64)entry->weight_words * OBJECT_PARTS / entry->size_words << entry->thinning
               : 0;
}

static inline __u64 entry_bytes(const struct entry *entry)
{
    return (__u64)entry->weight_words * sizeof(__u64) << entry->thinning;
}

/* A bit for each region of G1, modulo their number. */
struct region_mask {
    __u64 words[REGION_MASK_WORDS];
};

struct chunk {
    struct entry entries[CHUNK_ENTRIES];
    struct region_mask regions[CHUNK_BLOCKS]; /* in G1's old table: where each block's objects may lie */
};

enum table_index {
    TABLE_YOUNG, /* what every young collection must look at */
    TABLE_OLD,
    TABLE_COUNT,
};

static inline __u32 chunk_key(enum table_index table, __u32 chunk)
{
    return chunk * TABLE_COUNT + table;
}

struct table {
    __u64 fill;     /* low half: slots in use; high half: appends in progress */
    __u32 capacity; /* written by user space */
    __u32 rewrites; /* odd while a pass rewrites it */
    __u64 gaps;     /* about so many slots are holes, or hold the dead */
};

static inline __u32 table_entries(const volatile struct table *table)
{
    __u64 length = (__u32)table->fill, gaps = table->gaps;

    return gaps < length ? length - gaps : 0;
}

/* ---- Native handles. They do not move, so a hash table holds them. ---- */

enum handle_kind {
    HANDLE_MEMORY,
    HANDLE_INFLATER,
    HANDLE_DEFLATER,
    HANDLE_FILE,
    HANDLE_SOCKET,
    HANDLE_PIPE,
    HANDLE_SELECTOR,
    HANDLE_EVENT,
    HANDLE_DUPLICATE,
    HANDLE_MALLOC,
    HANDLE_MAPPING,
    HANDLE_THREAD,
    HANDLE_LOADER,
    HANDLE_CLASS,
    HANDLE_RELEASER, /* no handle: the stack of a thread's first release */
    HANDLE_KINDS,
};

/* Sizes that weigh one site against another, where none can be measured. The first two are zlib's documented
 * needs at the settings that Java uses. */
enum {
    INFLATER_BYTES = 40 << 10,
    DEFLATER_BYTES = 262 << 10,
    NOMINAL_BYTES = 16 << 10,
};

struct handle_key {
    __u64 handle; /* an address, or a descriptor's number */
    __u64 space;
};

struct handle {
    __u64 id;
    __u64 bytes;
    __u64 parts; /* what it stands for, in OBJECT_PARTS */
    __u64 mark;  /* tells a thread or class from a later one at its address; 0 if unknown */
    __u32 stack_id, thread_key, born_tick;
    __u32 shift; /* of its releases; once that is over, its release may have gone unseen */
};

static inline __u64 handle_bytes(const struct handle *handle)
{
    return handle->bytes * handle->parts / OBJECT_PARTS;
}

/* ---- The budget. The probes count what they cost and stop at their limit; user space sets the limits, and
 * takes probes off and puts them back (trace/budget.h). ---- */

enum phase {
    PHASE_WORKING,
    PHASE_CLOSING, /* past its limit: it takes on nothing new, but sees through what it has */
    PHASE_SPENT,   /* past its grace too, and user space has been told */
    PHASE_RESTING, /* its probes are off, or going or coming */
    PHASE_UNARMED, /* they have never been on */
};

enum {
    STRETCH_PARTS = 256,
    GRACE_FRACTION = 4,    /* of a quota */
    FEWEST_ENTRIES = 1024, /* no bound thins the tables further */
    MOST_SAMPLES_PER_S = 1000,
};

struct meter {
    __u64 spent_ns, traps_ns;
    __u64 borrowed_ns; /* the part of `spent_ns` that came from the reserve */
    /* It may have spent `limit_ns` of its own at `limit_at_ns`, and goes on earning if user space is stopped.
     */
    __u64 limit_ns, limit_at_ns, earns_ns_per_ms;
    __s64 reserve_floor_ns; /* past its limit it borrows what the reserve holds above this */
    __u64 grace_ns;
    /* A shift makes up for the rest before it while it spends its quota, but not after `makes_up_until_ns`.
     */
    __u64 quota_from_ns, quota_ns, makes_up_until_ns;
    __u32 stretch;      /* that rest's length, in STRETCH_PARTS of a shift's */
    __u32 rests, shift; /* count the starts and the ends of rests */
    __u32 phase;
};

enum {
    CREW_MASK = 31 /* Linux 6.1 forgets a bound that was compared, once the value has been spilled */
};

_Static_assert(CREWS <= CREW_MASK + 1, "every crew needs a meter");

struct budget_state {
    struct meter meters[CREW_MASK + 1];
    __s64 reserve_ns;
    __u64 passes_ns;     /* the part of CREW_COLLECTIONS' spending that fewer entries would save */
    __u32 refusals;      /* of the kernel, to put probes back */
    __u32 samples_per_s; /* about so many are kept */
    /* The entries that there is time for in a pause, and in the budget. User space sets the second. */
    __u32 pause_room, cpu_room;
    __u32 room; /* what thinning keeps the tables within: it comes down to those as the tables do */
};

/* ---- State ---- */

enum kernel_loss {
    KERNEL_LOSS_TABLE_FULL,
    KERNEL_LOSS_TABLE_LATE,
    KERNEL_LOSS_NOT_FOLLOWED,
    KERNEL_LOSS_CAPTURE_FAILED,
    KERNEL_LOSS_STACK_TABLE_FULL,
    KERNEL_LOSS_STACK_BROKEN,
    KERNEL_LOSS_RING_FULL,
    KERNEL_LOSS_THINNED,
    KERNEL_LOSS_HANDLES_FULL,
    KERNEL_LOSS_CONSTRUCTOR_UNSEEN,
    KERNEL_LOSS_CPU_GUARD,
    KERNEL_LOSS_PAUSE_GUARD,
    KERNEL_LOSS_PASS_GUARD,
    KERNEL_LOSS_COUNT
};

enum pause_stage {
    STAGE_NONE,
    STAGE_YOUNG_FOLLOWED,
    STAGE_FULL_MARKING, /* nothing has moved yet, so user space may still read the heap */
    STAGE_FULL_MARKED,
    STAGE_FULL_FOLLOWED,
};

/* The latest collection that examined the old objects. */
struct examination {
    __u64 last_id, began_ns; /* as its marking began */
    __u64 floor_bytes;       /* the heap's lowest occupancy since */
    bool holds_garbage; /* that floor does: it only marked, or what was allocated meanwhile is not known */
};

enum g1_cycle_stage {
    G1_IDLE,
    G1_MARKING,
    G1_MARKED,    /* on JDK 8, unless it starts again */
    G1_RECLAIMED, /* its empty regions are free, and the old table has yet to be swept */
};

/* Collections in progress. All zero at the attach, and after a rest of their probes. */
struct cycle_state {
    /* A marking is `begun` with its cycle, and `finished` until that cycle ends. Shenandoah's old marking
     * spans many young cycles. */
    struct examination begun, old_begun, finished;
    __u32 stage;
    __u32 g1_stage, g1_began_in;
    bool g1_is_swept;
    bool is_moving[GENERATIONS]; /* objects are moving or their places are being reused, and the tables lag */
};

/* The latest heap dump. The tables showed its addresses when `passes` had this value. */
struct dump_state {
    __u64 began_ns, ended_ns;
    __u64 last_id;
    __u32 begun, ended; /* running counts */
    __u32 passes;
    __u32 clock_shift; /* of CREW_SAFEPOINTS, which has to see it end */
    bool was_moving;
};

struct sample_counts {
    __u64 offered, kept;
    __u64 covered_bytes, missed_bytes;
    __u64 unsampled_bytes; /* in rests, as user space estimates it */
};

/* The low bits of `passes` count those in progress, and the others those ever begun. */
enum {
    PASSES_IN_PROGRESS = 0xf,
    PASS_BEGUN = PASSES_IN_PROGRESS + 2,
};

struct state {
    struct table tables[TABLE_COUNT];
    struct entry bookmarks[BOOKMARKS]; /* objects that user space wants to find again after a collection */
    __u64 start_ns;                    /* of capturing, on CLOCK_MONOTONIC */
    __u64 last_id;
    __u64 last_collected_id; /* no collection has seen an object with a higher id */
    __u64 last_collected_ns;
    __u64 abandoned_id; /* the entries up to this one may have missed a collection */
    __u64 collections, old_collections;
    __u64 program_clock;
    __u64 used_bytes; /* after the latest collection */
    __u64 ran_out_ns; /* the latest OutOfMemoryError for want of heap */
    struct examination examination;
    struct sample_counts samples;
    struct cycle_state cycle;
    struct dump_state dump;
    struct budget_state budget;
    __u64 handle_changes;
    __u64 older_released[HANDLE_SPACES]; /* handles that we did not see acquired, but for direct buffers */
    __u64 late_released[HANDLE_SPACES];  /* the same, well into a shift: most were acquired in a rest */
    bool has_acquired_memory;
    __u64 lost[KERNEL_LOSS_COUNT];
    __u64 code_generation;   /* changes before the JVM frees code or classes */
    __u64 class_generation;  /* before it frees classes or methods */
    __u32 thread_generation; /* user space changes it to have thread names sent again */
    __u32 passes;            /* over the tables and bookmarks: see PASS_BEGUN */
    __u32 era;               /* changes whenever an address may come to mean another object */
    __u32 capturing;
    __u64 program; /* the count of execs at the first hit, plus one */
    bool saw_exec;
};

/* A clock that stands still at safepoints. It is one word, so that it can be read at any time: with the low
 * bit set it holds the time at which it stopped, and otherwise how far it is behind CLOCK_MONOTONIC. */
static inline __u64 program_time_ns(__u64 program_clock, __u64 now_ns)
{
    return program_clock & 1 ? program_clock >> 1 : now_ns - (program_clock >> 1);
}

/* Stops it, or lets it run on. */
static inline __u64 program_clock_set(__u64 program_clock, __u64 now_ns, bool runs)
{
    __u64 time_ns = program_time_ns(program_clock, now_ns);

    return runs ? (now_ns - time_ns) << 1 : time_ns << 1 | 1;
}

/* ---- Ring buffer records ---- */

/* Stack records have a ring of their own, and no kind. */
enum record_kind {
    RECORD_THREAD,
    RECORD_BIRTH,
    RECORD_CONSTRUCTION,
    RECORD_RELEASE,
    RECORD_WAKE, /* a table has started a new chunk, or old objects were examined */
};

enum raw_source {
    RAW_FINALIZABLE,
    RAW_SAMPLED,
    RAW_USDT,
    RAW_HANDLE, /* then `klass` is an enum handle_kind */
};

struct stack_record {
    __u64 klass;
    __u64 class_generation;
    __u64 caller; /* of malloc; else 0 */
    __u32 stack_id;
    __u32 klass_fingerprint;
    __u16 depth;
    __u8 end;
    __u8 source;
    struct raw_frame frames[RAW_FRAME_LIMIT]; /* only `depth` are sent */
};

enum {
    THREAD_NAME_BYTES = 192
};

struct java_text {
    __u32 bytes;
    __u32 is_utf16; /* else Latin-1 */
    __u64 words[THREAD_NAME_BYTES / sizeof(__u64)];
};

struct thread_record {
    __u32 kind;
    __u32 key; /* a hash of the names; 0 stands for an unknown thread */
    struct java_text name, group;
};

struct birth_record {
    __u32 kind;
    __u32 stack_id;
    __u64 id;
    __u64 time_ns;
    __u32 thread_key;
};

/* By a thread that may turn out to be a Cleaner's. */
struct release_record {
    __u32 kind;
    __u32 stack_id, releaser_id;
    __u32 parts;
};

struct construction_record {
    __u32 kind;
    __u32 stack_id;
    struct raw_frame constructor; /* as if interpreted, at its first bytecode */
};

/* ---- The classes that --class does not choose. User space adds each as it meets it. ---- */

enum {
    PASSED_OVER_LIMIT = 1 << 17
};

struct class_key {
    __u64 klass, fingerprint;
};
