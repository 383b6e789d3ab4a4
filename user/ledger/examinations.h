/* What each site, holder and total held at the moments when what is dead was known to be dead. */
#pragma once

#include "ledger/sites.h"
#include "ledger/timeline.h"

#define UNLISTED_HOLDERS NULL /* as a key */

struct examinations {
    struct timeline timelines[EXAMINERS]; /* a site's key is its struct site, and a holder's its `key` */
    struct timeline capacities;           /* of each holder's direct buffers, at the surveys */
    struct heap_survey *first_survey, *survey;
    GArray *keepings; /* struct keeping, as of `survey` */
    uint64_t old_collections;
    bool registered_is_stale; /* it was last read before the latest old collection */
    double registered_read_at_s;
};

void examinations_init(struct examinations *examinations);
void examinations_clear(struct examinations *examinations);

/* Takes over the snapshot's survey and keepings. */
void examinations_record(struct examinations *examinations, const struct sites *sites, struct names *names,
                         struct snapshot *snapshot);

/* A hint, to spend more on finding out: the last few show a holder or the heap's floor rising. */
bool examinations_show_a_rise(const struct examinations *examinations);

/* TOTALS for handles. */
enum total total_of(const struct origin *origin);
