#include "graph/holders.h"

#include <math.h>

#include "base/hash.h"
#include "graph/cleaning.h"
#include "graph/eviction.h"
#include "graph/steps.h"

#define DOMINANT_SHARE 0.75

enum {
    LEAST_FAN = 16, /* entries for each object that has the field */
    LARGE_OBJECT_BYTES = 64 << 10,
    /* A collection within another is a holder of its own if it is in a few of that one's entries. */
    FEW_PER_OUTER = 8,
    FEW_OF_ENTRIES = 4,
    LEAST_SLOT_BYTES = 4,
    LISTED_HOLDERS = 200,
    LISTED_FOR_CAPACITY = 8,
    LISTED_CLASSES = 8,
};

/* For each link. */
struct place {
    const struct link *link;
    struct place *top; /* the link at which its holder begins */
    struct place *heaviest;
    struct amount own;
    uint64_t arrays, array_bytes, largest_mean_bytes;
    bool has_array;       /* of any type */
    uint64_t bytes_below; /* its own too, but only of the same holder */
    /* At a top: */
    bool is_collection, entries_can_grow;
    uint64_t objects;
    double loose_entries, action_bytes, dead_action_bytes;
    double shared_bytes, borrowed_bytes; /* counted here but held elsewhere too, and the reverse */
    struct place *partner;
    double partner_bytes;
    uint32_t wrappers[WRAPPERS];
    uint64_t capacity;
    guint rank; /* from 1, if it is listed */
};

/* For each node: the weights of its witnesses. */
struct testimony {
    float all, shared, loose;
    float share; /* with what it inherits from the nodes above */
    struct place *partner;
};

struct division {
    const struct paths *paths;
    struct place *places;
    struct testimony *testimonies;
    const float *dead_shares; /* by node */
};

static enum grip grip_of(const struct link *link)
{
    return link->tier < TIER_SOFT    ? GRIP_STRONG
           : link->tier == TIER_SOFT ? GRIP_SOFT
           : link->tier < TIER_WEAK  ? GRIP_FINALIZER
                                     : GRIP_WEAK;
}

static uint64_t parents_of(const struct link *link)
{
    return link->from && link->field && link->field->declarer ? MAX(node_amount(link->from).objects, 1) : 1;
}

/* Without the arrays that hold them. */
static uint64_t entries_of(const struct place *place)
{
    return place->own.objects - MIN(place->arrays, parents_of(place->link));
}

static double fan_of(const struct place *place)
{
    return (double)entries_of(place) / (double)parents_of(place->link);
}

static bool accumulates(const struct place *place)
{
    const struct link *link = place->link;

    return (link->field ||
            (!link->is_cut && (link->root->kind == ROOT_GLOBAL || is_cleaner_tier(link->tier)))) &&
           (fan_of(place) >= LEAST_FAN || place->largest_mean_bytes >= LARGE_OBJECT_BYTES);
}

static bool can_grow(const struct place *place)
{
    const struct link *link = place->link;

    return link->chain || link->recurs || link->is_cut || fan_of(place) >= LEAST_FAN ||
           (place->has_array && !(link->field && link->field->is_final));
}

static bool begins_holder(const struct place *place, const struct place *outer)
{
    uint64_t parents = MAX(parents_of(place->link), node_amount(place->link->from).objects);

    return accumulates(place) &&
           (!outer->is_collection || (parents <= FEW_PER_OUTER * parents_of(outer->link) &&
                                      parents <= entries_of(outer) / FEW_OF_ENTRIES));
}

static void weigh_links(struct division *division)
{
    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        struct place *place = &division->places[node->via->id];
        struct amount amount = node_amount(node);

        amount_add(&place->own, amount);
        place->arrays += kind_has_elements(node->kind) ? amount.objects : 0;
        place->array_bytes += kind_has_elements(node->kind) ? amount.bytes : 0;
        place->has_array |= g_str_has_suffix(node->kind->name, "[]");
        place->largest_mean_bytes = MAX(place->largest_mean_bytes, amount.bytes / MAX(amount.objects, 1));
    }
}

static void divide(struct division *division)
{
    const GPtrArray *links = division->paths->links;

    for (guint i = 0; i < links->len; i++) {
        struct place *place = &division->places[i];
        const struct link *link = place->link = links->pdata[i];
        struct place *outer = link->from ? division->places[link_above(link)->id].top : NULL;

        place->top = !outer || begins_holder(place, outer) ? place : outer;
        place->is_collection = place->top == place && accumulates(place);
    }
    for (guint i = links->len; i--;) {
        struct place *place = &division->places[i], *above;

        place->bytes_below += place->own.bytes;
        place->top->objects += place->own.objects;
        if (place->top == place)
            continue;
        place->top->entries_can_grow |= can_grow(place);
        above = &division->places[link_above(place->link)->id];
        above->bytes_below += place->bytes_below;
        if (!above->heaviest || place->bytes_below >= above->heaviest->bytes_below)
            above->heaviest = place;
    }
}

