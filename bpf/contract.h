/* What the kernel side and user space share, whatever the runtime: the settings, the state and tables that
 * user space maps, and the records of the ring buffer. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

static inline __u64 mix(__u64 hash, __u64 value)
{
    const __u64 golden = 0x9e3779b97f4a7c15ULL; /* 2^64 over the golden ratio */

    /* Both may be addresses, and those of neighbours often differ in the same bits. */
    hash = (hash * golden ^ value) * golden;
    return hash ^ (hash >> 32);
}

/* ---- Settings: read-only ---- */

enum generation {
    GENERATION_YOUNG, /* or the only one */
    GENERATION_OLD,
    GENERATIONS,
};

/* What the tables must know of a collector. All zero if objects are only counted as they are made. */
struct following {
    __u64 heap_low;
    __u64 offset_mask; /* of an entry's address, where the other bits are colours; else 0 */
    __u32 region_count, region_shift;
    bool is_on;
    bool is_generational;
    bool is_concurrent;      /* it changes the meaning of references in any pause */
    bool chooses_regions;    /* it collects only some regions of the old generation at a time */
    bool keeps_tables_apart; /* a new object may be old, and an old collection ignores the young table */
};

struct settings {
    struct following following;
    __u64 max_pause_ns;
    __u64 allocator_code, allocator_code_bytes; /* where the runtime calls malloc and free for itself */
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
    RAW_UPCALL,        /* never recorded: native code called Java here, and saved its anchor in the frame */
};

union frame_facts {
    struct {
        __u32 fingerprint; /* tells this code from whatever later reuses its address */
        __u16
            detail; /* the bytecode index; the frame's words; or the word that holds the real pc or anchor */
        __u16 kind;
    };
    __u64 bits;
};

struct raw_frame {
    __u64 place; /* the Method of an interpreted frame, else the pc */
    union frame_facts facts;
};

/* What one step of a walk has found. */
enum step {
    STEP_FRAME,
    STEP_NO_FRAME,
    STEP_END,
    STEP_BROKEN,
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
    __u32 shift : 31;   /* of its releases; once that is over, its release may have gone unseen */
    __u32 is_early : 1; /* acquired before the last quarter of that shift */
};

static inline __u64 handle_bytes(const struct handle *handle)
{
    return handle->bytes * handle->parts / OBJECT_PARTS;
}

/* ---- The budget. The probes count what they cost and stop at their limit; user space sets the limits, and
 * takes probes off and puts them back (trace/budget/). ---- */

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
    __u64 shift_at_ns, first_hit_ns;
    /* A shift makes up for the rest before it while it spends its quota, but not after `makes_up_until_ns`.
     */
    __u64 quota_from_ns, quota_ns, makes_up_until_ns, rest_ns;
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
    STAGE_COLLECTING, /* in a runtime that needs none of those */
    STAGE_DUMPING,    /* the program is held, but nothing moves */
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
    __u64 last_droppable_id; /* the JVM may have dropped objects up to this one from its list, though they
                                live */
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
    __u64 late_freed_by_libraries;       /* those of malloc's that the runtime did not free */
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
