/* What the tracer tells the ledger. Every string and frame belongs to ledger_names(). Times and ages leave
 * out the time for which the JVM was stopped, except `born_s` and those named `unix`. */
#pragma once

#include <stdint.h>

#include "accounts/kinds.h"
#include "base/names.h"
#include "base/placement.h"
#include "ledger/heap_survey.h"

enum source {
    SOURCE_FINALIZABLE,
    SOURCE_SAMPLED,
    SOURCE_USDT,
    SOURCE_NATIVE,
};

/* What makes a site: a class and the stack that created it. */
struct origin {
    const char *class_name;
    enum source source;
    enum resource resource; /* what a native site acquires, or a finalizable one owns */
    struct stack stack;
    guint own_constructors; /* leading frames that construct the object itself; the `new` line follows them */
};

static inline const struct handle_row *origin_row(const struct origin *origin)
{
    return handle_row_of(origin->resource, origin->class_name);
}

enum {
    NO_SITE = -1
};

struct jvm_identity {
    int pid;
    struct placement placement;
    int64_t attached_unix_ms;
    const char *main_class;         /* or the jar; NULL if unknown */
    const char *java_version;       /* 17.0.15+6 */
    const char *collector;          /* G1, Parallel, Serial */
    const char *unfollowed_because; /* NULL normally; else objects are only counted as they are made */
    const char *symbols_wanted;     /* how to get them, if libjvm is stripped: then the heap has no sites */
    const char *no_probes_because;  /* and what to do, if the kernel refused them: then nothing has sites */
    const char *untraced_because[RESOURCE_COUNT]; /* NULL for a kind that is traced */
    uint64_t heap_max_bytes;
    /* Under --class, on a JVM with -XX:+DTraceAllocProbes and -XX:+DTraceMethodProbes. With the second alone,
     * `usdt` sites count constructions but follow nothing: all their objects are unknown, and that is no
     * loss. */
    bool traces_allocations, traces_constructors;
    bool is_surveyed; /* at intervals */
    bool is_started;  /* by us, or by a program that we started */
};

/* For advice that names a flag. */
static inline bool identity_is_openj9(const struct jvm_identity *identity)
{
    return identity->collector && g_str_has_prefix(identity->collector, "OpenJ9");
}

/* A set of objects, as estimated from the entries that stand for them. The variances are 0 where each entry
 * stands for itself alone. */
struct estimate {
    uint64_t entries;
    double objects, bytes;
    double objects_variance, bytes_variance;
};

/* One site at one moment. Its `created` is the sum of the four counts. */
struct tally {
    uint64_t live, queued, freed, unknown;
    uint64_t departed_bytes; /* of the freed and unknown ones */
    uint64_t cleaned;        /* of the freed handles, those that only a Cleaner or finalizer released */
    /* Captures behind `unknown`: handles that were open when releases ceased to be seen, those of them that
     * we cannot look at, and the others that a later look found closed. */
    uint64_t left_open, unwatched, found_closed;
    uint64_t left_open_bytes;          /* of all that the first stand for */
    uint64_t left_open_early;          /* those of the first that came before their shift's last quarter */
    uint64_t queued_open;              /* of the queued objects, those whose resource was never closed */
    uint64_t live_bytes, queued_bytes; /* the objects themselves, not what they hold */
    double oldest_age_s;               /* of the live and queued ones */
    double oldest_queued_age_s;        /* since its birth */
    uint64_t young, young_bytes;       /* of the live samples, those that no collection or survey has seen */
    struct estimate alive;             /* behind the other live ones */
    struct estimate survivors;         /* those of them that the latest old collection could have freed */
    struct estimate surveyed;          /* those samples that the latest survey reached */
    struct estimate unlisted;          /* behind those unknown classes that the next listing will settle */
    double unlucky_variance;           /* of `live`, from objects that were thinned away; part of `alive` */
    bool estimated;                    /* sampled, or thinned */
    bool top_frame_guessed; /* for some objects: compiled code has no exact position at the probe */
};

/* The objects of one site that a survey found under one holder. */
struct keeping {
    int site;
    guint holder;  /* counted from 1; 0 if it is not listed */
    bool is_loose; /* there is none: they are held softly, or for a finalizer */
    struct estimate held;
    double first_born_s, last_born_s;
};

