/* A signal does not say whether it was sent to us or to our whole process group. The witness is an idle
 * process in that group: it gets only the latter kind. It ends when we do, however that is. */
#pragma once

#include <signal.h>

#include "base/error.h"

struct signal_witness;

/* Call it before any thread is started. `last_argument` ends our command line. */
struct signal_witness *signal_witness_start(const char *last_argument, GError **error);
void signal_witness_free(struct signal_witness *witness);

/* Adds the signals that it has got since the last call. */
void signal_witness_ask(const struct signal_witness *witness, sigset_t *signals);
