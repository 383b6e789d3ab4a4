/* The few objects of which marking keeps more than a bit: a sample of those under each link, which shows what
 * else refers to them, and any that a caller asks about. */
#pragma once

#include "graph/areas.h"
#include "graph/paths.h"

enum {
    WITNESSES_PER_LINK = 32, /* after so many, the nth has a chance of this in n */
    WITNESS_FILTER_BITS = 21,
    WITNESS_GRAIN_SHIFT = 7,
};

struct witness {
    uint64_t address;
    struct link *link; /* that claimed it; NULL if it was only asked about */
    struct node *node; /* once it was counted */
    const struct link
        *other; /* of those that refer to it too, the one that has least in common with its own */
    float weight;
    uint8_t rivals;      /* how many were compared */
    bool holds_loosely;  /* it is a reference to what nothing holds strongly */
    float registrations; /* with a Cleaner, if nothing held it before their actions were followed */
    /* From holders_find(), if it has a node: */
    uint8_t grip;
    uint8_t holder; /* counted from 1; 0 if that is not listed */
};

struct witnesses {
    GHashTable *by_address;
    uint64_t *filter;
    guint sampled, watched;
    bool were_asked;
};

void witnesses_init(struct witnesses *witnesses);
void witnesses_clear(struct witnesses *witnesses);

static inline uint64_t witness_hash(uint64_t address)
{
    uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15);

    return (hash ^ hash >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
}

/* Not a hash: neighbours then share a line of the filter, which stays in the processor's cache. */
static inline uint64_t witness_filter_bit(uint64_t address)
{
    return (address >> WITNESS_GRAIN_SHIFT) % (1 << WITNESS_FILTER_BITS);
}

/* NULL for most objects. */
static inline struct witness *witnesses_find(const struct witnesses *witnesses, uint64_t address)
{
    uint64_t bit = witness_filter_bit(address);

    return witnesses->filter[bit / 64] >> bit % 64 & 1
               ? g_hash_table_lookup(witnesses->by_address, GSIZE_TO_POINTER(address))
               : NULL;
}

bool witnesses_sample(struct witnesses *witnesses, uint64_t address, struct link *link);

/* Returns whether the object is a witness. */
static inline bool witnesses_note_claim(struct witnesses *witnesses, uint64_t address, struct link *link)
{
    link->claims += link->claims < UINT32_MAX;
    return ((witness_hash(address) >> 8 & UINT32_MAX) * link->claims >> 32 < WITNESSES_PER_LINK &&
            witnesses_sample(witnesses, address, link)) ||
           (witnesses->were_asked && witnesses_find(witnesses, address));
}

void witness_note_rival(struct witness *witness, const struct link *rival);

/* Before a round. Afterwards its witness has a node if it was reached. */
void witnesses_ask_about(struct witnesses *witnesses, uint64_t address);

/* The same within a round, before a Cleaner's action for this object is followed. `entry` is NULL unless the
 * Cleaner's entry is a witness. */
void witnesses_watch_registered(struct witnesses *witnesses, uint64_t address, const struct witness *entry);

void witnesses_forget_passing(struct witnesses *witnesses, const struct areas *areas);
