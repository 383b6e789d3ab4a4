#include "trace/queue_join.h"

#include "base/clock.h"
#include "trace/epoch.h"

#define REGISTRATION_S 0.02
#define REGISTRATION_AT_THE_LATEST_S 0.2 /* for a JVM that does little but collect */

enum {
    SHORTEST_SLICE = 1 << 8,
    FIRST_SLICE = 1 << 15,
    /* Each slice costs a scan of the tables, and 80 bytes for each of its objects. */
    SLICES_PER_TABLE = 8,
    LIST_LENGTH_LIMIT = 1 << 28, /* 10 GB of Finalizers; a longer list must be a loop */
    FILTER_BITS_PER_REFERENT = 32,
};

/* The last id that a collection has seen, and when we learnt of it. */
struct collected {
    uint64_t id;
    struct jvm_time at;
};

struct queue_join {
    struct runtime *runtime;
    struct probes *probes;
    struct jvm_clock *clock;
    const struct tables *tables;
    struct names *names;
    struct queue_census result, partial; /* the partial one has no listing between readings */
    enum bookmark bookmark;
    uint64_t walked;
    struct collected latest, collected; /* the second stays as it is through a reading */
    bool is_settling;
    uint32_t began_in; /* the JVM's count of collections */
    guint slice_limit;
};

/* Most entries are not in a slice, and a bit for each referent turns them away cheaply. */
struct slice_index {
    GHashTable *positions; /* referent -> 1 + its index in the slice */
    uint8_t *filter;
    uint64_t filter_mask;
    uint64_t *ids;
};

static void begin_census(struct queue_census *census, uint64_t last_collected_id, double began_s)
{
    *census = (struct queue_census){
        .listing = listing_new(last_collected_id),
        .untracked = g_hash_table_new(NULL, NULL),
        .began_s = began_s,
    };
}

static void clear_census(struct queue_census *census)
{
    g_clear_pointer(&census->listing, listing_free);
    g_clear_pointer(&census->untracked, g_hash_table_unref);
}

struct queue_join *queue_join_new(struct runtime *runtime, struct probes *probes, struct jvm_clock *clock,
                                  const struct tables *tables, struct names *names)
{
    struct queue_join *join = g_new(struct queue_join, 1);

    *join = (struct queue_join){runtime, probes, clock, tables, names, .slice_limit = FIRST_SLICE};
    begin_census(&join->result, 0, -1);
    return join;
}

void queue_join_free(struct queue_join *join)
{
    if (!join)
        return;
    clear_census(&join->result);
    clear_census(&join->partial);
    g_free(join);
}

void queue_join_restart(struct queue_join *join)
{
    clear_census(&join->partial);
    join->walked = 0;
    join->is_settling = false;
}

const struct queue_census *queue_join_result(const struct queue_join *join)
{
    return &join->result;
}

static uint64_t filter_bit(const struct slice_index *index, uint64_t address)
{
    return mix(0, address) & index->filter_mask;
}

static void match_entry(void *context, const struct entry *entry)
{
    struct slice_index *index = context;
    uint64_t bit = filter_bit(index, entry->address);
    gsize position;

    if (!(index->filter[bit / 8] >> bit % 8 & 1))
        return;
    position = GPOINTER_TO_SIZE(g_hash_table_lookup(index->positions, GSIZE_TO_POINTER(entry->address)));
    if (position)
        index->ids[position - 1] = entry->id;
}

/* For each Finalizer of the slice, its referent's id or 0. */
static uint64_t *find_ids(const GArray *slice, const struct table_view *view)
{
    uint64_t bits = 1ULL << g_bit_storage((gulong)(slice->len + 1) * FILTER_BITS_PER_REFERENT);
    g_autoptr(GHashTable) positions = g_hash_table_new(NULL, NULL);
    g_autofree uint8_t *filter = g_malloc0(bits / 8);
    struct slice_index index = {positions, filter, bits - 1, g_new0(uint64_t, slice->len + 1)};

    if (!table_view_length(view))
        return index.ids;
    for (guint i = 0; i < slice->len; i++) {
        uint64_t referent = g_array_index(slice, struct finalizer, i).referent,
                 bit = filter_bit(&index, referent);

        filter[bit / 8] |= 1 << bit % 8;
        g_hash_table_insert(positions, GSIZE_TO_POINTER(referent), GSIZE_TO_POINTER(i + 1));
    }
    table_view_each(view, ENTRY_FOLLOWED, match_entry, &index);
    return index.ids;
}

static void add_count(GHashTable *counts, gconstpointer key, gsize count)
{
    count += GPOINTER_TO_SIZE(g_hash_table_lookup(counts, key));
    g_hash_table_insert(counts, (gpointer)key, GSIZE_TO_POINTER(count));
}

