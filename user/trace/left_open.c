#include "trace/left_open.h"

#include "base/hash.h"
#include "ledger/lines.h"
#include "target/descriptors.h"
#include "target/malloc_blocks.h"
#include "target/mappings.h"

enum {
    WATCHED_LIMIT = 1 << 15,
    LOOKS_PER_REFRESH = 2048, /* at 2 to 4 microseconds each */
    AGE_PER_WAIT = 4,         /* the longer one has stayed open, the more seldom we look */
    ZLIB_STATE_OFFSET = 56,   /* in a z_stream; ending the stream clears it */
};

struct site_count {
    uint64_t open, unwatched, found_closed; /* each counted once; the first two only if it is evidence */
    uint64_t open_bytes, open_early;        /* that `open` stands for, and those of it that came early */
    uint64_t open_parts, closed_parts, bytes;
};

struct watched {
    struct handle_key key;
    int site;
    uint64_t mark, parts, bytes;
    uint64_t open_bytes;       /* its part of its site's */
    uint64_t since, next_look; /* in refreshes */
    /* Not from before the first rest: a pool leaves its fill open then, with no unseen release to offset it.
     */
    bool is_evidence;
    bool is_early; /* and evidence */
};

struct left_open {
    const struct process *process;
    struct stacks *stacks;
    GArray *sites;       /* struct site_count */
    GHashTable *watched; /* struct watched, by its handle and space as one number */
    uint64_t refreshes, looks_left;
    uint64_t found_closed[HANDLE_SPACES][PARTIES];
    bool knows_allocator;
};

struct left_open *left_open_new(const struct process *process, struct stacks *stacks)
{
    struct left_open *left = g_new(struct left_open, 1);

    *left = (struct left_open){process, stacks, .sites = g_array_new(FALSE, TRUE, sizeof(struct site_count)),
                               .watched = g_hash_table_new_full(hash_number, NULL, NULL, g_free)};
    return left;
}

void left_open_free(struct left_open *left)
{
    if (!left)
        return;
    g_hash_table_unref(left->watched);
    g_array_unref(left->sites);
    g_free(left);
}

static bool is_block(const struct watched *watched)
{
    return watched->key.space == SPACE_MEMORY || watched->key.space == SPACE_MALLOC;
}

/* Stays the same while the handle is open and forgotten. 0 if it is not open. */
static uint64_t mark_of(const struct process *process, const struct watched *watched)
{
    if (watched->key.space == SPACE_DESCRIPTOR)
        return descriptor_mark(process, (int)watched->key.handle);
    if (watched->key.space == SPACE_MAPPING)
        return mapping_mark(process, watched->key.handle, watched->bytes);
    if (is_block(watched))
        return malloc_block_mark(process, watched->key.handle, watched->bytes);
    return process_read_uint(process, watched->key.handle + ZLIB_STATE_OFFSET, sizeof(uint64_t));
}

/* Memory may only have been written, so it stays unknown. */
static void count_as_closed(struct left_open *left, const struct watched *watched)
{
    struct site_count *count = &g_array_index(left->sites, struct site_count, watched->site);
    uint64_t *found = left->found_closed[watched->key.space];

    if (!process_is_alive(left->process))
        return;
    count->open -= watched->is_evidence;
    count->open_bytes -= watched->open_bytes;
    count->open_early -= watched->is_early;
    count->found_closed++;
    found[PARTY_ANYONE] += watched->is_evidence;
    if (origin_party(stacks_origin(left->stacks, watched->site)) == PARTY_LIBRARIES)
        found[PARTY_LIBRARIES] += watched->is_evidence;
    if (!is_block(watched)) {
        count->open_parts -= watched->parts;
        count->closed_parts += watched->parts;
    }
}

static gboolean is_found_closed(G_GNUC_UNUSED gpointer key, gpointer value, gpointer context)
{
    struct left_open *left = context;
    struct watched *watched = value;

    if (watched->next_look > left->refreshes || !left->looks_left)
        return false;
    left->looks_left--;
    watched->next_look = left->refreshes + 1 + (left->refreshes - watched->since) / AGE_PER_WAIT;
    if (mark_of(left->process, watched) == watched->mark)
        return false;
    count_as_closed(left, watched);
    return true;
}

/* Its number may have been given to another by now. That one is then watched in its place. */
static void watch(struct left_open *left, struct watched *watched)
{
    gpointer key = GSIZE_TO_POINTER(watched->key.handle * HANDLE_SPACES + watched->key.space);
    const struct watched *earlier = g_hash_table_lookup(left->watched, key);
    bool is_memory = is_block(watched);

    if (earlier) {
        count_as_closed(left, earlier);
        g_hash_table_remove(left->watched, key);
    }
    watched->mark = mark_of(left->process, watched);
    left->knows_allocator |= is_memory && watched->mark;
    if (is_memory && !left->knows_allocator)
        g_array_index(left->sites, struct site_count, watched->site).unwatched += watched->is_evidence;
    else if (!watched->mark)
        count_as_closed(left, watched);
    else if (g_hash_table_size(left->watched) < WATCHED_LIMIT)
        g_hash_table_insert(left->watched, key, g_memdup2(watched, sizeof(*watched)));
}

static void take(void *context, struct handle_key key, const struct handle *handle)
{
    struct left_open *left = context;
    struct watched watched = {key,
                              stacks_site(left->stacks, handle->stack_id),
                              .parts = handle->parts,
                              .bytes = handle->bytes,
                              .open_bytes = handle->shift > 0 ? handle_bytes(handle) : 0,
                              .since = left->refreshes,
                              .is_evidence = handle->shift > 0,
                              .is_early = handle->shift > 0 && handle->is_early};
    struct site_count *count;

    stacks_let_go(left->stacks, handle->stack_id);
    if (watched.site == NO_SITE)
        return;
    g_array_set_size(left->sites, MAX(left->sites->len, (guint)watched.site + 1));
    count = &g_array_index(left->sites, struct site_count, watched.site);
    count->open += watched.is_evidence;
    count->open_bytes += watched.open_bytes;
    count->open_early += watched.is_early;
    count->open_parts += handle->parts;
    count->bytes += handle_bytes(handle);
    watch(left, &watched);
}

void left_open_refresh(struct left_open *left, struct handles *handles)
{
    left->refreshes++;
    left->looks_left = LOOKS_PER_REFRESH;
    g_hash_table_foreach_remove(left->watched, is_found_closed, left);
    handles_take_abandoned(handles, take, left);
}

void left_open_count(const struct left_open *left, struct snapshot *snapshot)
{
    for (int site = 0; site < (int)left->sites->len; site++) {
        const struct site_count *count = &g_array_index(left->sites, struct site_count, site);
        struct tally *tally = tally_of(snapshot->tallies, site);

        tally->left_open = count->open;
        tally->left_open_bytes = count->open_bytes;
        tally->left_open_early = count->open_early;
        tally->unwatched = count->unwatched;
        tally->found_closed = count->found_closed;
        tally->unknown += count->open_parts;
        tally->freed += count->closed_parts;
        tally->departed_bytes += count->bytes;
    }
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++)
        memcpy(snapshot->native.shifts[resource_of(space)].found_released, left->found_closed[space],
               sizeof(left->found_closed[space]));
}
