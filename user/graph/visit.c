/* Counts one object, and claims what it refers to. */
#include "graph/marking.h"

enum {
    WORK_PER_NOTICE = 1 << 16,
    LEAST_ANCHORS = 1 << 19,
    BYTES_PER_ANCHOR = 4096,
    MOST_REGISTERED = 1 << 18,
    DROPPED_BYTES = 512, /* a guess at an entry of a collection */
    /* Objects overlap if they add up to so many times what is in use. Counting on would never end. */
    NONSENSE_FACTOR = 4,
    NONSENSE_SLACK_BYTES = 64 << 20,
};

bool marker_has_marked(const struct marker *marker, uint64_t address)
{
    const struct area *area = areas_at(marker->areas, address);

    return !area || areas_is_marked(marker->areas, area, address);
}

bool claim(struct marker *marker, struct entry_to_read *entry)
{
    if (marker_has_marked(marker, entry->address))
        return false;
    areas_mark(marker->areas, areas_at(marker->areas, entry->address), entry->address);
    entry->is_witness = witnesses_note_claim(&marker->witnesses, entry->address, entry->link);
    return true;
}

void add_anchor(struct marker *marker, struct anchor anchor)
{
    if (marker->anchors->len < LEAST_ANCHORS + marker->feeder->used_bytes / BYTES_PER_ANCHOR)
        g_array_append_val(marker->anchors, anchor);
    else
        marker->lacks_anchors = true;
}

void add_pending(struct marker *marker, struct entry_to_read entry)
{
    if (marker->pending.count < 2 * marker->batch_size) {
        marker->pending.all[marker->pending.count++] = entry;
        return;
    }
    marker->group = marker->group ?: entry.link;
    areas_spill(marker->areas, entry.address);
}

void add_lead(struct marker *marker, const struct lead *lead)
{
    if (marker->leads.items->len - marker->leads.next < MOST_LEADS)
        g_array_append_vals(marker->leads.items, lead, 1);
    else
        add_pending(marker, lead->entry);
}

/* One of many that is lost takes little with it. One alone may have been the way to a whole holder. */
bool can_follow(struct marker *marker, uint64_t address, bool is_alone)
{
    const struct area *area = areas_at(marker->areas, address);

    if (!marker->is_broken || !area || address < area->stable_top)
        return true;
    if (area->has_moved && is_alone)
        marker->trouble = MAX(marker->trouble, TROUBLE_OLD_MOVED);
    return false;
}

static void note_unreadable(struct marker *marker)
{
    /* A stale word on a stack may lead to garbage, and that to anything. */
    marker->unreadable += marker->tier < TIER_LOCALS;
}

/* A lasting object that moves between its claim and its visit has no anchor, and takes its own with it. */
static void note_dropped(struct marker *marker, uint64_t address)
{
    if (areas_at(marker->areas, address)->has_moved)
        marker->areas->moved_bytes += DROPPED_BYTES;
}

static inline void note_work(struct marker *marker, uint64_t amount)
{
    uint64_t bytes = marker->lasting.bytes + marker->passing.bytes;

    marker->work += amount;
    if (marker->work < WORK_PER_NOTICE)
        return;
    marker->work = 0;
    if (marker->feeder->is_streamed &&
        bytes > NONSENSE_FACTOR * marker->feeder->used_bytes + NONSENSE_SLACK_BYTES)
        marker->trouble = MAX(marker->trouble, TROUBLE_NONSENSE);
    marker_is_wanted(marker);
}

static inline enum opening open_object(struct marker *marker, uint64_t address, bool may_fetch, bool is_alone,
                                       struct object *object)
{
    enum opening opening;

    do {
        if (G_UNLIKELY(marker->is_broken) && !can_follow(marker, address, is_alone)) {
            note_dropped(marker, address);
            return DISTURBED;
        }
        opening = marker->feeder->open(marker->feeder, address, may_fetch, object);
    } while (G_UNLIKELY(opening == DISTURBED) && settle(marker));
    if (G_UNLIKELY(opening == UNREADABLE))
        note_unreadable(marker);
    return opening;
}

static uint64_t target_in_role(const struct object *object, enum field_role role)
{
    for (uint32_t i = 0; i < object->count; i++) {
        if (object->references[i].field && object->references[i].field->role == role)
            return object->references[i].target;
    }
    return 0;
}

