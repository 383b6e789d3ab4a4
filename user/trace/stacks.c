#include "trace/stacks.h"

#include <errno.h>
#include <sys/mman.h>

#include "hotspot/classes.h"

#define SLOTS_BYTES (STACK_SLOTS * sizeof(struct stack_slot))

enum {
    RECYCLE_ABOVE = STACK_SLOTS / 4,
    SUPERCLASS_LIMIT = 256,
};

struct known_stack {
    uint64_t klass;
    uint64_t freed, unknown; /* as last copied */
    int site;
    bool is_named;
};

struct stacks {
    const struct jvm *jvm;
    const struct probes *probes;
    struct symboliser *symboliser;
    struct ledger *ledger;
    volatile struct stack_slot *slots;
    struct known_stack *known;
    GArray *recycled; /* struct tally, by site: what freed ids had counted */
    uint32_t in_use;
};

struct stacks *stacks_new(const struct jvm *jvm, const struct probes *probes, struct symboliser *symboliser,
                          struct ledger *ledger, GError **error)
{
    void *slots = mmap(NULL, SLOTS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, probes->stack_slots_fd, 0);
    struct stacks *stacks;

    if (slots == MAP_FAILED) {
        fail(error, "cannot map the table of stacks (%s). Free some memory and try again.",
             g_strerror(errno));
        return NULL;
    }
    stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){jvm,
                              probes,
                              symboliser,
                              ledger,
                              slots,
                              g_new0(struct known_stack, STACK_SLOTS),
                              g_array_new(FALSE, TRUE, sizeof(struct tally)),
                              0};
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;
    munmap((void *)stacks->slots, SLOTS_BYTES);
    g_array_unref(stacks->recycled);
    g_free(stacks->known);
    g_free(stacks);
}

struct tally *tally_of(GArray *tallies, int site)
{
    if ((guint)site >= tallies->len)
        g_array_set_size(tallies, site + 1);
    return &g_array_index(tallies, struct tally, site);
}

static bool is_constructor_of(const struct stack *stack, guint index, const char *class)
{
    return index < stack->depth && g_str_equal(stack->frames[index]->method, "<init>") &&
           g_strcmp0(stack->frames[index]->class_name, class) == 0;
}

/* Constructors run from the class up to Object, so the stack shows them from Object down. */
static guint count_own_constructors(const struct jvm *jvm, uint64_t klass, const struct stack *stack)
{
    g_autoptr(GPtrArray) lineage = g_ptr_array_new_with_free_func(g_free);
    guint count = 0;

    for (; klass && lineage->len < SUPERCLASS_LIMIT; klass = jvm_word(jvm, klass + jvm->metadata.klass_super))
        g_ptr_array_add(lineage, class_name(jvm, klass));
    for (guint i = lineage->len; i-- > 0;) {
        while (is_constructor_of(stack, count, lineage->pdata[i]))
            count++;
    }
    return count;
}

static const char *unknown_class(struct stacks *stacks)
{
    return names_unknown_frame(ledger_names(stacks->ledger))->class_name;
}

void stacks_learn(struct stacks *stacks, const struct stack_record *record)
{
    struct known_stack *known = &stacks->known[record->stack_id % STACK_SLOTS];
    struct raw_stack raw = {
        .frames = record->frames,
        .depth = record->depth,
        .end = record->end,
        .generation = &stacks->probes->state->code_generation,
        .walked_in = record->code_generation,
    };
    struct origin origin = {.class_name = unknown_class(stacks), .source = SOURCE_FINALIZABLE};
    g_autofree char *name = NULL;

    if (known->is_named)
        return;
    origin.stack = symbolise(stacks->symboliser, &raw);
    origin.own_constructors = count_own_constructors(stacks->jvm, record->klass, &origin.stack);
    name = class_name(stacks->jvm, record->klass);
    if (name && klass_fingerprint(stacks->jvm, record->klass) == record->klass_fingerprint)
        origin.class_name = names_string(ledger_names(stacks->ledger), name);
    known->klass = record->klass;
    known->site = ledger_site(stacks->ledger, &origin);
    known->is_named = true;
    g_free(origin.stack.frames);
}

int stacks_site(struct stacks *stacks, uint32_t stack_id)
{
    const struct known_stack *known = &stacks->known[stack_id % STACK_SLOTS];

    if (known->is_named)
        return known->site;
    return ledger_site(stacks->ledger,
                       &(struct origin){.class_name = unknown_class(stacks), .stack.end = STACK_BROKEN});
}

uint64_t stacks_klass(const struct stacks *stacks, uint32_t stack_id)
{
    return stacks->known[stack_id % STACK_SLOTS].klass;
}

void stacks_copy_departures(struct stacks *stacks)
{
    stacks->in_use = 0;
    for (uint32_t id = 0; id < STACK_SLOTS; id++) {
        if (stacks->slots[id].hash == SLOT_FREE && id != STACK_ID_NONE)
            continue;
        stacks->known[id].freed = stacks->slots[id].freed;
        stacks->known[id].unknown = stacks->slots[id].unknown;
        stacks->in_use++;
    }
}

static void add_departures(struct tally *tally, uint64_t freed, uint64_t unknown)
{
    tally->freed += freed;
    tally->unknown += unknown;
}

void stacks_tally_departures(struct stacks *stacks, GArray *tallies)
{
    for (int site = 0; site < (int)stacks->recycled->len; site++) {
        const struct tally *recycled = tally_of(stacks->recycled, site);

        add_departures(tally_of(tallies, site), recycled->freed, recycled->unknown);
    }
    for (uint32_t id = 0; id < STACK_SLOTS; id++) {
        const struct known_stack *known = &stacks->known[id];

        if (known->freed || known->unknown)
            add_departures(tally_of(tallies, stacks_site(stacks, id)), known->freed, known->unknown);
    }
}

static void free_slot(struct stacks *stacks, uint32_t id)
{
    volatile struct stack_slot *slot = &stacks->slots[id];

    if (slot->freed || slot->unknown)
        add_departures(tally_of(stacks->recycled, stacks_site(stacks, id)), slot->freed, slot->unknown);
    stacks->known[id] = (struct known_stack){0};
    slot->freed = slot->unknown = slot->announced = 0;
    slot->hash = SLOT_FREE;
}

/* A retiring slot takes no new holder (see hold_slot), and its records have left the ring by the next call.
 */
void stacks_recycle(struct stacks *stacks)
{
    if (stacks->in_use < RECYCLE_ABOVE)
        return;
    for (uint32_t id = STACK_ID_NONE + 1; id < STACK_SLOTS; id++) {
        volatile struct stack_slot *slot = &stacks->slots[id];

        if (slot->hash == SLOT_FREE || slot->holders)
            continue;
        if (slot->hash == SLOT_RETIRING)
            free_slot(stacks, id);
        else
            __atomic_store_n(&slot->hash, SLOT_RETIRING, __ATOMIC_SEQ_CST);
    }
}
