/* What the descriptors and the threads are made up of. */
#pragma once

#include "ledger/snapshot.h"
#include "runtime/runtime.h"

/* A new array of struct account_part: each account's largest few, largest first. */
GArray *parts_read(struct runtime *runtime, struct names *names);
