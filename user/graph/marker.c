/* The rounds of a survey, and when to begin again or give up. */
#include "base/clock.h"
#include "graph/marking.h"

#define PATIENCE_S 20.0

enum {
    LEAST_BATCH = 1 << 16,
    BYTES_PER_BATCH_ENTRY = 16384,
    UNSTREAMED_BYTES_PER_BATCH_ENTRY = 1024,
    LEAST_NODES = 80000,
    BYTES_PER_NODE = 65536,
    /* Objects that moved after they were counted may be counted twice. */
    MOVED_DIVISOR = 50,
    /* They may all be one holder's, so fewer are put up with while it costs little to begin again. */
    STRICT_MOVED_DIVISOR = 500,
    STRICT_ATTEMPTS = 3,
    STRICT_OBJECTS = 4 << 20,
    UNREADABLE_DIVISOR = 1000,
    FEW_UNREADABLE = 16,
    PROGRESS_DIVISOR = 20,
    FEWEST_FRUITLESS = 10,
    FEWEST_SPOILED = 4,
    MOST_SPOILED = 40,
};

static void begin_survey(struct marker *marker)
{
    uint64_t bytes = marker->feeder->used_bytes;

    paths_init(&marker->paths, marker->feeder->names, LEAST_NODES + bytes / BYTES_PER_NODE);
    witnesses_init(&marker->witnesses);
    marker->trouble = TROUBLE_NONE;
    marker->lacks_anchors = false;
    marker->rounds = 0;
    marker->lasting = marker->passing = (struct amount){0};
    marker->unreadable = marker->lasting_stacks = 0;
}

static void forget_survey(struct marker *marker)
{
    GArray *const lists[] = {marker->leads.items, marker->deferrals.items, marker->slices, marker->anchors,
                             marker->threads,     marker->registered,      marker->due};

    for (guint i = 0; i < G_N_ELEMENTS(lists); i++)
        g_array_set_size(lists[i], 0);
    marker->leads.next = marker->deferrals.next = marker->pending.count = marker->stack.count = 0;
    marker->group = NULL;
    areas_forget_all(marker->areas);
    paths_clear(&marker->paths);
    witnesses_clear(&marker->witnesses);
}

struct marker *marker_new(struct feeder *feeder, const struct marking_client *client)
{
    struct marker *marker = g_new(struct marker, 1);
    guint batch_size =
        LEAST_BATCH +
        feeder->used_bytes / (feeder->is_streamed ? BYTES_PER_BATCH_ENTRY : UNSTREAMED_BYTES_PER_BATCH_ENTRY);

    *marker = (struct marker){
        .feeder = feeder,
        .areas = &feeder->areas,
        .client = *client,
        .leads.items = g_array_new(false, false, sizeof(struct lead)),
        .deferrals.items = g_array_new(false, false, sizeof(struct deferral)),
        .pending.all = g_new(struct entry_to_read, 2 * (gsize)batch_size),
        .stack.all = g_new(struct entry_to_read, STACK_ENTRIES),
        .batch = g_new(struct entry_to_read, batch_size),
        .spare = g_new(struct entry_to_read, batch_size),
        .batch_size = batch_size,
        .slices = g_array_new(false, false, sizeof(struct slice)),
        .anchors = g_array_new(false, false, sizeof(struct anchor)),
        .threads = g_array_new(false, false, sizeof(struct lead)),
        .registered = g_array_new(false, false, sizeof(struct registration)),
        .due = g_array_new(false, false, sizeof(uint64_t)),
    };
    begin_survey(marker);
    return marker;
}

void marker_free(struct marker *marker)
{
    if (!marker)
        return;
    forget_survey(marker);
    g_array_unref(marker->leads.items);
    g_array_unref(marker->deferrals.items);
    g_free(marker->pending.all);
    g_free(marker->stack.all);
    g_free(marker->batch);
    g_free(marker->spare);
    g_array_unref(marker->slices);
    g_array_unref(marker->anchors);
    g_array_unref(marker->threads);
    g_array_unref(marker->registered);
    g_array_unref(marker->due);
    g_clear_error(&marker->error);
    g_free(marker);
}

