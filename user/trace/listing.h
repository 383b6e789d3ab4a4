/* What one reading of the finalizer list said of each id. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum object_state {
    OBJECT_LIVE,
    OBJECT_QUEUED,
    OBJECT_QUEUED_OPEN, /* and the resource that it owns was never closed */
    OBJECT_FINALIZED,   /* off the list, though not yet collected */
};

struct listing;

/* No collection had seen the ids above `last_collected_id`, so those are live, listed or not. */
struct listing *listing_new(uint64_t last_collected_id);
void listing_free(struct listing *listing);

/* Ids up to `last_droppable_id` that the first reading after that loss lacks are live, too. */
void listing_allow_for_drops(struct listing *listing, const struct listing *previous,
                             uint64_t last_droppable_id);

void listing_note(struct listing *listing, uint64_t id, enum object_state state);
enum object_state listing_state(struct listing *listing, uint64_t id);
