#include "trace/finalizer_watch.h"

#include "hotspot/classes.h"
#include "hotspot/threads.h"
#include "trace/epoch.h"

#define SECONDARY_NAME "Secondary finalizer"
#define STUCK_AFTER_S 1.0
#define STUCK_TIMES_LONGEST 3.0
/* A call that was stuck and came free must not hide the next one for hours. */
#define STUCK_AT_THE_LATEST_S 30.0

/* Finalizer.runFinalizer is within a few frames of the stack's base. */
enum {
    OUTERMOST_BYTES = 8192
};

struct finalizer_watch {
    struct jvm *jvm;
    struct heap *heap;
    struct probes *probes;
    struct jvm_clock *clock;
    const struct tables *tables;
    struct symboliser *symboliser;
    struct names *names;
    struct finalizer_layout layout;
    uint64_t thread;
    uint64_t secondary; /* the thread of a System.runFinalization() in progress */
    struct finalizer_thread seen;
    bool has_sought, has_bookmark;
    uint64_t object_id;
    uint32_t stack_id;
    double object_since_s, longest_call_s;
    struct thread_stack stack;
};

struct finalizer_watch *finalizer_watch_new(struct jvm *jvm, struct heap *heap, struct probes *probes,
                                            struct jvm_clock *clock, const struct tables *tables,
                                            struct names *names)
{
    struct finalizer_watch *watch = g_new(struct finalizer_watch, 1);

    *watch = (struct finalizer_watch){jvm,
                                      heap,
                                      probes,
                                      clock,
                                      tables,
                                      symboliser_new(jvm, names, false),
                                      names,
                                      finalizer_layout_read(jvm),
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

/* A stale word may point at the copy that a collection left behind. */
static bool is_running_finalizer(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t address)
{
    return finalizer_running_referent(&watch->layout, watch->heap, address) &&
           (epoch->is_marking || !is_forwarded(heap_mark(watch->heap, address)));
}

static uint64_t search_words(struct finalizer_watch *watch, const struct epoch *epoch, const uint64_t *words,
                             size_t count)
{
    while (count--) {
        uint64_t readings[READING_LIMIT];

        for (size_t i = heap_readings(watch->heap, words[count], readings); i-- > 0;) {
            if (is_running_finalizer(watch, epoch, readings[i]))
                return readings[i];
        }
    }
    return 0;
}

/* runFinalizer keeps its `this` until finalize() returns, but only compiled code knows where. Just one
 * Finalizer is off the list and still holds its object, so every word is tried. */
static uint64_t find_running_finalizer(struct finalizer_watch *watch, const struct epoch *epoch)
{
    const struct thread_sample *sample = &watch->stack.sample;
    uint64_t words[OUTERMOST_BYTES / WORD];
    size_t bytes = MIN(watch->stack.base - sample->registers[REGISTER_SP], sizeof(words)) / WORD * WORD;
    uint64_t found = 0;

    if (jvm_read(watch->jvm, watch->stack.base - bytes, words, bytes))
        found = search_words(watch, epoch, words, bytes / WORD);
    return found ?: search_words(watch, epoch, sample->registers, SAMPLED_REGISTERS);
}

static bool is_in_finalize(const struct stack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        if (g_str_equal(stack->frames[i]->method, "runFinalizer"))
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

static bool begin_call(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t finalizer)
{
    __attribute__((cleanup(table_view_clear))) struct table_view view = {0};
    struct search search = {.address = finalizer_running_referent(&watch->layout, watch->heap, finalizer)};
    g_autofree char *class = class_name(watch->jvm, heap_klass(watch->heap, search.address));

    bookmark_set(watch->probes, BOOKMARK_FINALIZING, finalizer);
    table_view_take(watch->tables, &view);
    if (!epoch_holds(epoch))
        return false;
    table_view_each(&view, ENTRY_FOLLOWED, match_address, &search);
    if (!table_view_holds(&view))
        return false;
    watch->has_bookmark = true;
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
    return watch->has_bookmark || watch->stack.is_running || is_in_finalize(&watch->seen.stack)
               ? FINALIZER_WORKING
               : FINALIZER_IDLE;
}

static uint64_t inspect(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t thread)
{
    thread_stack_take(watch->jvm, thread, &watch->stack);
    heap_forget(watch->heap);
    return find_running_finalizer(watch, epoch);
}

static bool is_bookmarked(const struct finalizer_watch *watch, uint64_t finalizer)
{
    return watch->has_bookmark && finalizer &&
           finalizer == bookmark_address(watch->probes, BOOKMARK_FINALIZING);
}

/* One call is watched at a time. It stays the one until it ends, so that a stuck thread cannot hide behind a
 * busy one. */
static uint64_t inspect_threads(struct finalizer_watch *watch, const struct epoch *epoch, uint64_t thread)
{
    uint64_t finalizer;

    if (!watch->secondary || !thread_has_name(watch->jvm, watch->heap, watch->secondary, SECONDARY_NAME)) {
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
    uint64_t thread, finalizer;
    struct epoch epoch;
    double program_s;
    bool is_same;

    if (!epoch_begin(&epoch, watch->probes, watch->heap))
        return false;
    thread = watch->thread;
    if (!thread && (thorough || !watch->has_sought))
        thread = thread_find(watch->jvm, watch->heap, "java.lang.ref.Finalizer$FinalizerThread");
    if (!thread)
        return watch->has_sought = epoch_holds(&epoch);
    if (thorough && !watch->secondary)
        watch->secondary = thread_find_named(watch->jvm, watch->heap, SECONDARY_NAME);
    program_s = jvm_clock_read(watch->clock).program_s;
    finalizer = inspect_threads(watch, &epoch, thread);
    is_same = is_bookmarked(watch, finalizer);
    if (!epoch_holds(&epoch))
        return false;
    watch->thread = thread;
    g_free(watch->seen.stack.frames);
    watch->seen.stack = symbolise(watch->symboliser, &watch->stack.raw, NULL);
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
