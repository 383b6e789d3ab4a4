/* Holds a JVM that we started, between the moment from which it can be traced and its main class. */
#pragma once

#include "target/hold.h"

enum hold_outcome start_up_hold(pid_t pid, bool (*is_wanted)(void *context), void (*act)(void *context),
                                void *context);
