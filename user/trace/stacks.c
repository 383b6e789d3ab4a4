#include "trace/stacks.h"

#include <errno.h>
#include <math.h>
#include <sys/mman.h>

#include "ledger/history.h"

/* A margin is worked out from the entries that were kept, and a few too few may have been. With none, it is
 * still three times what one would stand for. */
#define UNLUCKY_ENTRIES 2.5

struct known_stack {
    uint64_t klass;
    uint64_t freed, cleaned, unknown, departed_bytes; /* as last copied */
    float unlucky_variance;
    int site;
    struct origin
        *unlisted; /* while the ledger is crowded: it has no site of its own until an object survives */
    bool is_named, is_in_use, is_estimated, top_is_guess;
};

struct stacks {
    struct namer *namer;
    struct ledger *ledger;
    volatile struct stack_slot *slots;
    struct known_stack *known;
    GArray *recycled; /* struct tally, by site: what freed ids had counted */
    GArray *in_use;   /* uint32_t: the ids that had a slot, as last copied */
    uint32_t count;
};

struct stacks *stacks_new(const struct probes *probes, struct namer *namer, struct ledger *ledger,
                          GError **error)
{
    uint32_t count = probes->settings->stack_slots;
    void *slots =
        mmap(NULL, count * sizeof(struct stack_slot), PROT_READ | PROT_WRITE,
             probes_are_loaded(probes) ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, probes->stack_slots_fd, 0);
    struct stacks *stacks;

    if (slots == MAP_FAILED) {
        fail(error, "cannot map the table of stacks (%s). Free some memory and try again.",
             g_strerror(errno));
        return NULL;
    }
    stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){namer,
                              ledger,
                              slots,
                              g_new0(struct known_stack, count),
                              g_array_new(FALSE, TRUE, sizeof(struct tally)),
                              g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                              count};
    return stacks;
}

static void forget_origin(struct known_stack *known)
{
    if (known->unlisted)
        g_free(known->unlisted->stack.frames);
    g_clear_pointer(&known->unlisted, g_free);
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;
    for (uint32_t id = 0; id < stacks->count; id++)
        forget_origin(&stacks->known[id]);
    munmap((void *)stacks->slots, stacks->count * sizeof(struct stack_slot));
    g_array_unref(stacks->recycled);
    g_array_unref(stacks->in_use);
    g_free(stacks->known);
    g_free(stacks);
}

struct tally *tally_of(GArray *tallies, int site)
{
    if ((guint)site >= tallies->len)
        g_array_set_size(tallies, site + 1);
    return &g_array_index(tallies, struct tally, site);
}

static void learn(struct stacks *stacks, bool must_be_whole)
{
    g_autoptr(GArray) news = namer_collect(stacks->namer, must_be_whole);

    for (guint i = 0; i < news->len; i++) {
        struct named_stack *named = &g_array_index(news, struct named_stack, i);
        struct known_stack *known = &stacks->known[named->stack_id % stacks->count];

        if (known->is_named)
            continue;
        known->klass = named->klass;
        known->site = named->is_passed_over ? NO_SITE : ledger_site_if_room(stacks->ledger, &named->origin);
        if (known->site == NO_SITE && !named->is_passed_over) {
            known->site = ledger_other_sites(stacks->ledger, &named->origin);
            known->unlisted = g_memdup2(&named->origin, sizeof(named->origin));
            named->origin.stack.frames = NULL;
        }
        known->top_is_guess = named->top_is_guess;
        stacks->slots[named->stack_id % stacks->count].releaser = named->releaser;
        known->is_named = true;
    }
}

void stacks_learn(struct stacks *stacks)
{
    learn(stacks, false);
}

int stacks_site(struct stacks *stacks, uint32_t stack_id)
{
    const struct known_stack *known = &stacks->known[stack_id % stacks->count];
    const volatile struct stack_slot *slot = &stacks->slots[stack_id % stacks->count];
    struct origin nameless;

    if (!known->is_named && slot->announced)
        learn(stacks, true);
    if (known->is_named)
        return known->site;
    nameless = namer_origin_without_record(stack_id < SHARED_STACK_IDS ? stack_id : slot->shared_id);
    return ledger_site(stacks->ledger, &nameless);
}

void stacks_note_survivor(struct stacks *stacks, uint32_t stack_id)
{
    struct known_stack *known = &stacks->known[stack_id % stacks->count];

    if (known->unlisted) {
        known->site = ledger_site(stacks->ledger, known->unlisted);
        forget_origin(known);
    }
}

const struct origin *stacks_origin(const struct stacks *stacks, int site)
{
    return ledger_origin(stacks->ledger, site);
}

uint64_t stacks_klass(const struct stacks *stacks, uint32_t stack_id)
{
    return stacks->known[stack_id % stacks->count].klass;
}