struct tracked_object {
    uint64_t id, address;
    const char *thread; /* that made it; NULL if unknown */
    float born_s;       /* since the attach */
    int site;
    bool queued;
};

/* The tracked objects as a heap dump saw them: its object ids are their addresses. */
struct heap_dump {
    int64_t began_unix_ms, ended_unix_ms; /* its header's time lies between these */
    uint64_t address_mask;                /* the bits to compare: the others are ZGC's colours */
    GArray *objects;                      /* struct tracked_object */
    bool queue_is_exact;                  /* no collection lay between it and the reading of the queue */
};

/* The live objects of one site that threads of one name made. */
struct maker {
    int site;
    const char *thread, *group; /* NULL if unknown; a virtual thread's name may be empty */
    double objects, bytes;
};

struct constructor_count {
    int site;
    const char *signature; /* (I)V */
    uint64_t count;
};

struct heap_reading {
    uint64_t used_bytes; /* after the latest collection; 0 before the first */
    /* The lowest occupancy after any collection since the latest old one, that one included; 0 before the
     * first. It falls for a while on G1, whose mixed pauses free what its marking found dead. */
    uint64_t floor_bytes;
    bool floor_holds_garbage; /* so the truth is only known to be no higher */
    double examined_at_s; /* survivors were born before this: when the latest old collection began to mark */
    double ran_out_at_s;  /* the latest OutOfMemoryError for want of heap, or 0 */
};

/* A limit of 0 is unknown. */
struct allowance {
    uint64_t used, limit;
};

/* Some of an account: its descriptors of one kind, or its threads of one name pattern and group. */
struct account_part {
    enum account_kind account;
    const char *name, *group; /* the second may be NULL */
    uint64_t amount;
};

/* The accounts outside the heap. One that is all zero is unknown. */
struct gauge_reading {
    struct allowance accounts[ACCOUNTS];
    uint64_t memory[MEMORY_PARTS]; /* these add up to the process's */
    uint64_t loaders, metaspace_limit, metaspace_mappings;
    bool is_mapped_anew; /* else the memory, classes and mappings are from an earlier reading */
    GArray *parts;       /* struct account_part, or NULL */
};

/* The JVM frees many blocks of its own, which say nothing about a library's. */
enum party {
    PARTY_ANYONE,
    PARTY_LIBRARIES, /* of malloc only */
    PARTIES,
};

/* Once a resource's probes have had to rest, its sites are estimates. */
struct shift_reading {
    bool has_rested;
    uint64_t data_bytes; /* the process's, outside the heap; 0 unless a resource with sizes needs them */
    /* Running counts of releases: those seen of handles acquired in a rest, and those found afterwards of
     * handles that were left open. */
    uint64_t unseen_released[PARTIES], found_released[PARTIES];
};

struct native_reading {
    struct shift_reading shifts[RESOURCE_COUNT];
    uint64_t older_released[RESOURCE_COUNT]; /* handles from before the attach, but no direct buffers */
};

enum sampling_state {
    SAMPLING_ON,
    SAMPLING_REPLACED,    /* by exact tracing of the chosen classes */
    SAMPLING_UNAVAILABLE, /* this JDK 8 build is too old to pass the object to its probe */
};

struct sampling {
    enum sampling_state state;
    uint64_t offered, kept; /* samples */
    uint64_t covered_bytes; /* allocation that the offered samples stand for */
    uint64_t missed_bytes;  /* allocation that none stands for: buffers that were refilled unseen, or retired
                               early */
    bool refills_unseen;    /* JDK 8's C1 code refills buffers by itself, unless -XX:-FastTLABRefill */
    bool has_no_buffers;    /* -XX:-UseTLAB */
};

struct class_count {
    const char *class_name;
    uint64_t count;
};

enum finalizer_activity {
    FINALIZER_UNSEEN, /* the JVM has no finalizer thread, or we could not read it */
    FINALIZER_IDLE,
    FINALIZER_WORKING,
    FINALIZER_STUCK, /* in one finalize() call for a second or more, and far longer than any that we saw end
                      */
};

