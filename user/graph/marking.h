/* The marker's state, which its three parts share: visiting objects, the order of work, and rounds. */
#pragma once

#include "graph/marker.h"

enum {
    NOVEL_OBJECTS = 256, /* of a node */
    MOST_LEADS = 1 << 16,
    STACK_ENTRIES = 512,
};

/* An object of the skeleton, or the beginning of something big. */
struct lead {
    struct entry_to_read entry;
    uint64_t slot;        /* that it was found in, or 0 */
    uint64_t parent_slot; /* the same for the object that has that slot */
};

struct anchor {
    uint64_t slot : 63; /* 0 once it is dropped */
    uint64_t is_origin : 1;
    struct link *link;
};

/* Something big, and the slot that it hangs from, to which the program may give a newer beginning. */
struct deferral {
    struct entry_to_read entry;
    struct anchor origin; /* or with no slot */
    uint32_t length;      /* if it is a long array */
};

/* A way into a Cleaner's list, which waits for its tier. */
struct registration {
    uint64_t address;
    enum tier tier;
};

struct slice {
    struct entry_to_read array;
    uint32_t next, length;
};

struct queue {
    GArray *items;
    guint next;
};

struct entries {
    struct entry_to_read *all;
    guint count;
};

enum trouble {
    TROUBLE_NONE,
    /* These spoil a survey: */
    TROUBLE_OLD_MOVED,
    TROUBLE_MANY_ANCHORS,
    TROUBLE_NONSENSE,
    /* This ends it, with `error` or by the listener's wish: */
    TROUBLE_GIVEN_UP,
};

struct marker {
    struct feeder *feeder;
    struct areas *areas;
    struct paths paths;
    struct witnesses witnesses;
    struct marking_client client;

    guint rounds, spoiled;
    enum tier tier;
    bool is_broken; /* objects have moved in this round, so only lasting ones are followed to its end */
    enum trouble trouble;
    GError *error;

    struct queue leads, deferrals;
    struct entries pending, stack;
    struct entry_to_read *batch, *spare; /* of `batch_size`, and `pending` has twice that room */
    guint batch_size;
    bool is_narrow; /* the batch has few entries, each of which may lead to much */
    GArray *slices;
    struct link *group; /* of what is being marked whole */
    struct link *chain; /* that is being followed, and must not be left to wait among the leads */
    uint64_t group_array, group_elements;
    bool saw_self_link;

    GArray *anchors;
    guint old_anchors; /* from earlier rounds */
    bool lacks_anchors;
    GArray *threads;    /* struct lead: marked at the outset, so that no static field gets them */
    GArray *registered; /* struct registration */
    GArray *due;        /* uint64_t: objects to come back to in this very tier */

    struct amount lasting, passing;
    uint64_t lasting_stacks, unreadable, work;
};

static inline bool is_troubled(const struct marker *marker)
{
    return marker->trouble != TROUBLE_NONE;
}

static inline struct root registry_root(enum tier tier)
{
    return (struct root){.kind = tier == TIER_CLEANERS ? ROOT_CLEANER : ROOT_BUFFER_CLEANER};
}

/* visit.c */
bool claim(struct marker *marker, struct entry_to_read *entry);
void add_anchor(struct marker *marker, struct anchor anchor);
void add_lead(struct marker *marker, const struct lead *lead);
void add_pending(struct marker *marker, struct entry_to_read entry);
bool can_follow(struct marker *marker, uint64_t address, bool is_alone);
void visit_lead(struct marker *marker, const struct lead *lead);
void visit_with_neighbours(struct marker *marker, struct entry_to_read entry);
void visit_slice(struct marker *marker);
void visit_referent(struct marker *marker, uint64_t reference);

/* Notes which of them hold loosely. Before any referent is admitted, as several may have the same one. */
void visit_witnessed_references(struct marker *marker);

/* work.c. Fills in the entry's address. False if that can no longer be known. */
bool reload(struct marker *marker, uint64_t slot, bool afresh, struct entry_to_read *entry);
void work_through_tier(struct marker *marker);

/* marker.c. Waits out a collection, and returns whether the survey goes on. */
bool settle(struct marker *marker);