static void copy_slot(struct stacks *stacks, uint32_t id)
{
    struct known_stack *known = &stacks->known[id];

    known->freed = stacks->slots[id].freed;
    known->departed_bytes = stacks->slots[id].departed_bytes;
    known->cleaned = stacks->slots[id].cleaned;
    known->unknown = stacks->slots[id].unknown;
    known->is_estimated = stacks->slots[id].most_thinned;
    if (known->is_estimated)
        known->unlucky_variance = (float)MIN(ldexp(UNLUCKY_ENTRIES, 2 * stacks->slots[id].most_thinned),
                                             pow(stacks->slots[id].thinned_away / margin_of(1), 2));
    known->is_in_use = known->freed || known->unknown || stacks->slots[id].holders || known->is_estimated;
}

void stacks_copy_departures(struct stacks *stacks)
{
    g_array_set_size(stacks->in_use, 0);
    for (uint32_t id = 0; id < stacks->count; id++) {
        if (stacks->slots[id].hash != SLOT_FREE || id < SHARED_STACK_IDS) {
            copy_slot(stacks, id);
            g_array_append_val(stacks->in_use, id);
        }
    }
}

static void tally_stack(struct stacks *stacks, uint32_t id, GArray *tallies)
{
    const struct known_stack *known = &stacks->known[id];
    int site = known->is_in_use ? stacks_site(stacks, id) : NO_SITE;
    struct tally *tally = site == NO_SITE ? NULL : tally_of(tallies, site);

    if (!tally)
        return;
    tally->freed += known->freed;
    tally->cleaned += MIN(known->cleaned, known->freed);
    tally->unknown += known->unknown;
    tally->departed_bytes += known->departed_bytes;
    tally->estimated |= known->is_estimated;
    tally->unlucky_variance += known->unlucky_variance;
    tally->top_frame_guessed |= known->top_is_guess;
}

GArray *stacks_tally_departures(struct stacks *stacks, bool distrusts_deaths)
{
    GArray *tallies = g_array_append_vals(g_array_new(FALSE, TRUE, sizeof(struct tally)),
                                          stacks->recycled->data, stacks->recycled->len);

    for (guint i = 0; i < stacks->in_use->len; i++)
        tally_stack(stacks, g_array_index(stacks->in_use, uint32_t, i), tallies);
    for (int site = 0; distrusts_deaths && site < (int)tallies->len; site++) {
        struct tally *tally = tally_of(tallies, site);

        if (ledger_origin(stacks->ledger, site)->source != SOURCE_NATIVE) {
            tally->unknown += tally->freed;
            tally->freed = 0;
        }
    }
    return tallies;
}

void stacks_let_go(struct stacks *stacks, uint32_t stack_id)
{
    __atomic_fetch_sub(&stacks->slots[stack_id % stacks->count].holders, 1, __ATOMIC_SEQ_CST);
}

void stacks_note_gone(struct stacks *stacks, const struct handle *handle)
{
    volatile struct stack_slot *slot = &stacks->slots[handle->stack_id % stacks->count];

    __atomic_fetch_add(&slot->freed, handle->parts, __ATOMIC_SEQ_CST);
    __atomic_fetch_add(&slot->departed_bytes, handle_bytes(handle), __ATOMIC_SEQ_CST);
    stacks_let_go(stacks, handle->stack_id);
}

void stacks_note_release(struct stacks *stacks, const struct release_record *record)
{
    const volatile struct stack_slot *releaser = &stacks->slots[record->releaser_id % stacks->count];

    if (releaser->releaser == RELEASER_UNKNOWN)
        learn(stacks, true);
    if (releaser->releaser == RELEASER_CLEANER)
        __atomic_fetch_add(&stacks->slots[record->stack_id % stacks->count].cleaned, record->parts,
                           __ATOMIC_SEQ_CST);
}

static void free_slot(struct stacks *stacks, uint32_t id)
{
    volatile struct stack_slot *slot = &stacks->slots[id];

    copy_slot(stacks, id);
    tally_stack(stacks, id, stacks->recycled);
    forget_origin(&stacks->known[id]);
    stacks->known[id] = (struct known_stack){0};
    slot->departed_bytes = slot->freed = slot->cleaned = slot->unknown = slot->announced = slot->thinning =
        slot->most_thinned = slot->welcomed = slot->thinned_away = slot->releaser = 0;
    __atomic_store_n(&slot->hash, SLOT_FREE, __ATOMIC_RELEASE);
}

/* A retiring slot takes no new holder (see hold_slot), and its records have left the ring by the next call.
 */
void stacks_recycle(struct stacks *stacks)
{
    if (stacks->in_use->len < stacks->count / 4)
        return;
    learn(stacks, true);
    for (uint32_t id = SHARED_STACK_IDS; id < stacks->count; id++) {
        volatile struct stack_slot *slot = &stacks->slots[id];

        if (slot->hash == SLOT_FREE || __atomic_load_n(&slot->holders, __ATOMIC_SEQ_CST))
            continue;
        if (slot->hash == SLOT_RETIRING)
            free_slot(stacks, id);
        else
            __atomic_store_n(&slot->hash, SLOT_RETIRING, __ATOMIC_SEQ_CST);
    }
}
