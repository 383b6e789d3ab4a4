/* What the descriptors and the threads are made up of. */
#pragma once

#include "hotspot/heap.h"
#include "ledger/snapshot.h"

/* A new array of struct account_part: each account's largest few, largest first. */
GArray *parts_read(const struct jvm *jvm, struct heap *heap, struct names *names);
