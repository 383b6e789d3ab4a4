#include "trace/finalizer_watch.h"

#include "trace/epoch.h"

#define STUCK_AFTER_S 1.0
#define STUCK_TIMES_LONGEST 3.0
/* A call that was stuck and came free must not hide the next one for hours. */
#define STUCK_AT_THE_LATEST_S 30.0

struct finalizer_watch {
    struct runtime *runtime;
    struct probes *probes;
    struct jvm_clock *clock;
    const struct tables *tables;
    struct symboliser *symboliser;
    struct names *names;
    uint64_t thread;
    uint64_t secondary; /* the thread of a System.runFinalization() in progress */
    struct finalizer_thread seen;
    bool has_sought, has_bookmark;
    uint64_t rests; /* of following, as the bookmark was set */
    uint64_t object_id;
    uint32_t stack_id;
    double object_since_s, longest_call_s;
    struct finalizer_look look;
};

struct finalizer_watch *finalizer_watch_new(struct runtime *runtime, struct probes *probes,
                                            struct jvm_clock *clock, const struct tables *tables,
                                            struct names *names)
{
    struct finalizer_watch *watch = g_new(struct finalizer_watch, 1);

    *watch = (struct finalizer_watch){runtime,
                                      probes,
                                      clock,
                                      tables,
                                      symboliser_new(runtime->code, names, false),
                                      names,
                                      .seen.object_site = NO_SITE};
    return watch;
}

void finalizer_watch_free(struct finalizer_watch *watch)
{
    if (!watch)
        return;
    symboliser_free(watch->symboliser);
    g_free(watch->seen.stack.frames);
    g_free(watch);
}

static bool is_in_finalize(const struct stack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        if (g_str_has_prefix(stack->frames[i]->method, "runFinalize"))
            return true;
    }
    return false;
}

struct search {
    uint64_t address, id;
    uint32_t stack_id;
};

static void match_address(void *context, const struct entry *entry)
{
    struct search *search = context;

    if (entry->address == search->address)
        *search = (struct search){entry->address, entry->id, entry->stack_id};
}

static void end_call(struct finalizer_watch *watch)
{
    watch->longest_call_s = MAX(watch->longest_call_s, watch->seen.object_seen_s);
    watch->seen.object_class = NULL;
    watch->seen.object_seen_s = 0;
    watch->object_id = 0;
    watch->has_bookmark = false;
}

static uint64_t count_rests(const struct finalizer_watch *watch)
{
    return watch->probes->state->budget.meters[CREW_COLLECTIONS].rests;
}

static bool begin_call(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t finalizer)
{
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct runtime *runtime = watch->runtime;
    struct search search = {.address = watch->look.object};
    g_autofree char *class =
        runtime->kind->class_name(runtime, runtime->kind->class_of(runtime, search.address));

    bookmark_set(watch->probes, BOOKMARK_FINALIZING, finalizer);
    table_view_take(watch->tables, &view);
    if (!epoch_holds(epoch))
        return false;
    table_view_each(&view, ENTRY_FOLLOWED, match_address, &search);
    if (!table_view_holds(&view))
        return false;
    watch->has_bookmark = true;
    watch->rests = count_rests(watch);
    watch->object_since_s = jvm_clock_read(watch->clock).program_s;
    watch->object_id = search.id;
    watch->stack_id = search.stack_id;
    watch->seen.object_class = names_string(watch->names, class);
    return true;
}

static enum finalizer_activity judge_activity(const struct finalizer_watch *watch)
{
    double patience_s =
        CLAMP(watch->longest_call_s * STUCK_TIMES_LONGEST, STUCK_AFTER_S, STUCK_AT_THE_LATEST_S);

    if (watch->seen.object_seen_s >= patience_s)
        return FINALIZER_STUCK;
    return watch->has_bookmark || watch->look.stack.is_running || is_in_finalize(&watch->seen.stack)
               ? FINALIZER_WORKING
               : FINALIZER_IDLE;
}

static uint64_t inspect(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t thread)
{
    watch->runtime->kind->look_at_finalizer(watch->runtime, thread, epoch->is_marking, &watch->look);
    return watch->look.token;
}