static bool has_marked_referent(const struct marker *marker, const struct object *reference)
{
    uint64_t referent = target_in_role(reference, FIELD_REFERENT);

    return referent && marker_has_marked(marker, referent);
}

static const struct field *thread_local_of(const struct marker *marker, const struct object *entry)
{
    const struct witness *key = witnesses_find(&marker->witnesses, target_in_role(entry, FIELD_REFERENT));

    return key && key->link && key->link->field && !is_jdk_class(key->link->field->owner) ? key->link->field
                                                                                          : NULL;
}

static enum tier tier_of_registry(const struct field *field)
{
    return field->role == FIELD_REGISTRY          ? TIER_CLEANERS
           : field->role == FIELD_BUFFER_REGISTRY ? TIER_BUFFER_CLEANERS
                                                  : TIER_STATICS;
}

static struct link *registry_link(struct marker *marker, enum tier tier)
{
    struct root root = registry_root(tier);

    return paths_root(&marker->paths, &root, tier);
}

/* An entry that was taken off the buffers' list refers to itself. */
static const struct field *action_field(const struct marker *marker, uint64_t address,
                                        const struct node *node, const struct object *entry,
                                        const struct field *field)
{
    if (target_in_role(entry, FIELD_BUFFER_REGISTRY) == address)
        return &SPENT_ACTION;
    return is_cleaner_tier(marker->tier) && !link_is_of_action(node->via) &&
                   has_marked_referent(marker, entry)
               ? &LIVE_ACTION
               : field;
}

static inline struct link *link_for(struct marker *marker, uint64_t address, struct node *node,
                                    const struct object *object, const struct field *field)
{
    if (!field)
        return node->via;
    if (field->role == FIELD_PLAIN && node->links && node->links[field->alike])
        return node->links[field->alike];
    if (field->role == FIELD_ACTION)
        field = action_field(marker, address, node, object, field);
    if (is_cleaner_tier(marker->tier) && tier_of_registry(field) == marker->tier &&
        link_is_of_action(node->via))
        return registry_link(marker, marker->tier);
    return paths_find_link(&marker->paths,
                           field->role == FIELD_STATIC && object->has_root_statics ? NULL : node, field,
                           field->role == FIELD_KEYED ? thread_local_of(marker, object) : NULL, marker->tier);
}

/* Else the first field that reached a Cleaner's list would be blamed for all that is on it. */
static bool put_off_registry(struct marker *marker, const struct reference *reference, bool is_lasting)
{
    enum tier tier = tier_of_registry(reference->field);

    if (marker->tier >= tier || marker->registered->len >= MOST_REGISTERED)
        return false;
    g_array_append_vals(marker->registered, &(struct registration){reference->target, tier}, 1);
    if (is_lasting && reference->slot)
        add_anchor(marker, (struct anchor){reference->slot, false, registry_link(marker, tier)});
    return true;
}

enum pace {
    AS_LEADS,
    AT_ONCE, /* if they are at hand */
    IN_A_BATCH,
};

static inline __attribute__((always_inline)) void follow(struct marker *marker, uint64_t address,
                                                         struct node *node, const struct object *object,
                                                         enum pace pace, uint64_t own_slot)
{
    struct areas *areas = marker->areas;
    bool is_lasting = address < areas_at(areas, address)->stable_top;

    for (uint32_t i = 0; i < object->count; i++) {
        const struct reference *reference = &object->references[i];
        enum field_role role = reference->field ? reference->field->role : FIELD_PLAIN;
        struct area *area = areas_at(areas, reference->target);
        uint64_t target = reference->target;
        struct entry_to_read entry;
        struct link *link;

        if (role >= FIELD_REFERENT)
            continue;
        if (G_UNLIKELY(!area)) {
            note_unreadable(marker);
            continue;
        }
        if (areas_is_marked(areas, area, target)) {
            struct witness *witness = witnesses_find(&marker->witnesses, target);

            marker->saw_self_link |= target == address;
            if (witness && role != FIELD_CLASS && marker->tier < TIER_LOCALS)
                witness_note_rival(witness, node->via);
            continue;
        }
        if (G_UNLIKELY(role == FIELD_REGISTRY || role == FIELD_BUFFER_REGISTRY) &&
            put_off_registry(marker, reference, is_lasting))
            continue;
        areas_mark(areas, area, target);
        link = link_for(marker, address, node, object, reference->field);
        entry = (struct entry_to_read){target, witnesses_note_claim(&marker->witnesses, target, link), link};
        if (target >= area->stable_top) {
            if (is_lasting)
                add_anchor(marker, (struct anchor){reference->slot, false, entry.link});
            if (marker->is_broken)
                continue;
        }
        if (pace == AS_LEADS || role == FIELD_STATIC)
            add_lead(marker, &(struct lead){entry, reference->field ? reference->slot : 0, own_slot});
        else if (pace == AT_ONCE && marker->stack.count < STACK_ENTRIES)
            marker->stack.all[marker->stack.count++] = entry;
        else
            add_pending(marker, entry);
    }
}