struct finalizer_thread {
    enum finalizer_activity activity;
    struct stack stack;
    const char *object_class; /* of the object in finalize(), or NULL */
    int object_site;          /* NO_SITE if that object is older than the attach */
    double object_seen_s;     /* how long we have seen it there */
};

struct queue_reading {
    /* When the lists were last read, or negative if never. Long lists are not read for every snapshot: then
     * this time, and each `queued` count, stay as they were. */
    double read_at_s;
    uint64_t length;          /* waiting; not the one in finalize() */
    uint64_t registered;      /* the JVM's whole list of unfinalized objects, the waiting ones included */
    bool predates_collection; /* so more may have been queued since */
    GArray *untracked;        /* struct class_count: older than the attach, or lost */
    struct finalizer_thread thread;
};

/* Each is a running count. */
enum loss {
    LOSS_TABLE_FULL,       /* objects not followed because --max-objects was reached */
    LOSS_TABLE_LATE,       /* objects not followed because they came faster than we could add memory */
    LOSS_NOT_FOLLOWED,     /* objects dropped because a collection could not be followed */
    LOSS_CAPTURE_FAILED,   /* objects missed altogether: their class or thread could not be read */
    LOSS_STACK_TABLE_FULL, /* objects followed with no class or stack, as there were too many distinct stacks
                            */
    LOSS_STACK_BROKEN,     /* objects whose stack could not be walked to its end */
    LOSS_FRAME_UNKNOWN,    /* frames whose code was freed before we read it */
    LOSS_RING_FULL,    /* records (stack names, thread names, --events lines) that the ring had no room for */
    LOSS_QUEUE_UNREAD, /* attempts to read the finalizer lists that were given up */
    LOSS_THINNED,      /* entries dropped at random near --max-objects; the rest were reweighted */
    LOSS_CONSTRUCTOR_UNSEEN, /* objects that are missing from `constructors` */
    LOSS_CPU_GUARD,          /* an estimate of the objects passed over to keep within --max-cpu */
    LOSS_PAUSE_GUARD,        /* collections after which the tables were thinned to keep within --max-pause */
    LOSS_PASS_GUARD,         /* the same for --max-cpu */
    LOSS_SAMPLING_RESTED,    /* times that these probes were off, to keep within --max-cpu */
    LOSS_OBJECTS_RESTED,
    LOSS_HANDLES_RESTED,
    LOSS_ARMED_RESTED,
    LOSS_FOLLOWING_RESTED,
    LOSS_CLOCK_RESTED,
    LOSS_SAMPLING_REFUSED, /* attempts to put any of them back that failed */
    LOSS_HANDLES_FULL,     /* native handles that found no room */
    LOSS_DUMP_MISSED,      /* heap dumps for which the addresses were not kept */
    LOSS_DUMP_FORGOTTEN,   /* heap dumps whose addresses made room for later ones */
    LOSS_SURVEY_FAILED,
    LOSS_COUNT
};

/* By a signal, a debugger or a cgroup freezer. */
struct stoppage {
    double total_s;
    bool goes_on;
};

struct snapshot {
    double time_s;            /* since the attach */
    uint64_t collections;     /* of any kind, since the attach */
    uint64_t old_collections; /* those that examined the old objects */
    GArray *tallies;          /* struct tally, indexed by site; a site past the end has nothing yet */
    GArray *objects;          /* struct tracked_object; NULL unless asked for */
    GArray *makers;           /* struct maker, the largest few of each site; NULL except before a report */
    GArray
        *constructors; /* struct constructor_count; NULL except before a report, with traces_constructors */
    uint64_t allocated_bytes;   /* a running count, and a rough one */
    struct heap_survey *survey; /* NULL unless it is new */
    GArray *keepings;           /* struct keeping, with it */
    double surveyed_at_s;
    const char *unsurveyed_because; /* why the latest attempt failed, or NULL */
    struct heap_reading heap;
    struct native_reading native;
    struct gauge_reading gauges;
    struct sampling sampling;
    struct queue_reading queue;
    uint64_t lost[LOSS_COUNT];
    bool jvm_ended; /* then `queue` is the last reading from before its end */
};

/* A birth, for --events. */
struct birth {
    int64_t unix_time_us;
    uint64_t id;
    int site;
    const char *thread; /* NULL if unknown; valid during the call only */
};
