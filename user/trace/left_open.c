#include "trace/left_open.h"

enum {
    WATCHED_LIMIT = 1 << 15,
    LOOKS_PER_REFRESH = 128, /* at 4 microseconds each */
    ZLIB_STATE_OFFSET = 56,  /* in a z_stream; ending the stream clears it */
};

struct site_count {
    uint64_t open; /* each counted once */
    uint64_t open_parts, closed_parts, bytes;
};

struct watched {
    struct handle_key key;
    int site;
    uint64_t mark, parts;
};

struct left_open {
    const struct process *process;
    struct stacks *stacks;
    GArray *sites;  /* struct site_count */
    GQueue watched; /* struct watched, the next to look at first */
    uint64_t found_closed[HANDLE_SPACES];
};

struct left_open *left_open_new(const struct process *process, struct stacks *stacks)
{
    struct left_open *left = g_new(struct left_open, 1);

    *left = (struct left_open){process, stacks, .sites = g_array_new(FALSE, TRUE, sizeof(struct site_count))};
    return left;
}

void left_open_free(struct left_open *left)
{
    if (!left)
        return;
    g_queue_clear_full(&left->watched, g_free);
    g_array_unref(left->sites);
    g_free(left);
}

/* Stays the same while the handle is open. 0 if it is not. */
static uint64_t mark_of(const struct process *process, struct handle_key key)
{
    if (key.space == SPACE_DESCRIPTOR)
        return process_descriptor_mark(process, (int)key.handle);
    return process_read_uint(process, key.handle + ZLIB_STATE_OFFSET, sizeof(uint64_t));
}

/* Its number may have been given to another by the first look. That one is then watched in its place. */
static void look_at(struct left_open *left, struct watched *watched)
{
    uint64_t mark = mark_of(left->process, watched->key);
    struct site_count *count = &g_array_index(left->sites, struct site_count, watched->site);

    if (mark && (!watched->mark || mark == watched->mark)) {
        watched->mark = mark;
        g_queue_push_tail(&left->watched, watched);
        return;
    }
    if (process_is_alive(left->process)) {
        count->open--;
        count->open_parts -= watched->parts;
        count->closed_parts += watched->parts;
        left->found_closed[watched->key.space]++;
    }
    g_free(watched);
}

static void take(void *context, struct handle_key key, const struct handle *handle)
{
    struct left_open *left = context;
    struct watched watched = {key, stacks_site(left->stacks, handle->stack_id), .parts = handle->parts};
    struct site_count *count;

    g_array_set_size(left->sites, MAX(left->sites->len, (guint)watched.site + 1));
    count = &g_array_index(left->sites, struct site_count, watched.site);
    count->open++;
    count->open_parts += handle->parts;
    count->bytes += handle_bytes(handle);
    stacks_let_go(left->stacks, handle->stack_id);
    if (key.space != SPACE_MEMORY && left->watched.length < WATCHED_LIMIT)
        look_at(left, g_memdup2(&watched, sizeof(watched)));
}

void left_open_refresh(struct left_open *left, struct handles *handles)
{
    for (guint looks = MIN(left->watched.length, LOOKS_PER_REFRESH); looks > 0; looks--)
        look_at(left, g_queue_pop_head(&left->watched));
    handles_take_abandoned(handles, take, left);
}

void left_open_count(const struct left_open *left, struct snapshot *snapshot)
{
    for (int site = 0; site < (int)left->sites->len; site++) {
        const struct site_count *count = &g_array_index(left->sites, struct site_count, site);
        struct tally *tally = tally_of(snapshot->tallies, site);

        tally->left_open = count->open;
        tally->unknown += count->open_parts;
        tally->freed += count->closed_parts;
        tally->departed_bytes += count->bytes;
    }
    for (enum handle_space space = 0; space < HANDLE_SPACES; space++)
        snapshot->native.shifts[resource_of(space)].found_released = left->found_closed[space];
}