static void postpone(struct marker *marker, uint64_t address, const struct object *object)
{
    enum tier tier = object->kind->waits_for;
    uint64_t referent = target_in_role(object, FIELD_REFERENT);

    if (tier != TIER_LOCALS &&
        (!referent || (marker_has_marked(marker, referent) && (areas_is_lasting(marker->areas, referent) ||
                                                               !areas_is_lasting(marker->areas, address)))))
        return;
    if (tier == TIER_LOCALS && areas_is_lasting(marker->areas, address)) {
        areas_at(marker->areas, address)->lasting_stacks++;
        marker->lasting_stacks++;
    }
    if (tier == TIER_FINALIZER && target_in_role(object, FIELD_QUEUE_LINK))
        tier = TIER_QUEUED;
    if (tier > marker->tier || marker->is_broken)
        areas_postpone(marker->areas, address, MAX(tier, marker->tier));
    else
        g_array_append_val(marker->due, address);
}

static inline __attribute__((always_inline)) void count(struct marker *marker, struct entry_to_read entry,
                                                        struct node *node, const struct object *object)
{
    uint64_t address = entry.address;
    struct area *area = areas_at(marker->areas, address);
    struct witness *witness = entry.is_witness ? witnesses_find(&marker->witnesses, address) : NULL;
    struct amount amount = {1, object->bytes};

    if (address < area->stable_top) {
        amount_add(&node->lasting, amount);
        amount_add(&marker->lasting, amount);
        area->lasting_bytes += object->bytes;
        node->lasting_capacity += object->capacity;
    } else {
        amount_add(&node->passing, amount);
        amount_add(&marker->passing, amount);
        node->passing_capacity += object->capacity;
    }
    if (witness)
        witness->node = node;
    if (G_UNLIKELY(is_cleaner_tier(marker->tier)) && target_in_role(object, FIELD_ACTION) &&
        !has_marked_referent(marker, object))
        witnesses_watch_registered(&marker->witnesses, target_in_role(object, FIELD_REFERENT), witness);
    if (G_UNLIKELY(object->kind->waits_for))
        postpone(marker, address, object);
    if (G_UNLIKELY(object->length))
        g_array_append_vals(marker->slices, &(struct slice){{address, .link = node->via}, 0, object->length},
                            1);
    note_work(marker, 1 + object->count);
}

static bool is_novel(const struct link *link, const struct node *node)
{
    return node->via == link && node_amount(node).objects < NOVEL_OBJECTS && !link->is_cut;
}

/* A node that was taken off a queue since we found it leads nowhere. */
static void defer_if_replaced(struct marker *marker, const struct lead *lead)
{
    struct deferral deferral = {{.link = lead->entry.link}, {lead->slot, true, lead->entry.link}, 0};
    struct entry_to_read latest;

    if (!reload(marker, lead->slot, true, &latest) || latest.address != lead->entry.address)
        g_array_append_val(marker->deferrals.items, deferral);
}

void visit_lead(struct marker *marker, const struct lead *lead)
{
    struct link *link = lead->entry.link;
    struct object object;
    struct node *node;

    if (open_object(marker, lead->entry.address, true, true, &object) != OPENED)
        return;
    node = paths_node(&marker->paths, link, object.kind);
    if (!object.length &&
        (is_novel(link, node) || !object.count || (!link->from && !link->field && node->via == link))) {
        count(marker, lead->entry, node, &object);
        follow(marker, lead->entry.address, node, &object, AS_LEADS, lead->slot);
        if (object.may_chain && lead->slot)
            defer_if_replaced(marker, lead);
    } else if (marker->deferrals.items->len - marker->deferrals.next < MOST_LEADS) {
        struct deferral deferral = {lead->entry, .length = object.length};

        if (object.length || (object.may_chain && node->via == link && link->claims < NOVEL_OBJECTS))
            deferral.origin = (struct anchor){lead->slot, true, link};
        else if (node->via != link && link->from)
            deferral.origin = (struct anchor){lead->parent_slot, true, link->from->via};
        g_array_append_val(marker->deferrals.items, deferral);
    } else {
        add_pending(marker, lead->entry);
    }
}

