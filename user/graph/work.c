/* The order of the work within one tier. */
#include "graph/marking.h"

enum {
    LEADS_AT_ONCE = 256,
    SORT_GRAIN_SHIFT = 9,
    DIGIT_BITS = 11,
    FEW_ENTRIES = 64,
    MOST_RETRIES = 3,
    FILLING_DIVISOR = 8,
};

static void sort_few(struct entry_to_read *entries, guint count)
{
    for (guint i = 1; i < count; i++) {
        struct entry_to_read entry = entries[i];
        guint place = i;

        for (; place && entries[place - 1].address > entry.address; place--)
            entries[place] = entries[place - 1];
        entries[place] = entry;
    }
}

/* A radix sort of the batch, and only as finely as reads are made: qsort() would take longer than marking. */
static void sort_batch(struct marker *marker, guint count)
{
    uint64_t differing = 0;
    bool is_sorted = true;

    for (guint i = 1; i < count; i++) {
        differing |= marker->batch[i].address ^ marker->batch[0].address;
        is_sorted &=
            marker->batch[i - 1].address >> SORT_GRAIN_SHIFT <= marker->batch[i].address >> SORT_GRAIN_SHIFT;
    }
    if (count <= FEW_ENTRIES)
        sort_few(marker->batch, count);
    for (guint shift = SORT_GRAIN_SHIFT;
         count > FEW_ENTRIES && !is_sorted && shift < 64 && differing >> shift; shift += DIGIT_BITS) {
        struct entry_to_read *from = marker->batch, *to = marker->spare;
        guint starts[(1 << DIGIT_BITS) + 1] = {0};

        for (guint i = 0; i < count; i++)
            starts[(from[i].address >> shift) % (1 << DIGIT_BITS) + 1]++;
        for (guint digit = 1; digit < 1 << DIGIT_BITS; digit++)
            starts[digit] += starts[digit - 1];
        for (guint i = 0; i < count; i++)
            to[starts[(from[i].address >> shift) % (1 << DIGIT_BITS)]++] = from[i];
        marker->batch = to;
        marker->spare = from;
    }
}

static void visit_batch(struct marker *marker, guint count)
{
    marker->is_narrow = count < NOVEL_OBJECTS;
    sort_batch(marker, count);
    for (guint done = 0; done < count && !is_troubled(marker);) {
        guint end = done + marker->feeder->prepare(marker->feeder, marker->batch + done, count - done, !done);

        for (; done < end; done++)
            visit_with_neighbours(marker, marker->batch[done]);
    }
}

static guint take_pending(struct marker *marker)
{
    guint count = MIN(marker->pending.count, marker->batch_size);

    marker->pending.count -= count;
    memcpy(marker->batch, marker->pending.all + marker->pending.count, count * sizeof(*marker->batch));
    return count;
}

static guint take_spilled(struct marker *marker)
{
    uint64_t *addresses = (uint64_t *)marker->spare;
    guint count = areas_take_spilled(marker->areas, addresses, marker->batch_size);
    struct link *link = paths_cut(&marker->paths, marker->group);

    for (guint i = 0; i < count; i++)
        marker->batch[i] = (struct entry_to_read){addresses[i], marker->witnesses.were_asked, link};
    return count;
}

/* Spilled objects come first, as they lie close together and are cheap to read. */
static void mark_whole(struct marker *marker)
{
    while (!is_troubled(marker)) {
        if (marker->areas->spilled_in)
            visit_batch(marker, take_spilled(marker));
        else if (marker->slices->len && marker->pending.count + SLICE_ELEMENTS <= marker->batch_size / 2)
            visit_slice(marker);
        else if (marker->pending.count)
            visit_batch(marker, take_pending(marker));
        else
            break;
    }
    marker->group = NULL;
}

static bool has_next(struct queue *queue)
{
    if (queue->next > queue->items->len / 2) {
        g_array_remove_range(queue->items, 0, queue->next);
        queue->next = 0;
    }
    return queue->next < queue->items->len;
}

static void visit_leads(struct marker *marker)
{
    struct queue *leads = &marker->leads;

    while (has_next(leads) && !is_troubled(marker)) {
        guint count = MIN(leads->items->len - leads->next, LEADS_AT_ONCE);

        for (guint i = 0; i < count; i++)
            marker->batch[i] = g_array_index(leads->items, struct lead, leads->next + i).entry;
        sort_batch(marker, count);
        for (guint done = 0; done < count;)
            done += marker->feeder->prepare(marker->feeder, marker->batch + done, count - done, !done);
        while (count--) {
            struct lead lead = g_array_index(leads->items, struct lead, leads->next++);

            visit_lead(marker, &lead);
        }
    }
}

bool reload(struct marker *marker, uint64_t slot, bool afresh, struct entry_to_read *entry)
{
    enum opening opening = UNREADABLE;
    uint64_t target = 0;

    while (can_follow(marker, slot, false) &&
           (opening = marker->feeder->reload(marker->feeder, slot, afresh, &target)) == DISTURBED &&
           settle(marker))
        continue;
    entry->address = target;
    return opening == OPENED;
}

/* The program may have taken a queue's first nodes off since they were found, or do so faster than we read.
 */
static void mark_chain(struct marker *marker, const struct deferral *deferral)
{
    struct entry_to_read first = {.link = deferral->origin.link};

    if (deferral->entry.address)
        add_pending(marker, deferral->entry);
    marker->chain = first.link;
    for (int tries = 0; tries <= MOST_RETRIES && (!tries || marker->saw_self_link); tries++) {
        if (reload(marker, deferral->origin.slot, true, &first) && claim(marker, &first))
            add_pending(marker, first);
        marker->saw_self_link = false;
        marker->group = first.link;
        mark_whole(marker);
    }
    marker->chain = NULL;
}

