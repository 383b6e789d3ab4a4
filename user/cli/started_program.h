/* The program of `jleakbpf -- java ...`. */
#pragma once

#include "cli/signal_witness.h"
#include "trace/tracer.h"

struct started_program {
    pid_t pid;
    struct signal_witness *witness; /* until it has been awaited */
    int failure_status;             /* once it has ended; 0 if it did not fail */
};

/* Starts it as the invoking user, and attaches before its main class runs, or else kills it. */
struct tracer *started_program_trace(char **argv, const struct tracer_options *options, struct ledger *ledger,
                                     struct started_program *program, GError **error);

/* Passes on this signal, unless it is 0, and any that come later, but not those that it got too. To end by
 * one of those is no failure. */
void started_program_await(struct started_program *program, int signal_number, int signal_fd);
