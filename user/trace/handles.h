/* User space's copy of the table of open native handles. */
#pragma once

#include "ledger/snapshot.h"
#include "trace/probes.h"

struct handles {
    const struct probes *probes;
    GArray *keys, *values; /* struct handle_key, struct handle */
    uint64_t changes;      /* that the probes had counted when it was copied */
};

struct handles *handles_new(const struct probes *probes);
void handles_free(struct handles *handles);

void handles_refresh(struct handles *handles);

/* Takes out of the table those that were open when the probes of releases went to rest, and hands each over.
 */
void handles_take_abandoned(struct handles *handles,
                            void (*take)(void *context, struct handle_key key, const struct handle *handle),
                            void *context);

/* Takes one of the copy out of the table, unless another has taken its place. */
bool handles_take(struct handles *handles, guint index, struct handle *handle);

static inline enum resource resource_of(enum handle_space space)
{
    return FIRST_RESOURCE + space;
}