void marker_offer(struct marker *marker, const struct root *root, uint64_t address)
{
    bool is_thread = root->kind == ROOT_THREAD;
    struct lead lead = {.entry.address = address};

    if (marker_has_marked(marker, address))
        return;
    lead.entry.link = paths_root(&marker->paths, root, is_thread ? TIER_THREADS : marker->tier);
    claim(marker, &lead.entry);
    if (is_thread)
        g_array_append_val(marker->threads, lead);
    else
        add_lead(marker, &lead);
}

bool marker_is_wanted(struct marker *marker)
{
    if (marker->client.listener &&
        !marker->client.listener(marker->client.context, marker->lasting.bytes + marker->passing.bytes))
        marker->trouble = TROUBLE_GIVEN_UP;
    return marker->trouble != TROUBLE_GIVEN_UP;
}

static uint64_t tolerated_moved_bytes(const struct marker *marker)
{
    bool is_strict = marker->spoiled < STRICT_ATTEMPTS && marker->lasting.objects < STRICT_OBJECTS;

    return (marker->lasting.bytes + marker->passing.bytes) /
           (is_strict ? STRICT_MOVED_DIVISOR : MOVED_DIVISOR);
}

static void weigh_moves(struct marker *marker)
{
    if (marker->areas->moved_bytes > tolerated_moved_bytes(marker) ||
        marker->areas->moved_stacks > marker->lasting_stacks / MOVED_DIVISOR)
        marker->trouble = MAX(marker->trouble, TROUBLE_OLD_MOVED);
}

bool settle(struct marker *marker)
{
    enum calm calm =
        is_troubled(marker) ? CALM_UNCHANGED : marker->feeder->settle(marker->feeder, marker, &marker->error);

    if (calm == CALM_NEVER)
        marker->trouble = TROUBLE_GIVEN_UP;
    if (calm == CALM_AFTER_MOVES) {
        marker->is_broken = true;
        areas_unmark_passing(marker->areas);
    }
    weigh_moves(marker);
    return !is_troubled(marker);
}

/* Whether much may hang from one anchor of this link: there are few such, or it leads on along a long list.
 */
static bool is_narrow(const struct link *link)
{
    const struct node *reached = link->nodes[0];

    return link->claims < NOVEL_OBJECTS || link->lost_anchors > link->claims / MOVED_DIVISOR ||
           (reached && reached->via != link && reached->via->claims < NOVEL_OBJECTS);
}

static void forget_lost_anchors(struct marker *marker)
{
    guint kept = 0;

    for (guint i = 0; i < marker->anchors->len; i++) {
        struct anchor anchor = g_array_index(marker->anchors, struct anchor, i);

        if (anchor.slot && can_follow(marker, anchor.slot, is_narrow(anchor.link)))
            g_array_index(marker->anchors, struct anchor, kept++) = anchor;
        else if (anchor.slot)
            anchor.link->lost_anchors++;
    }
    g_array_set_size(marker->anchors, kept);
}

static void forget_passing(struct marker *marker)
{
    forget_lost_anchors(marker);
    for (guint i = 0; i < marker->threads->len; i++)
        areas_unmark(marker->areas, g_array_index(marker->threads, struct lead, i).entry.address);
    g_array_set_size(marker->threads, 0);
    witnesses_forget_passing(&marker->witnesses, marker->areas);
    areas_forget_passing(marker->areas);
    for (guint i = 0; i < marker->paths.nodes->len; i++) {
        struct node *node = marker->paths.nodes->pdata[i];

        node->passing = (struct amount){0};
        node->passing_capacity = 0;
    }
    marker->passing = (struct amount){0};
}

static bool is_disturbed(struct marker *marker)
{
    return marker->feeder->settle && !marker->feeder->is_undisturbed(marker->feeder);
}

static void offer_registered(struct marker *marker)
{
    struct root root = registry_root(marker->tier);

    for (guint i = 0; i < marker->registered->len; i++) {
        const struct registration *way = &g_array_index(marker->registered, struct registration, i);

        if (way->tier == marker->tier)
            marker_offer(marker, &root, way->address);
    }
}

