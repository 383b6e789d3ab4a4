/* Sums up the tracked objects that a survey reached, by site and holder. */
#pragma once

#include "trace/survey/sightings.h"

struct keepings {
    GArray *all; /* struct keeping */
    GHashTable *places;
};

struct keepings keepings_new(void);
void keepings_clear(struct keepings *keepings);

/* `one` is what the object stands for in its table. */
void keepings_add(struct keepings *keepings, int site, const struct sighting *sighting, struct estimate one,
                  double born_s);
