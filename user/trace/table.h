/* User space's side of the tables of tracked objects: it adds their memory, and reads them while they change.
 */
#pragma once

#include "trace/probes.h"
#include "trace/tracer.h"

struct tables;

struct tables *tables_new(struct probes *probes, const struct tracer_options *options, GError **error);
void tables_free(struct tables *tables);

/* Adds chunks ahead of need. If the kernel has no memory for them, the probes count what they cannot place.
 */
bool tables_grow(struct tables *tables);

/* Both tables at one moment. The young one is copied. The old one is read in place, since young collections
 * only append to it: what was read counts if table_view_holds afterwards. */
struct table_view {
    const struct tables *tables;
    GArray *young;
    uint32_t old_length, old_rewrites;
    uint64_t abandoned_id;
};

/* Only a followed entry's address means anything. The others wait for a pass to take them out. */
enum standing {
    ENTRY_ABSENT = 0,
    ENTRY_FOLLOWED = 1,
    ENTRY_DEAD = 2,
    ENTRY_ABANDONED = 4,
    ENTRY_ANY = ENTRY_FOLLOWED | ENTRY_DEAD | ENTRY_ABANDONED,
};

/* The caller checks that no pass ran meanwhile. */
void table_view_take(const struct tables *tables, struct table_view *view);
void table_view_clear(struct table_view *view);

bool table_view_holds(const struct table_view *view);
size_t table_view_length(const struct table_view *view);

/* The run of entries that starts at `index`, holes included. Sets its length. */
const struct entry *table_view_run(const struct table_view *view, size_t index, size_t *length);

enum standing table_view_standing(const struct table_view *view, const struct entry *entry);
void table_view_each(const struct table_view *view, enum standing wanted,
                     void (*visit)(void *context, const struct entry *entry), void *context);