static void offer_roots(struct marker *marker)
{
    do
        marker->feeder->offer_roots(marker->feeder, marker, marker->tier);
    while (is_disturbed(marker) && settle(marker) && !marker->is_broken);
    for (guint i = 0; marker->tier == TIER_THREADS && i < marker->threads->len; i++)
        add_lead(marker, &g_array_index(marker->threads, struct lead, i));
    if (marker->tier == TIER_THREADS)
        g_array_set_size(marker->threads, 0);
    if (is_cleaner_tier(marker->tier) && !marker->is_broken)
        offer_registered(marker);
}

static void run_round(struct marker *marker)
{
    marker->is_broken = false;
    g_array_set_size(marker->registered, 0);
    marker->old_anchors = marker->anchors->len;
    if (marker->client.ask &&
        !marker->client.ask(marker->client.context, &marker->witnesses, !marker->rounds++))
        marker->trouble = TROUBLE_GIVEN_UP;
    if (marker->feeder->begin_round)
        marker->feeder->begin_round(marker->feeder, marker->spoiled);
    for (marker->tier = 0; marker->tier < TIERS && !marker->is_broken && !is_troubled(marker);
         marker->tier++) {
        if (marker->tier == TIER_SOFT)
            visit_witnessed_references(marker);
        offer_roots(marker);
        work_through_tier(marker);
    }
    if (is_disturbed(marker))
        settle(marker);
    weigh_moves(marker);
    if (marker->unreadable >
        FEW_UNREADABLE + (marker->lasting.objects + marker->passing.objects) / UNREADABLE_DIVISOR)
        marker->trouble = MAX(marker->trouble, TROUBLE_NONSENSE);
    if (marker->is_broken && marker->lacks_anchors)
        marker->trouble = MAX(marker->trouble, TROUBLE_MANY_ANCHORS);
}

static bool explain(struct marker *marker, guint attempts, GError **error)
{
    if (marker->trouble == TROUBLE_GIVEN_UP) {
        if (marker->error)
            g_propagate_error(error, g_steal_pointer(&marker->error));
        return false;
    }
    if (marker->trouble == TROUBLE_NONSENSE)
        return fail(error,
                    "its heap makes no sense: references lead to what is no object, or objects overlap. "
                    "If the JVM is healthy, report its version and flags to us.");
    return fail(
        error,
        "%s, in %u attempts. Try again when it collects less often, or give `jleakbpf why` a heap dump.",
        marker->trouble == TROUBLE_OLD_MOVED
            ? "its collector moved old objects before a survey could finish"
            : "it has more young objects than can be read between two collections",
        attempts);
}

bool marker_run(struct marker *marker, GError **error)
{
    guint fruitless = 0, nonsense = 0;
    double progress_s = now_s(), began_s = progress_s;

    if (marker->feeder->settle && !settle(marker))
        return explain(marker, 1, error);
    for (;;) {
        uint64_t known = marker->lasting.objects;

        run_round(marker);
        if (!marker->is_broken && !is_troubled(marker))
            return true;
        if (!is_troubled(marker))
            forget_passing(marker);
        if (!is_troubled(marker)) {
            if (marker->lasting.objects > known + known / PROGRESS_DIVISOR)
                progress_s = now_s();
            else if (++fruitless >= FEWEST_FRUITLESS && now_s() > progress_s + PATIENCE_S)
                return explain(marker, fruitless, error);
            continue;
        }
        nonsense += marker->trouble == TROUBLE_NONSENSE;
        if (marker->trouble == TROUBLE_GIVEN_UP || !marker->feeder->settle || nonsense >= FEWEST_SPOILED ||
            ++marker->spoiled >= MOST_SPOILED ||
            (marker->spoiled >= FEWEST_SPOILED && now_s() > began_s + PATIENCE_S))
            return explain(marker, marker->spoiled, error);
        forget_survey(marker);
        begin_survey(marker);
        if (!settle(marker))
            return explain(marker, marker->spoiled, error);
    }
}

const struct marking_client *marker_client(const struct marker *marker)
{
    return &marker->client;
}

struct paths *marker_paths(struct marker *marker)
{
    return &marker->paths;
}

struct witnesses *marker_witnesses(struct marker *marker)
{
    return &marker->witnesses;
}

uint64_t marker_unreadable(const struct marker *marker)
{
    return marker->unreadable;
}