static void hear_witnesses(struct division *division, const struct witnesses *witnesses)
{
    GHashTableIter iterator;
    const struct witness *witness;

    g_hash_table_iter_init(&iterator, witnesses->by_address);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&witness)) {
        struct testimony *testimony;

        if (!witness->link || !witness->node)
            continue;
        testimony = &division->testimonies[witness->node->id];
        testimony->all += witness->weight;
        testimony->loose += witness->holds_loosely ? witness->weight : 0;
        if (witness->other &&
            !link_is_within(witness->other, division->places[witness->node->via->id].top->link)) {
            struct place *partner = division->places[witness->other->id].top;

            testimony->shared += witness->weight;
            if (!testimony->partner || partner->objects > testimony->partner->objects)
                testimony->partner = partner;
        }
    }
}

static void note_partner(struct place *top, struct place *partner, double bytes)
{
    if (bytes > top->partner_bytes) {
        top->partner = partner;
        top->partner_bytes = bytes;
    }
}

/* That two fields refer to one collection, or to one object above it, does not make its contents shared. */
static void find_shared(struct division *division)
{
    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        struct testimony *testimony = &division->testimonies[i];
        struct place *place = &division->places[node->via->id], *top = place->top;
        const struct testimony *above = top == place ? NULL : &division->testimonies[node->via->from->id];
        double bytes;

        testimony->share = testimony->all && top->is_collection ? testimony->shared / testimony->all : 0;
        if (above && above->share > testimony->share) {
            testimony->share = above->share;
            testimony->partner = above->partner;
        }
        bytes = testimony->share * (double)node_amount(node).bytes;
        if (!bytes || !testimony->partner)
            continue;
        top->shared_bytes += bytes;
        testimony->partner->borrowed_bytes += testimony->partner->is_collection ? bytes : 0;
        note_partner(top, testimony->partner, bytes);
        note_partner(testimony->partner, top, testimony->partner->is_collection ? bytes : 0);
    }
}

/* A reference counts if it is an entry, an entry's key or value, or the other half of a pair of them. */
static void find_loose(struct division *division)
{
    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        const struct testimony *testimony = &division->testimonies[i];
        struct place *top = division->places[node->via->id].top;
        bool is_in_pair = node->via->from && node->via->from->kind->waits_for;

        if (testimony->loose > 0 && node->via->depth <= top->link->depth + 1 + is_in_pair)
            top->loose_entries += (double)node_amount(node).objects * testimony->loose / testimony->all;
    }
}

static void tell_client(const struct division *division, struct marker *marker)
{
    const struct marking_client *client = marker_client(marker);
    GHashTableIter iterator;
    struct witness *witness;

    if (!client->hear)
        return;
    g_hash_table_iter_init(&iterator, marker_witnesses(marker)->by_address);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&witness)) {
        if (witness->node) {
            witness->grip = grip_of(witness->node->via);
            witness->holder = division->places[witness->node->via->id].top->rank;
        }
    }
    client->hear(client->context, marker_witnesses(marker));
}

static int compare_places(gconstpointer left, gconstpointer right)
{
    const struct place *a = *(const struct place *const *)left, *b = *(const struct place *const *)right;
    double difference =
        (double)b->bytes_below + b->borrowed_bytes - (double)a->bytes_below - a->borrowed_bytes;

    return (difference > 0) - (difference < 0);
}

/* The path goes on for as long as one field has most of the holder: to the widest collection on that way. */
static const struct link *path_end(const struct place *top)
{
    const struct place *end = top;
    /* A frame may refer to a list's array itself. */
    bool is_wide = top->is_collection || (top->arrays && top->own.objects > LEAST_FAN * top->arrays);

    for (const struct place *place = top->heaviest;
         place && (double)place->bytes_below >= DOMINANT_SHARE * (double)top->bytes_below;
         place = place->heaviest) {
        if (!is_wide || (accumulates(place) && fan_of(place) > fan_of(end)) ||
            (place->link->chain && entries_of(place) > entries_of(end)))
            end = place;
    }
    return end->link;
}