void visit_with_neighbours(struct marker *marker, struct entry_to_read entry)
{
    for (bool may_fetch = true;; may_fetch = false) {
        struct object object;
        enum opening opening = open_object(marker, entry.address, may_fetch, marker->is_narrow, &object);

        if (opening == OPENED) {
            struct node *node = paths_node(&marker->paths, entry.link, object.kind);
            enum pace pace = is_novel(entry.link, node) && entry.link != marker->chain ? AS_LEADS : AT_ONCE;

            count(marker, entry, node, &object);
            follow(marker, entry.address, node, &object, pace, 0);
        } else if (opening == NOT_AT_HAND) {
            add_pending(marker, entry);
        }
        if (!marker->stack.count || is_troubled(marker))
            return;
        entry = marker->stack.all[--marker->stack.count];
    }
}

void visit_slice(struct marker *marker)
{
    struct slice *slice = &g_array_index(marker->slices, struct slice, marker->slices->len - 1);
    uint32_t count = MIN(slice->length - slice->next, SLICE_ELEMENTS);
    struct entry_to_read array = slice->array;
    enum opening opening = UNREADABLE;
    struct object elements;

    while (can_follow(marker, array.address, true) &&
           (opening = marker->feeder->open_slice(marker->feeder, array.address, slice->next, count,
                                                 &elements)) == DISTURBED &&
           settle(marker))
        continue;
    slice->next += count;
    if (opening != OPENED || slice->next == slice->length)
        g_array_set_size(marker->slices, marker->slices->len - 1);
    if (opening != OPENED)
        return;
    marker->group_elements += array.address == marker->group_array ? elements.count : 0;
    follow(marker, array.address, &(struct node){.via = array.link}, &elements, IN_A_BATCH, 0);
    note_work(marker, count);
}

void visit_witnessed_references(struct marker *marker)
{
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(uint64_t));
    GHashTableIter iterator;
    struct witness *witness;

    g_hash_table_iter_init(&iterator, marker->witnesses.by_address);
    while (g_hash_table_iter_next(&iterator, NULL, (gpointer *)&witness)) {
        if (witness->node && witness->node->kind->waits_for >= TIER_SOFT && !witness->holds_loosely)
            g_array_append_val(references, witness->address);
    }
    for (guint i = 0; i < references->len && !marker->is_broken; i++) {
        uint64_t address = g_array_index(references, uint64_t, i), referent;
        struct object object;

        if (open_object(marker, address, true, false, &object) != OPENED)
            continue;
        referent = target_in_role(&object, FIELD_REFERENT);
        witness = witnesses_find(&marker->witnesses, address);
        if (witness)
            witness->holds_loosely = referent && !marker_has_marked(marker, referent);
    }
}

void visit_referent(struct marker *marker, uint64_t reference)
{
    static const enum root_kind ROOTS[TIERS] = {[TIER_SOFT] = ROOT_SOFT,
                                                [TIER_QUEUED] = ROOT_FINALIZER_QUEUE,
                                                [TIER_FINALIZER] = ROOT_FINALIZER,
                                                [TIER_WEAK] = ROOT_WEAK};
    struct object object;
    uint64_t referent;
    bool may_move;

    if (open_object(marker, reference, true, false, &object) != OPENED)
        return;
    referent = target_in_role(&object, FIELD_REFERENT);
    may_move =
        object.kind->waits_for == TIER_LOCALS || (referent && !areas_is_lasting(marker->areas, referent));
    if (may_move && areas_is_lasting(marker->areas, reference))
        areas_postpone(marker->areas, reference, marker->tier);
    if (object.kind->waits_for != TIER_LOCALS)
        marker_offer(marker, &(struct root){.kind = ROOTS[marker->tier]}, referent);
    else if (marker->feeder->offer_virtual_stack && !marker->is_broken)
        marker->feeder->offer_virtual_stack(marker->feeder, marker, reference);
}
