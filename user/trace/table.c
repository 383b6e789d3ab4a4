#include "trace/table.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    /* A quarter of a second of the fastest allocation that a JVM's finalizer lock allows. */
    FULL_HEADROOM = 1 << 18,
    LEAST_HEADROOM = CHUNK_ENTRIES,
    CHUNKS_PER_UPDATE = 128,
    FRUGAL_GROWTH = 3,
};

struct tables {
    struct probes *probes;
    uint32_t max_objects;
    bool is_frugal;
    GPtrArray *chunks[TABLE_COUNT]; /* mapped */
};

static void unmap_chunk(gpointer chunk)
{
    munmap(chunk, sizeof(struct chunk));
}

struct tables *tables_new(struct probes *probes, const struct tracer_options *options, GError **error)
{
    struct tables *tables = g_new0(struct tables, 1);

    tables->probes = probes;
    tables->max_objects = options->max_objects;
    tables->is_frugal = options->is_frugal;
    /* With all the room that they can need, since a survey's thread reads them as they grow. */
    for (int i = 0; i < TABLE_COUNT; i++)
        tables->chunks[i] = g_ptr_array_new_full(options->max_objects / CHUNK_ENTRIES + 3, unmap_chunk);
    if (tables_grow(tables))
        return tables;
    fail(error, "the kernel has no memory for the table of objects (%s). Free some, or lower --max-objects.",
         g_strerror(errno));
    tables_free(tables);
    return NULL;
}

void tables_free(struct tables *tables)
{
    if (!tables)
        return;
    for (int i = 0; i < TABLE_COUNT; i++)
        g_ptr_array_unref(tables->chunks[i]);
    g_free(tables);
}

/* The probes own `fill`, but a read past what is mapped must be impossible whatever it says. */
static uint32_t length_of(const struct tables *tables, enum table_index table)
{
    uint32_t length = tables->probes->state->tables[table].fill;

    return MIN(length, tables->chunks[table]->len * CHUNK_ENTRIES);
}

static int create_chunk(GPtrArray *chunks)
{
    LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = BPF_F_MMAPABLE);
    int fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "chunk", sizeof(uint32_t), sizeof(struct chunk), 1, &options);
    void *chunk = fd < 0 ? MAP_FAILED : mmap(NULL, sizeof(struct chunk), PROT_READ, MAP_SHARED, fd, 0);

    if (chunk != MAP_FAILED) {
        g_ptr_array_add(chunks, chunk);
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

/* With some to spare and in one batch, as each update of a map of maps waits for a grace period of the
 * kernel. */
static bool grow_table(struct tables *tables, enum table_index table, uint64_t wanted)
{
    GPtrArray *chunks = tables->chunks[table];
    uint32_t keys[CHUNKS_PER_UPDATE], created = 0, added, had = chunks->len;
    int fds[CHUNKS_PER_UPDATE];

    wanted = MIN(wanted, (uint64_t)tables->max_objects + CHUNK_ENTRIES / 2);
    if ((uint64_t)had * CHUNK_ENTRIES >= wanted)
        return true;
    uint64_t ample =
        MIN(wanted + MIN(wanted / 2, FULL_HEADROOM / 2), (uint64_t)tables->max_objects + CHUNK_ENTRIES / 2);

    while ((uint64_t)chunks->len * CHUNK_ENTRIES < ample && created < CHUNKS_PER_UPDATE) {
        keys[created] = chunk_key(table, chunks->len);
        fds[created] = create_chunk(chunks);
        if (fds[created] < 0)
            break;
        created++;
    }
    added = created;
    if (created && bpf_map_update_batch(tables->probes->chunks_fd, keys, fds, &added, NULL) != 0)
        g_ptr_array_set_size(chunks, (gint)had);
    while (created)
        close(fds[--created]);
    tables->probes->state->tables[table].capacity = chunks->len * CHUNK_ENTRIES;
    return (uint64_t)chunks->len * CHUNK_ENTRIES >= wanted;
}

bool tables_grow(struct tables *tables)
{
    const struct following *following = &tables->probes->settings->following;
    uint64_t young = length_of(tables, TABLE_YOUNG), old = length_of(tables, TABLE_OLD);

    /* A JVM that has shown that it makes many objects gets the room for it. */
    uint64_t headroom =
        tables->is_frugal ? CLAMP(young * FRUGAL_GROWTH, LEAST_HEADROOM, FULL_HEADROOM) : FULL_HEADROOM;

    /* Then an entry that cannot be promoted is lost; otherwise it waits in the young table. */
    uint64_t old_headroom = following->keeps_tables_apart ? headroom : LEAST_HEADROOM / 2;

    return !following->is_on ||
           (grow_table(tables, TABLE_YOUNG, young + headroom) &&
            (!following->is_generational || grow_table(tables, TABLE_OLD, old + young + old_headroom)));
}

static const struct entry *entry_at(const struct tables *tables, enum table_index table, size_t index)
{
    const struct chunk *chunk = tables->chunks[table]->pdata[index / CHUNK_ENTRIES];

    return &chunk->entries[index % CHUNK_ENTRIES];
}

void table_view_take(const struct tables *tables, struct table_view *view)
{
    uint32_t length = length_of(tables, TABLE_YOUNG);
    struct entry *copy;

    table_view_clear(view);
    view->tables = tables;
    view->old_rewrites = tables->probes->state->tables[TABLE_OLD].rewrites;
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    view->abandoned_id = tables->probes->state->abandoned_id;
    view->old_length = length_of(tables, TABLE_OLD);
    view->young = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(struct entry)), length);
    copy = (struct entry *)view->young->data;
    for (uint32_t i = 0; i < length; i++) {
        const struct entry *entry = entry_at(tables, TABLE_YOUNG, i);
        /* An append writes the address last, so it is read first. */
        uint64_t address = __atomic_load_n(&entry->address, __ATOMIC_ACQUIRE);

        copy[i] = *entry;
        copy[i].address = address;
    }
}

void table_view_clear(struct table_view *view)
{
    g_clear_pointer(&view->young, g_array_unref);
}

bool table_view_holds(const struct table_view *view)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return view->tables->probes->state->tables[TABLE_OLD].rewrites == view->old_rewrites;
}

size_t table_view_length(const struct table_view *view)
{
    return (size_t)view->old_length + view->young->len;
}

const struct entry *table_view_run(const struct table_view *view, size_t index, size_t *length)
{
    if (index >= view->old_length) {
        *length = table_view_length(view) - index;
        return &g_array_index(view->young, struct entry, index - view->old_length);
    }
    *length = MIN(view->old_length - index, CHUNK_ENTRIES - index % CHUNK_ENTRIES);
    return entry_at(view->tables, TABLE_OLD, index);
}

enum standing table_view_standing(const struct table_view *view, const struct entry *entry)
{
    if (!entry->address)
        return ENTRY_ABSENT;
    if (entry->id & ID_DEAD)
        return ENTRY_DEAD;
    return entry_is_abandoned(entry, view->abandoned_id) ? ENTRY_ABANDONED : ENTRY_FOLLOWED;
}

void table_view_each(const struct table_view *view, enum standing wanted,
                     void (*visit)(void *context, const struct entry *entry), void *context)
{
    for (size_t index = 0, length; index < table_view_length(view); index += length) {
        const struct entry *run = table_view_run(view, index, &length);

        for (size_t i = 0; i < length; i++) {
            if (table_view_standing(view, &run[i]) & wanted)
                visit(context, &run[i]);
        }
    }
}
