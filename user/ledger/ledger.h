/* The sites of one JVM and their history. */
#pragma once

#include "ledger/snapshot.h"

struct ledger;

struct ledger *ledger_new(void);
struct ledger *ledger_new_frugal(void); /* with lower limits, as one of many */
void ledger_free(struct ledger *ledger);

struct names *ledger_names(struct ledger *ledger);
void ledger_identify(struct ledger *ledger, struct jvm_identity identity);
void ledger_stop_following(struct ledger *ledger, const char *because);
void ledger_note_stoppage(struct ledger *ledger, struct stoppage stoppage);
/* The JVM has ended so, some time after the latest snapshot. */
void ledger_note_exec(struct ledger *ledger);

/* The index of the site with this origin, counted from 0. A new origin is copied. */
int ledger_site(struct ledger *ledger, const struct origin *origin);
/* The same for interned names, but NO_SITE for a new sampled origin once half the room is taken: the other
 * half is kept for those whose objects survive. */
int ledger_site_if_room(struct ledger *ledger, const struct origin *origin);
/* The site that stands for those that have none. */
int ledger_other_sites(struct ledger *ledger, const struct origin *like);
/* Then no new site can be named. */
bool ledger_is_full(const struct ledger *ledger);
const struct origin *ledger_origin(const struct ledger *ledger, int site);

/* The finalizer thread was on an object of this class. Looks should be evenly spaced. */
void ledger_note_look(struct ledger *ledger, const char *class_name, int site);

/* Takes over its objects. Only the latest few dumps are kept. */
void ledger_record_dump(struct ledger *ledger, struct heap_dump dump);

/* Takes over the snapshot's arrays, and the array of its finalizer thread's frames (all freed with GLib). */
void ledger_record(struct ledger *ledger, struct snapshot snapshot);
/* Frees them, for a snapshot that is not recorded. */
void snapshot_clear(struct snapshot *snapshot);
