/* Names each new stack at once, on a thread of its own: the JVM may free the code that a stack points at
 * within milliseconds, and the tracer's other work can block for longer than that. */
#pragma once

#include "runtime/runtime.h"
#include "trace/probes.h"
#include "trace/tracer.h"

struct named_stack {
    uint32_t stack_id;
    uint64_t klass;
    struct origin origin;
    bool top_is_guess;
    bool is_passed_over; /* it makes no site: --class does not choose it, or see handle_stacks.h */
    enum releaser releaser;
};

struct namer;

struct namer *namer_new(const struct runtime *runtime, const struct probes *probes, struct names *names,
                        const struct tracer_options *options, GError **error);
void namer_free(struct namer *namer);

/* An array of the struct named_stack that the probes have sent since the last call: all of them, or those
 * that are ready. */
GArray *namer_collect(struct namer *namer, bool must_be_whole);

/* All that is known of a stack whose record was lost. */
struct origin namer_origin_without_record(uint32_t shared_id);

uint64_t namer_unknown_frames(struct namer *namer);