/* Libraries whose classes hold things for others. */
static bool is_container(const char *class_name)
{
    static const char *const PACKAGES[] = {"com.google.common.",
                                           "com.github.benmanes.caffeine.",
                                           "org.apache.commons.collections",
                                           "org.eclipse.collections.",
                                           "it.unimi.dsi.",
                                           "gnu.trove.",
                                           "org.jctools.",
                                           "io.netty.util.",
                                           "com.codahale.metrics.",
                                           "io.micrometer.",
                                           "scala.collection.",
                                           "kotlin.collections.",
                                           "clojure.lang."};

    for (guint i = 0; i < G_N_ELEMENTS(PACKAGES); i++) {
        if (strstr(class_name, PACKAGES[i]))
            return true;
    }
    return is_jdk_class(class_name);
}

static bool is_searchable(const struct link *link)
{
    return !link->from || (link->field && (link->key || !is_container(link->field->owner)));
}

/* A container that grows replaces its array, or the object that has it. */
static bool is_irreplaceable(const struct link *link)
{
    while (link->field && link->field->is_final && !is_searchable(link))
        link = link_above(link);
    return link->field && link->field->is_final;
}

static uint64_t bytes_when_full(const struct place *top)
{
    double slots = (double)top->array_bytes / LEAST_SLOT_BYTES, entries = (double)entries_of(top);

    if (top->arrays != 1 || top->link->chain || top->entries_can_grow || !entries || entries > slots ||
        !is_irreplaceable(top->link))
        return 0;
    return top->array_bytes +
           llround(MIN((double)(top->bytes_below - top->array_bytes) * slots / entries, 1e18));
}

static double loose_share_of(const struct place *top)
{
    double share = MIN(top->loose_entries / (double)MAX(entries_of(top), 1), 1);

    return share + (top->dead_action_bytes - share * top->action_bytes) / (double)top->bytes_below;
}

static void describe(struct division *division, const struct place *top, struct heap_survey *survey)
{
    const struct link *end = path_end(top);
    uint64_t shared_bytes = MIN((uint64_t)llround(top->shared_bytes), top->bytes_below);
    struct holder *holder = heap_survey_add_holder(
        survey, (struct holder){
                    .naming_steps = top->link->depth + 1,
                    .entries = top->is_collection ? entries_of(&division->places[end->id]) : 0,
                    .counted = {top->objects, top->bytes_below},
                    .retained_bytes = top->bytes_below - shared_bytes,
                    .shared_bytes = shared_bytes + llround(top->borrowed_bytes),
                    .shares_with = top->partner ? top->partner->rank : 0,
                    .evicts = top->is_collection && link_evicts(top->link),
                    .full_bytes = top->is_collection ? bytes_when_full(top) : 0,
                    .loose_share = loose_share_of(top),
                    .capacity = top->capacity,
                    .verdict = VERDICT_UNCONFIRMED,
                });

    memcpy(holder->wrappers, top->wrappers, sizeof(holder->wrappers));
    if (holder->entries == 1)
        holder->entries = 0;
    for (const struct link *link = end; link; link = link_above(link)) {
        g_autofree char *text = step_text(link);
        const char *step = names_string(division->paths->names, text);

        g_array_prepend_val(holder->path, step);
        if (!holder->name && is_searchable(link))
            holder->name = step;
    }
}

static void add_class(GHashTable *places, GArray *classes, guint owner, const struct node *node)
{
    gpointer key = GSIZE_TO_POINTER((uint64_t)owner << 48 ^ GPOINTER_TO_SIZE(node->kind->name));
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(places, key));

    if (!place) {
        place = g_array_append_vals(classes, &(struct class_amount){.class_name = node->kind->name}, 1)->len;
        g_hash_table_insert(places, key, GUINT_TO_POINTER(place));
    }
    amount_add(&g_array_index(classes, struct class_amount, place - 1).amount, node_amount(node));
}

static int compare_classes(gconstpointer left, gconstpointer right)
{
    const struct class_amount *a = left, *b = right;

    return (a->amount.bytes < b->amount.bytes) - (a->amount.bytes > b->amount.bytes)
               ?: strcmp(a->class_name, b->class_name);
}

static void count_classes(const struct division *division, struct heap_survey *survey)
{
    g_autoptr(GHashTable) places = g_hash_table_new(hash_number, NULL);

    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        guint rank = division->places[node->via->id].top->rank;

        amount_add(&survey->held[grip_of(node->via)], node_amount(node));
        if (!node_amount(node).objects || grip_of(node->via) == GRIP_WEAK)
            continue;
        add_class(places, survey->classes, 0, node);
        if (rank)
            add_class(places, g_array_index(survey->holders, struct holder, rank - 1).classes, rank, node);
    }
    g_array_sort(survey->classes, compare_classes);
    for (guint i = 0; i < survey->holders->len; i++) {
        GArray *classes = g_array_index(survey->holders, struct holder, i).classes;

        g_array_sort(classes, compare_classes);
        g_array_set_size(classes, MIN(classes->len, LISTED_CLASSES));
    }
}

