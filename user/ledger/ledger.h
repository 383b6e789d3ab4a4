/* The sites of one JVM and their history. */
#pragma once

#include "ledger/snapshot.h"

struct ledger;

struct ledger *ledger_new(void);
void ledger_free(struct ledger *ledger);

struct names *ledger_names(struct ledger *ledger);
void ledger_identify(struct ledger *ledger, struct jvm_identity identity);
void ledger_stop_following(struct ledger *ledger, const char *because);

/* The index of the site with this origin, counted from 0. A new origin is copied. */
int ledger_site(struct ledger *ledger, const struct origin *origin);
const struct origin *ledger_origin(const struct ledger *ledger, int site);

/* Takes over its objects. Only the latest few dumps are kept. */
void ledger_record_dump(struct ledger *ledger, struct heap_dump dump);

/* Takes over the snapshot's arrays, and the array of its finalizer thread's frames (all freed with GLib). */
void ledger_record(struct ledger *ledger, struct snapshot snapshot);
