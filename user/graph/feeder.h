/* What marking asks of a heap, be it a running JVM's or a dump's. */
#pragma once

#include "base/error.h"
#include "graph/areas.h"
#include "graph/paths.h"

enum {
    SHORT_ARRAY = 256,
    SLICE_ELEMENTS = 4096,
};

struct marker;

/* A null one is left out. */
struct reference {
    uint64_t target;
    uint64_t slot;             /* for `reload`: where it lies, or 0 if it cannot change */
    const struct field *field; /* NULL for an element */
};

struct object {
    const struct kind *kind;
    uint64_t bytes;
    uint32_t length; /* of an array of references that is not short, whose elements do not come with it */
    uint32_t count;
    uint32_t capacity;                  /* of the direct buffer that it frees; 0 if none or unknown */
    const struct reference *references; /* valid until the next call */
    bool may_chain;                     /* it has a field of its own type, in a heap that changes */
    bool has_root_statics;              /* it is a class, and no copy of that was loaded later */
};

/* An object that was marked, and is yet to be read. */
struct entry_to_read {
    uint64_t address : 63;
    uint64_t is_witness : 1;
    struct link *link;
};

enum opening {
    OPENED,
    NOT_AT_HAND,
    UNREADABLE,
    DISTURBED, /* by a collection; so is every call from then on, until `settle` */
};

enum calm {
    CALM_UNCHANGED,
    CALM_AFTER_MOVES, /* passing objects may have moved, and the areas have been told of any others */
    CALM_NEVER,
};

struct feeder {
    struct areas areas;
    struct names *names;
    uint64_t used_bytes; /* more than can be reachable, though not by orders of magnitude */
    bool is_streamed;    /* marking must take little memory */

    /* Calls marker_offer() for each root of a tier. For TIER_STATICS, that includes the threads. */
    void (*offer_roots)(struct feeder *feeder, struct marker *marker, enum tier tier);
    void (*offer_virtual_stack)(struct feeder *feeder, struct marker *marker, uint64_t thread); /* or NULL */

    /* Without `may_fetch`, only if that is cheap. */
    enum opening (*open)(struct feeder *feeder, uint64_t address, bool may_fetch, struct object *object);
    enum opening (*open_slice)(struct feeder *feeder, uint64_t array, uint32_t first, uint32_t count,
                               struct object *slice);

    /* Announces addresses in ascending order, and returns how many of them it has made ready: at least one.
     * `are_new` if they may have been read since the last such call. */
    guint (*prepare)(struct feeder *feeder, const struct entry_to_read *entries, guint count, bool are_new);

    /* Only for a heap that changes; else NULL. */
    enum opening (*reload)(struct feeder *feeder, uint64_t slot, bool afresh, uint64_t *target);
    bool (*is_undisturbed)(struct feeder *feeder);
    enum calm (*settle)(struct feeder *feeder, struct marker *marker, GError **error);
    /* Sets the areas' stable tops. The more surveys were spoiled, the less it should take for stable. */
    void (*begin_round)(struct feeder *feeder, guint spoiled);
};