static void add_slice(struct queue_join *join, const GArray *slice, const uint64_t *ids)
{
    g_autoptr(GHashTable) by_klass = g_hash_table_new(NULL, NULL);
    GHashTableIter iterator;
    gpointer klass, count;

    for (guint i = 0; i < slice->len; i++) {
        uint64_t queued_klass = g_array_index(slice, struct finalizer, i).queued_klass;

        join->partial.length += queued_klass != 0;
        join->partial.unmatched += !ids[i];
        if (ids[i])
            listing_note(join->partial.listing, ids[i],
                         !queued_klass                                       ? OBJECT_LIVE
                         : g_array_index(slice, struct finalizer, i).is_open ? OBJECT_QUEUED_OPEN
                                                                             : OBJECT_QUEUED);
        else if (queued_klass)
            add_count(by_klass, GSIZE_TO_POINTER(queued_klass), 1);
    }
    g_hash_table_iter_init(&iterator, by_klass);
    while (g_hash_table_iter_next(&iterator, &klass, &count)) {
        g_autofree char *name = join->runtime->kind->class_name(join->runtime, GPOINTER_TO_SIZE(klass));

        add_count(join->partial.untracked,
                  names_string(join->names, name) ?: names_unknown_frame(join->names)->class_name,
                  GPOINTER_TO_SIZE(count));
    }
    join->walked += slice->len;
}

static enum join_progress finish_reading(struct queue_join *join)
{
    clear_census(&join->result);
    join->result = join->partial;
    join->result.took_s = now_s() - join->result.began_wall_s;
    join->result.registered = join->walked;
    join->partial = (struct queue_census){0};
    join->is_settling = false;
    join->walked = 0;
    return JOIN_DONE;
}

void queue_join_note_collections(struct queue_join *join)
{
    const volatile struct state *state = join->probes->state;
    uint64_t id = state->last_collected_id;

    if (id == join->latest.id)
        return;
    join->latest = (struct collected){id, jvm_clock_read(join->clock)};
    /* We may learn of it only once the JVM has been stopped. */
    join->latest.at.running_s =
        jvm_clock_running_at(join->clock, (double)(state->last_collected_ns - state->start_ns) / 1e9);
}

/* An object gets its id a moment before the JVM lists it. If a collection falls in between, it would pass for
 * finalized: so the program gets time to finish what it was doing. */
static bool await_registrations(struct queue_join *join)
{
    struct jvm_time now;

    queue_join_note_collections(join);
    now = jvm_clock_read(join->clock);
    if (!join->is_settling && join->collected.id != join->latest.id) {
        join->collected = join->latest;
        join->is_settling = true;
    }
    return !join->collected.id || join->runtime->registers_at_once ||
           now.program_s - join->collected.at.program_s >= REGISTRATION_S ||
           now.running_s - join->collected.at.running_s >= REGISTRATION_AT_THE_LATEST_S;
}

enum join_progress queue_join_advance(struct queue_join *join)
{
    g_autoptr(GArray) slice = g_array_new(FALSE, FALSE, sizeof(struct finalizer));
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    g_autofree uint64_t *ids = NULL;
    /* The bookmark in use stays good if this slice fails. */
    enum bookmark spare = join->bookmark == BOOKMARK_LIST_EVEN ? BOOKMARK_LIST_ODD : BOOKMARK_LIST_EVEN;
    enum list_walk walk = LIST_LOST;
    struct epoch epoch;
    uint64_t after;

    if ((!join->walked && !await_registrations(join)) || !epoch_begin(&epoch, join->probes, join->runtime))
        return JOIN_MUST_WAIT;
    /* Nothing follows the bookmark through a collection that we do not know. */
    if (!join->probes->settings->following.is_on && epoch.collections != join->began_in)
        join->walked = 0;
    if (!join->walked) {
        join->began_in = epoch.collections;
        clear_census(&join->partial);
        begin_census(&join->partial, join->collected.id, jvm_clock_glance(join->clock).running_s);
        listing_allow_for_drops(join->partial.listing, join->result.listing,
                                join->probes->state->last_droppable_id);
        join->partial.began_wall_s = now_s();
        join->partial.collections = join->probes->state->collections;
        join->partial.old_collections = join->probes->state->old_collections;
    }
    after = join->walked ? bookmark_address(join->probes, join->bookmark) : 0;
    if (after || !join->walked)
        walk = join->runtime->kind->list_unfinalized(join->runtime, after, join->slice_limit, slice);
    if (slice->len)
        bookmark_set(join->probes, spare, g_array_index(slice, struct finalizer, slice->len - 1).address);
    table_view_take(join->tables, &view);
    if (!epoch_holds(&epoch)) {
        join->slice_limit = MAX(join->slice_limit / 2, SHORTEST_SLICE);
        return JOIN_GOES_ON;
    }
    if (walk == LIST_LOST || walk == LIST_TORN || join->walked > LIST_LENGTH_LIMIT) {
        queue_join_restart(join);
        return JOIN_MUST_WAIT;
    }
    ids = find_ids(slice, &view);
    if (!table_view_holds(&view))
        return JOIN_GOES_ON;
    add_slice(join, slice, ids);
    if (slice->len)
        join->bookmark = spare;
    join->slice_limit = MIN(join->slice_limit + join->slice_limit / 2,
                            MAX(FIRST_SLICE, table_view_length(&view) / SLICES_PER_TABLE));
    return walk == LIST_ENDED ? finish_reading(join) : JOIN_GOES_ON;
}
