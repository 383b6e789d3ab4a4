#include "graph/witnesses.h"

#include "base/hash.h"

enum {
    MOST_SAMPLED = 60000, /* a third of them is kept for links with many objects */
    MOST_WATCHED = 8192,  /* after so many, only the sampled entries of a Cleaner tell */
    MOST_RIVALS = 16,
};

void witnesses_init(struct witnesses *witnesses)
{
    *witnesses = (struct witnesses){g_hash_table_new_full(hash_number, NULL, NULL, g_free),
                                    g_new0(uint64_t, (1 << WITNESS_FILTER_BITS) / 64), .sampled = 0};
}

void witnesses_clear(struct witnesses *witnesses)
{
    g_clear_pointer(&witnesses->by_address, g_hash_table_unref);
    g_clear_pointer(&witnesses->filter, g_free);
}

static struct witness *add_witness(struct witnesses *witnesses, uint64_t address)
{
    struct witness *witness = witnesses_find(witnesses, address);
    uint64_t bit = witness_filter_bit(address);

    if (!witness) {
        witness = g_new(struct witness, 1);
        *witness = (struct witness){.address = address};
        g_hash_table_insert(witnesses->by_address, GSIZE_TO_POINTER(address), witness);
        witnesses->filter[bit / 64] |= UINT64_C(1) << bit % 64;
    }
    return witness;
}

void witnesses_ask_about(struct witnesses *witnesses, uint64_t address)
{
    add_witness(witnesses, address);
    witnesses->were_asked = true;
}

void witnesses_watch_registered(struct witnesses *witnesses, uint64_t address, const struct witness *entry)
{
    float weight = witnesses->watched < MOST_WATCHED ? 1 : entry ? entry->weight : 0;

    if (!address || !weight)
        return;
    witnesses->watched++;
    witnesses_ask_about(witnesses, address);
    witnesses_find(witnesses, address)->registrations += weight;
}

bool witnesses_sample(struct witnesses *witnesses, uint64_t address, struct link *link)
{
    bool is_of_many = link->claims > 8 * WITNESSES_PER_LINK;
    struct witness *witness;

    /* A static field's object may be a ThreadLocal, whose name is needed. */
    if ((link->tier >= TIER_LOCALS && !is_cleaner_tier(link->tier)) ||
        (witnesses->sampled >= (is_of_many ? MOST_SAMPLED : MOST_SAMPLED * 2 / 3) &&
         (link->from || link->claims > 1)))
        return false;
    witness = add_witness(witnesses, address);
    witnesses->sampled += !witness->link;
    witness->link = link;
    witness->weight = MAX((float)link->claims / WITNESSES_PER_LINK, 1);
    return true;
}

/* The depth of the last link that both lie under, or -1. */
static int common_depth(const struct link *a, const struct link *b)
{
    while (a && b && a != b) {
        if (a->depth > b->depth)
            a = link_above(a);
        else
            b = link_above(b);
    }
    return a && b ? a->depth : -1;
}

void witness_note_rival(struct witness *witness, const struct link *rival)
{
    if (!witness->link || rival == witness->link || rival == witness->other || witness->rivals == MOST_RIVALS)
        return;
    witness->rivals++;
    if (!witness->other || common_depth(witness->link, rival) < common_depth(witness->link, witness->other))
        witness->other = rival;
}

void witnesses_forget_passing(struct witnesses *witnesses, const struct areas *areas)
{
    GHashTableIter iterator;
    struct witness *witness;

    g_hash_table_iter_init(&iterator, witnesses->by_address);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&witness)) {
        if (areas_is_lasting(areas, witness->address))
            continue;
        if (witness->link) {
            witnesses->sampled--;
            witness->link->claims -= witness->link->claims <= WITNESSES_PER_LINK;
        }
        g_hash_table_iter_remove(&iterator);
    }
}
