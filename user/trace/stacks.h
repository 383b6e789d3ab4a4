/* From the kernel's stack ids to the ledger's sites. */
#pragma once

#include "ledger/ledger.h"
#include "trace/namer.h"

struct stacks;

struct stacks *stacks_new(const struct probes *probes, struct namer *namer, struct ledger *ledger,
                          GError **error);
void stacks_free(struct stacks *stacks);

/* Takes over what the namer has ready. */
void stacks_learn(struct stacks *stacks);

/* A stack whose record never came belongs to a site of its source with no frames. NO_SITE for one that is
 * passed over. */
int stacks_site(struct stacks *stacks, uint32_t stack_id);

/* An examination has found one of its objects alive, so it deserves a site even in a crowded ledger. */
void stacks_note_survivor(struct stacks *stacks, uint32_t stack_id);

const struct origin *stacks_origin(const struct stacks *stacks, int site);

/* 0 if its record never came. */
uint64_t stacks_klass(const struct stacks *stacks, uint32_t stack_id);

/* Copies the kernel's counts of objects that have left the table. The caller checks that no pass ran
 * meanwhile. */
void stacks_copy_departures(struct stacks *stacks);

/* Those counts, in OBJECT_PARTS, as a new array of struct tally by site. */
GArray *stacks_tally_departures(struct stacks *stacks, bool distrusts_deaths);

/* For a handle that user space has taken out of the table. */
void stacks_let_go(struct stacks *stacks, uint32_t stack_id);

/* The same for one that it has found released. */
void stacks_note_gone(struct stacks *stacks, const struct handle *handle);

void stacks_note_release(struct stacks *stacks, const struct release_record *record);

/* Frees ids that no object holds, once they run short. Call it between snapshots. */
void stacks_recycle(struct stacks *stacks);

struct tally *tally_of(GArray *tallies, int site);