static bool is_bookmarked(const struct finalizer_watch *watch, uint64_t finalizer)
{
    return watch->has_bookmark && finalizer &&
           finalizer == bookmark_address(watch->probes, BOOKMARK_FINALIZING);
}

/* A rest loses the bookmark. A thread that was stuck before it and is in the same place is on the same call.
 */
static bool outlasted_rest(const struct finalizer_watch *watch, const struct stack *stack)
{
    return watch->seen.activity == FINALIZER_STUCK && watch->rests != count_rests(watch) &&
           stack->depth == watch->seen.stack.depth && stack->depth &&
           memcmp(stack->frames, watch->seen.stack.frames, stack->depth * sizeof(void *)) == 0;
}

/* One call is watched at a time. It stays the one until it ends, so that a stuck thread cannot hide behind a
 * busy one. */
static uint64_t inspect_threads(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t thread)
{
    uint64_t finalizer;

    if (!watch->secondary ||
        !watch->runtime->kind->is_still_finalizer(watch->runtime, watch->secondary, FINALIZER_SECONDARY)) {
        watch->secondary = 0;
        return inspect(watch, epoch, thread);
    }
    finalizer = inspect(watch, epoch, thread);
    if (is_bookmarked(watch, finalizer))
        return finalizer;
    return inspect(watch, epoch, watch->secondary) ?: inspect(watch, epoch, thread);
}

bool finalizer_watch_look(struct finalizer_watch *watch, bool thorough)
{
    const struct runtime_kind *kind = watch->runtime->kind;
    uint64_t thread, finalizer;
    struct epoch epoch;
    struct stack stack;
    double program_s;
    bool is_same;

    if (!epoch_begin(&epoch, watch->probes, watch->runtime))
        return false;
    thread = watch->thread;
    if (thread ? !kind->is_still_finalizer(watch->runtime, thread, FINALIZER_MAIN)
               : thorough || !watch->has_sought || watch->runtime->starts_finalizer_late)
        thread = kind->find_finalizer(watch->runtime, FINALIZER_MAIN);
    if (!thread)
        return watch->has_sought = epoch_holds(&epoch);
    if (thorough && !watch->secondary)
        watch->secondary = kind->find_finalizer(watch->runtime, FINALIZER_SECONDARY);
    program_s = jvm_clock_read(watch->clock).program_s;
    finalizer = inspect_threads(watch, &epoch, thread);
    is_same = is_bookmarked(watch, finalizer);
    if (!epoch_holds(&epoch))
        return false;
    watch->thread = thread;
    stack = symbolise(watch->symboliser, &watch->look.stack.raw, NULL);
    if (!is_same && finalizer && outlasted_rest(watch, &stack)) {
        bookmark_set(watch->probes, BOOKMARK_FINALIZING, finalizer);
        is_same = true;
        if (epoch_holds(&epoch))
            watch->rests = count_rests(watch);
    }
    g_free(watch->seen.stack.frames);
    watch->seen.stack = stack;
    if (is_same)
        watch->seen.object_seen_s = program_s - watch->object_since_s;
    else
        end_call(watch);
    if (!is_same && finalizer)
        begin_call(watch, &epoch, finalizer);
    watch->seen.activity = judge_activity(watch);
    return !finalizer || watch->has_bookmark;
}

double finalizer_watch_undecided_for_s(const struct finalizer_watch *watch)
{
    return watch->has_bookmark && watch->seen.activity != FINALIZER_STUCK ? watch->seen.object_seen_s : -1;
}

uint64_t finalizer_watch_object_id(const struct finalizer_watch *watch)
{
    return watch->object_id;
}

void finalizer_watch_note_look(const struct finalizer_watch *watch, struct stacks *stacks,
                               struct ledger *ledger)
{
    if (watch->seen.object_class)
        ledger_note_look(ledger, watch->seen.object_class,
                         watch->object_id ? stacks_site(stacks, watch->stack_id) : NO_SITE);
}

struct finalizer_thread finalizer_watch_thread(const struct finalizer_watch *watch)
{
    struct finalizer_thread thread = watch->seen;

    thread.stack.frames = g_memdup2(thread.stack.frames, thread.stack.depth * sizeof(void *));
    return thread;
}
