/* Threads and classes need no probes of their releases: the JVM lists those that it still has. */
#pragma once

#include "accounts/gauges.h"
#include "trace/handles.h"
#include "trace/stacks.h"
#include "trace/thread_names.h"

struct sweeps;

struct sweeps *sweeps_new(struct runtime *runtime, const struct gauges *gauges, struct names *names);
void sweeps_free(struct sweeps *sweeps);

/* Retires the handles of those that are gone. */
void sweeps_run(struct sweeps *sweeps, struct handles *handles, struct stacks *stacks);

/* A class with a later id may have been unloaded unseen, if an old collection has met it. */
uint64_t sweeps_last_examined_class(const struct sweeps *sweeps);

/* For a thread's handle, the key of its own name pattern and group; for any other, that of its maker. */
uint32_t sweeps_thread_key(const struct sweeps *sweeps, struct thread_names *threads,
                           const struct handle_key *key, const struct handle *handle);
