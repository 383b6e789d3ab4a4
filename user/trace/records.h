/* Empties the ring buffer of everything but stacks, which have their own (namer.h). */
#pragma once

#include "trace/constructions.h"
#include "trace/stacks.h"
#include "trace/thread_names.h"
#include "trace/tracer.h"

struct records;

struct records *records_new(const struct probes *probes, struct stacks *stacks, struct thread_names *threads,
                            struct constructions *constructions, const struct tracer_options *options,
                            GError **error);
void records_free(struct records *records);

/* Readable when there is something urgent. */
int records_fd(const struct records *records);

/* Handles what is there, but stops in time for other work if the JVM keeps adding more. Returns whether it
 * reached the end. */
bool records_drain(struct records *records);