static uint64_t count_elements(struct marker *marker, uint64_t array, uint32_t length)
{
    uint64_t count = 0;
    struct object slice;

    marker->feeder->prepare(marker->feeder, &(struct entry_to_read){.address = array}, 1, true);
    for (uint64_t first = 0; first < length; first += SLICE_ELEMENTS) {
        if (marker->feeder->open_slice(marker->feeder, array, first, MIN(length - first, SLICE_ELEMENTS),
                                       &slice) != OPENED)
            return marker->group_elements;
        count += slice.count;
    }
    return count;
}

static void mark_array_whole(struct marker *marker, struct entry_to_read array)
{
    marker->group = array.link;
    marker->group_array = array.address;
    marker->group_elements = 0;
    mark_whole(marker);
}

/* A map that is being rehashed empties one table into another. We may have read either too soon or too late.
 */
static void mark_array(struct marker *marker, const struct deferral *deferral)
{
    struct entry_to_read array = deferral->entry, latest = array;
    struct object object;
    uint64_t elements;

    if (reload(marker, deferral->origin.slot, true, &latest) && latest.address != array.address) {
        areas_unmark(marker->areas, array.address);
        array = latest;
        if (!claim(marker, &array))
            return;
    }
    add_pending(marker, array);
    for (int tries = 0;; tries++) {
        mark_array_whole(marker, array);
        if (tries == MOST_RETRIES || is_troubled(marker) || !can_follow(marker, array.address, false) ||
            marker->feeder->open(marker->feeder, array.address, true, &object) != OPENED)
            return;
        elements = count_elements(marker, array.address, object.length);
        if (elements > marker->group_elements + marker->group_elements / FILLING_DIVISOR) {
            g_array_append_vals(marker->slices, &(struct slice){array, 0, object.length}, 1);
        } else if (2 * elements <= marker->group_elements &&
                   reload(marker, deferral->origin.slot, true, &array) && claim(marker, &array)) {
            add_pending(marker, array);
        } else {
            return;
        }
    }
}

static void mark_next_deferral(struct marker *marker)
{
    struct queue *queue = &marker->deferrals;
    struct deferral deferral = g_array_index(queue->items, struct deferral, queue->next++);

    if (!can_follow(marker, deferral.entry.address, true) && !deferral.origin.slot)
        return;
    if (deferral.origin.slot) {
        if (areas_is_lasting(marker->areas, deferral.origin.slot))
            add_anchor(marker, deferral.origin);
        (deferral.length ? mark_array : mark_chain)(marker, &deferral);
        return;
    }
    marker->group = deferral.entry.link;
    add_pending(marker, deferral.entry);
    for (; queue->next < queue->items->len; queue->next++) {
        const struct deferral *next = &g_array_index(queue->items, struct deferral, queue->next);

        if (next->origin.slot || next->entry.link != deferral.entry.link)
            break;
        add_pending(marker, next->entry);
    }
    mark_whole(marker);
}

/* One that has come to lead to a lasting object is dropped. Else a cache's slot would count each value that
 * it ever held. */
static void follow_anchors(struct marker *marker, guint count)
{
    for (guint i = 0; i < count && !marker->is_broken && !is_troubled(marker); i++) {
        struct anchor *kept = &g_array_index(marker->anchors, struct anchor, i), anchor = *kept;
        struct entry_to_read entry = {.link = anchor.link};

        if (anchor.link->tier != marker->tier)
            continue;
        if (anchor.is_origin && anchor.link->chain && anchor.slot) {
            g_array_append_vals(marker->deferrals.items, &(struct deferral){entry, anchor, 0}, 1);
            kept->slot = 0;
            continue;
        }
        if (!reload(marker, anchor.slot, false, &entry))
            continue;
        if (!anchor.is_origin && (!entry.address || areas_is_lasting(marker->areas, entry.address)))
            kept->slot = 0;
        if (!claim(marker, &entry))
            continue;
        if (anchor.is_origin ||
            node_amount(entry.link->nodes[0] ?: &(struct node){0}).objects < NOVEL_OBJECTS)
            add_lead(marker, &(struct lead){entry, anchor.slot, 0});
        else
            add_pending(marker, entry);
        if (marker->pending.count >= marker->batch_size / 2)
            mark_whole(marker);
    }
}

static uint64_t take_due(struct marker *marker)
{
    uint64_t address = g_array_index(marker->due, uint64_t, marker->due->len - 1);

    g_array_set_size(marker->due, marker->due->len - 1);
    return address;
}

static void finish_work(struct marker *marker)
{
    while (!is_troubled(marker)) {
        visit_leads(marker);
        if (marker->pending.count || marker->slices->len || marker->areas->spilled_in)
            mark_whole(marker);
        else if (has_next(&marker->deferrals))
            mark_next_deferral(marker);
        else if (marker->due->len)
            visit_referent(marker, take_due(marker));
        else
            break;
    }
}

static void take_up_postponed(struct marker *marker)
{
    g_autoptr(GArray) addresses = g_array_new(false, false, sizeof(uint64_t));

    for (guint area = 0; area < marker->areas->count && !marker->is_broken && !is_troubled(marker); area++) {
        areas_take_postponed(marker->areas, area, marker->tier, addresses);
        for (guint i = 0; i < addresses->len; i++) {
            visit_referent(marker, g_array_index(addresses, uint64_t, i));
            if (marker->leads.items->len > MOST_LEADS / 2)
                finish_work(marker);
        }
        g_array_set_size(addresses, 0);
    }
}

void work_through_tier(struct marker *marker)
{
    visit_leads(marker);
    follow_anchors(marker, marker->old_anchors);
    finish_work(marker);
    take_up_postponed(marker);
    finish_work(marker);
}
