/* Counts the outermost constructor calls of each site, by signature. */
#pragma once

#include "ledger/snapshot.h"
#include "runtime/runtime.h"

struct constructions;

struct constructions *constructions_new(const struct runtime *runtime, struct names *names);
void constructions_free(struct constructions *constructions);

void constructions_count(struct constructions *constructions, int site, const struct raw_frame *constructor);

/* A new array of struct constructor_count. */
GArray *constructions_list(const struct constructions *constructions);
