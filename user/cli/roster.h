/* The JVMs of one report: those that a fleet traces now, and those that have ended. */
#pragma once

#include "fleet/fleet.h"

#define ROSTER_ENDED_LIMIT 64

struct roster {
    GMutex lock;      /* of the rest */
    GPtrArray *ended; /* bulletins */
    guint forgotten;
};

void roster_init(struct roster *roster);
void roster_clear(struct roster *roster);

/* From any thread. */
void roster_add_ended(struct roster *roster, struct bulletin *last);

/* Suspects first, and build tools last. */
struct report *roster_report(struct roster *roster, struct fleet *fleet);