/* A few large actions may outweigh many small ones, so a Cleaner's list is loose by its bytes. */
static void weigh_actions(struct division *division)
{
    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        struct place *top = division->places[node->via->id].top;

        if (cleaning_is_in_action(node)) {
            top->action_bytes += (double)node_amount(node).bytes;
            top->dead_action_bytes += (double)node_amount(node).bytes * division->dead_shares[i];
        }
    }
}

static void count_wrappers(const struct division *division, struct heap_survey *survey)
{
    for (guint i = 0; i < division->paths->nodes->len; i++) {
        const struct node *node = division->paths->nodes->pdata[i];
        struct place *top = division->places[node->via->id].top;
        enum grip grip = grip_of(node->via);
        double held_share = grip == GRIP_FINALIZER ? 0 : 1 - division->dead_shares[i];
        struct amount all = {node_amount(node).objects, node->lasting_capacity + node->passing_capacity};
        struct amount held = {llround(held_share * (double)all.objects),
                              llround(held_share * (double)all.bytes)};

        if (!node->kind->wrapper || node->via->field == &SPENT_ACTION || grip == GRIP_SOFT ||
            grip == GRIP_WEAK)
            continue;
        survey->dropped_wrappers[node->kind->wrapper] += all.objects - held.objects;
        survey->dropped_capacity += all.bytes - held.bytes;
        survey->held_wrappers[node->kind->wrapper] += held.objects;
        survey->held_capacity += held.bytes;
        top->wrappers[node->kind->wrapper] += held.objects;
        top->capacity += held.bytes;
    }
}

static uint64_t claim_to_seat(const struct place *top, guint seat)
{
    return seat < WRAPPERS ? top->wrappers[seat] : top->capacity;
}

/* Wrappers are small, and what they stand for is not. */
static void list_wrapper_holders(GPtrArray *tops)
{
    struct place **all = (struct place **)tops->pdata;

    for (guint seat = WRAPPER_NONE + 1; tops->len > LISTED_HOLDERS && seat < WRAPPERS + LISTED_FOR_CAPACITY;
         seat++) {
        guint last = LISTED_HOLDERS - seat, most = last;
        struct place *displaced = all[last];

        for (guint i = LISTED_HOLDERS; i < tops->len; i++)
            most = claim_to_seat(all[i], seat) > claim_to_seat(all[most], seat) ? i : most;
        all[last] = all[most];
        all[most] = displaced;
    }
    qsort(all, MIN(tops->len, LISTED_HOLDERS), sizeof(*all), compare_places);
}

struct heap_survey *holders_find(struct marker *marker)
{
    const struct paths *paths = marker_paths(marker);
    g_autofree struct place *places = g_new0(struct place, paths->links->len);
    g_autofree struct testimony *testimonies = g_new0(struct testimony, paths->nodes->len);
    g_autofree float *dead_shares = cleaning_dead_shares(paths, marker_witnesses(marker));
    struct division division = {paths, places, testimonies, dead_shares};
    g_autoptr(GPtrArray) tops = g_ptr_array_new();
    struct heap_survey *survey = heap_survey_new();

    weigh_links(&division);
    divide(&division);
    hear_witnesses(&division, marker_witnesses(marker));
    find_shared(&division);
    find_loose(&division);
    weigh_actions(&division);
    count_wrappers(&division, survey);
    for (guint i = 0; i < paths->links->len; i++) {
        if (places[i].top == &places[i] && places[i].bytes_below && grip_of(places[i].link) == GRIP_STRONG)
            g_ptr_array_add(tops, &places[i]);
    }
    g_ptr_array_sort(tops, compare_places);
    if (tops->len)
        list_wrapper_holders(tops);
    for (guint i = 0; i < MIN(tops->len, LISTED_HOLDERS); i++)
        ((struct place *)tops->pdata[i])->rank = i + 1;
    for (guint i = 0; i < MIN(tops->len, LISTED_HOLDERS); i++)
        describe(&division, tops->pdata[i], survey);
    count_classes(&division, survey);
    tell_client(&division, marker);
    survey->unreadable = marker_unreadable(marker);
    return survey;
}
