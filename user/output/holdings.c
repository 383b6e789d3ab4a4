#include "output/holdings.h"

#include "ledger/lines.h"

uint64_t held_objects(const struct site_report *site)
{
    return tally_lasting(&site->tally).objects + site->tally.queued;
}

uint64_t held_bytes(const struct site_report *site)
{
    return tally_lasting(&site->tally).bytes + site->tally.queued_bytes;
}

struct stack holding_stack(const struct site_report *site)
{
    const struct stack *whole = &site->origin->stack;

    return whole->depth && whole->frames[0]->kind == FRAME_NATIVE ? *whole : stack_from_new(site->origin);
}
