#include "trace/left_open.h"

enum {
    WATCHED_LIMIT = 1 << 15,
    LOOKS_PER_REFRESH = 128, /* at 4 microseconds each */
};

struct site_count {
    uint64_t open; /* each counted once */
    uint64_t open_parts, closed_parts, bytes;
};

struct descriptor {
    int number, site;
    guint mark;
    uint64_t parts;
};

struct left_open {
    const struct process *process;
    struct stacks *stacks;
    GArray *sites;      /* struct site_count */
    GQueue descriptors; /* struct descriptor, the next to look at first */
    uint64_t found_closed;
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
    g_queue_clear_full(&left->descriptors, g_free);
    g_array_unref(left->sites);
    g_free(left);
}

/* Its number may have been given to another by the first look. That one is then watched in its place. */
static void look_at(struct left_open *left, struct descriptor *descriptor)
{
    guint mark = process_descriptor_mark(left->process, descriptor->number);
    struct site_count *count = &g_array_index(left->sites, struct site_count, descriptor->site);

    if (mark && (!descriptor->mark || mark == descriptor->mark)) {
        descriptor->mark = mark;
        g_queue_push_tail(&left->descriptors, descriptor);
        return;
    }
    if (process_is_alive(left->process)) {
        count->open--;
        count->open_parts -= descriptor->parts;
        count->closed_parts += descriptor->parts;
        left->found_closed++;
    }
    g_free(descriptor);
}

static void take(void *context, struct handle_key key, const struct handle *handle)
{
    struct left_open *left = context;
    struct descriptor descriptor = {(int)key.handle, stacks_site(left->stacks, handle->stack_id),
                                    .parts = handle->parts};
    struct site_count *count;

    g_array_set_size(left->sites, MAX(left->sites->len, (guint)descriptor.site + 1));
    count = &g_array_index(left->sites, struct site_count, descriptor.site);
    count->open++;
    count->open_parts += handle->parts;
    count->bytes += handle_bytes(handle);
    stacks_let_go(left->stacks, handle->stack_id);
    if (key.space == SPACE_DESCRIPTOR && left->descriptors.length < WATCHED_LIMIT)
        look_at(left, g_memdup2(&descriptor, sizeof(descriptor)));
}

void left_open_refresh(struct left_open *left, struct handles *handles)
{
    for (guint looks = MIN(left->descriptors.length, LOOKS_PER_REFRESH); looks > 0; looks--)
        look_at(left, g_queue_pop_head(&left->descriptors));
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
    snapshot->native.shifts[RESOURCE_DESCRIPTOR].found_released = left->found_closed;
}
