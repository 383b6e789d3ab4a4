/* SIGINT, SIGTERM and SIGHUP, which end a trace normally. */
#pragma once

#include "base/error.h"

/* Blocks them, and returns a descriptor that becomes readable when one arrives, or -1. */
int stop_signals_open(GError **error);

/* The signal, or 0. */
int stop_signals_arrived(int fd);

/* From now on a second Ctrl-C ends the process at once. */
void stop_signals_allow_abort(bool already_signalled);
