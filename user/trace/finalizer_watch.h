/* Watches the finalizer thread: which object it is on, and for how long. */
#pragma once

#include "ledger/snapshot.h"
#include "runtime/runtime.h"
#include "trace/jvm_clock.h"
#include "trace/stacks.h"
#include "trace/table.h"

struct finalizer_watch;

struct finalizer_watch *finalizer_watch_new(struct runtime *runtime, struct probes *probes,
                                            struct jvm_clock *clock, const struct tables *tables,
                                            struct names *names);
void finalizer_watch_free(struct finalizer_watch *watch);

/* False if a collection was in the way. The thread that System.runFinalization() starts is watched too once a
 * thorough look, which reads every thread's name, has found it. */
bool finalizer_watch_look(struct finalizer_watch *watch, bool thorough);

/* How long it has been on its object, if that is not yet long enough to be called stuck; else negative. */
double finalizer_watch_undecided_for_s(const struct finalizer_watch *watch);

/* The id of the object in finalize(), or 0. */
uint64_t finalizer_watch_object_id(const struct finalizer_watch *watch);

/* Tells the ledger whose object the last look found in finalize(), if any. */
void finalizer_watch_note_look(const struct finalizer_watch *watch, struct stacks *stacks,
                               struct ledger *ledger);

/* As of the last look, with no site. The caller frees the array of frames. */
struct finalizer_thread finalizer_watch_thread(const struct finalizer_watch *watch);
