/* What a marking of the heap found, in a running JVM or in a dump: plain data for every output. */
#pragma once

#include <stdint.h>

#include "accounts/kinds.h"
#include "base/names.h"
#include "ledger/verdict.h"

/* The strongest thing that keeps an object. A full collection frees only the last kind. */
enum grip {
    GRIP_STRONG,
    GRIP_SOFT,
    GRIP_FINALIZER,
    GRIP_WEAK,
    GRIPS,
};

struct amount {
    uint64_t objects, bytes;
};

struct class_amount {
    const char *class_name;
    struct amount amount;
};

/* A place where strongly held objects accumulate. */
struct holder {
    GArray *path; /* const char *: the root, then each field */
    guint
        naming_steps; /* so many of them tell it from the others; the rest lead on to where most of it lies */
    const char *name; /* the step that someone would search their code for */
    uint64_t entries; /* 0 unless it is a collection */
    struct amount counted;   /* here, and under no other holder */
    uint64_t retained_bytes; /* that nothing else holds */
    uint64_t shared_bytes;   /* that others hold too, wherever they were counted */
    guint shares_with;       /* the one that holds most of those, counted from 1; 0 if it is not listed */
    GArray *classes;         /* struct class_amount: the largest of what was counted here */
    bool evicts;             /* by its class */
    uint64_t full_bytes;     /* about the most that it can hold, if it is one array for good; else 0 */
    double loose_share;      /* of its entries: references to what nothing holds strongly */
    /* In a trace: */
    uint32_t wrappers[WRAPPERS];
    uint64_t capacity; /* of its direct buffers */
    const char *key;   /* holder_key() */
    GArray *levels;    /* struct level, at each survey; NULL in the ledger */
    enum verdict verdict;
    enum doubt doubt;
    double growth_bytes_per_s;
};

#define CLEANER_REGISTRY "what is registered with a Cleaner" /* how such a holder's name begins */

static inline bool holder_is_registry(const struct holder *holder)
{
    return holder->name && g_str_has_prefix(holder->name, CLEANER_REGISTRY);
}

struct heap_survey {
    const char *dump_name; /* NULL for a running JVM */
    int64_t taken_unix_ms;
    double took_s;
    struct amount held[GRIPS];
    uint64_t dumped_objects; /* garbage included */
    uint64_t unreadable;     /* references that led to no object */
    bool omits_unmounted;    /* the locals of unmounted virtual threads, as JDK 21's dumps do (JDK-8299426) */
    uint64_t held_wrappers[WRAPPERS],
        dropped_wrappers[WRAPPERS];           /* strongly, and only for a Cleaner or finalizer */
    uint64_t held_capacity, dropped_capacity; /* of those direct buffers; 0 if the runtime does not tell */
    GArray *classes; /* struct class_amount of the reachable objects, largest first */
    GArray *holders; /* struct holder, in their rank */
};

/* It is shared by counting references, and borrows its strings. */
struct heap_survey *heap_survey_new(void);
struct heap_survey *heap_survey_ref(struct heap_survey *survey);
void heap_survey_unref(struct heap_survey *survey);

/* One whose holders can be judged and reordered. It has no levels. */
struct heap_survey *heap_survey_copy(const struct heap_survey *survey);

/* Makes its strings those of `names`. */
void heap_survey_intern(struct heap_survey *survey, struct names *names);

/* Appends one with an empty path and no classes. */
struct holder *heap_survey_add_holder(struct heap_survey *survey, struct holder holder);

/* What a full collection would leave. */
struct amount heap_survey_reachable(const struct heap_survey *survey);

/* Counted from 1. NULL if there is no such holder, or no survey. */
static inline struct holder *heap_survey_holder(const struct heap_survey *survey, guint rank)
{
    return survey && rank - 1 < survey->holders->len
               ? &g_array_index(survey->holders, struct holder, rank - 1)
               : NULL;
}

/* Whether a holder of some size has vanished from the heap since then, or has lost entries that the heap
 * still has, as a map does while it moves them to a larger table. */
bool heap_survey_may_be_torn(const struct heap_survey *survey, const struct heap_survey *earlier);

/* The same for one holder in any survey of its program. To be freed. */
char *holder_key(const struct holder *holder);

static inline uint64_t holder_bytes(const struct holder *holder)
{
    return holder->retained_bytes + holder->shared_bytes;
}

static inline void amount_add(struct amount *sum, struct amount part)
{
    sum->objects += part.objects;
    sum->bytes += part.bytes;
}
