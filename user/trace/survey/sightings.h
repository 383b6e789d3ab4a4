/* Where a survey found the tracked objects. They move meanwhile, so it is given their addresses before each
 * of its rounds. Of very many, it is asked about a random part. */
#pragma once

#include "graph/witnesses.h"
#include "trace/table.h"

struct sighting {
    uint64_t id, address;
    uint8_t grip;     /* GRIP_WEAK also if it was not reached */
    uint8_t holder;   /* counted from 1; 0 if that is not listed */
    uint8_t thinning; /* it stands for 2^thinning tracked objects */
};

struct sightings;

/* `probes` and `tables` are used only by the next two functions, on any thread. */
struct sightings *sightings_new(const struct probes *probes, const struct tables *tables);
void sightings_free(struct sightings *sightings);

/* False if a collection was in the way. */
bool sightings_ask(struct sightings *sightings, struct witnesses *witnesses, bool is_first);
void sightings_hear(struct sightings *sightings, const struct witnesses *witnesses);

/* NULL if the survey did not look for this one, or `sightings` is NULL. */
const struct sighting *sightings_find(const struct sightings *sightings, uint64_t id);
