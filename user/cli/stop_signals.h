/* SIGINT, SIGTERM and SIGHUP, which end a trace normally. */
#pragma once

#include "base/error.h"

/* One signal can come twice: timeout(1) sends it to its child and then to its group, and sudo relays what the
 * group got. No finger is this quick. */
#define SIGNAL_ECHO_US 200000

/* Blocks them, and returns a descriptor that becomes readable when one arrives, or -1. */
int stop_signals_open(GError **error);

/* The signal, or 0. */
int stop_signals_arrived(int fd);

/* From now on a second Ctrl-C ends the process at once. */
void stop_signals_allow_abort(bool already_signalled);
