/* Names each new stack at once, on a thread of its own: the JVM may free the code that a stack points at
 * within milliseconds, and the tracer's other work can block for longer than that. */
#pragma once

#include "ledger/snapshot.h"
#include "trace/probes.h"

struct named_stack {
    uint32_t stack_id;
    uint64_t klass;
    struct origin origin;
};

struct namer;

struct namer *namer_new(const struct jvm *jvm, const struct probes *probes, struct names *names,
                        GError **error);
void namer_free(struct namer *namer);

/* An array of the struct named_stack that the probes have sent since the last call. */
GArray *namer_collect(struct namer *namer);

uint64_t namer_unknown_frames(struct namer *namer);
