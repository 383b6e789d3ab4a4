#include "hotspot/threads.h"

#include "hotspot/classes.h"
#include "runtime/text.h"

enum {
    THREAD_LIST_LIMIT = 1 << 16,
    LIST_ATTEMPTS = 32,
    STACK_ATTEMPTS = 6,
    SAMPLE_TIMEOUT_MS = 20,
    NATIVE_FRAME_LIMIT = 16,
};

static void reverse(GArray *threads)
{
    uint64_t *all = (uint64_t *)threads->data;

    for (guint i = 0; i < threads->len / 2; i++) {
        uint64_t first = all[i];

        all[i] = all[threads->len - 1 - i];
        all[threads->len - 1 - i] = first;
    }
}

static void read_linked_list(const struct jvm *jvm, GArray *threads)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);

    for (uint64_t thread = jvm_word(jvm, jvm->threads.list);
         thread && threads->len < THREAD_LIST_LIMIT && g_hash_table_add(seen, GSIZE_TO_POINTER(thread));
         thread = jvm_word(jvm, thread + jvm->threads.next))
        g_array_append_val(threads, thread);
    reverse(threads);
}

/* Each start or end of a thread frees the list, and a later one may get its address. False if that may have
 * spoiled the copy. */
static bool copy_list(const struct jvm *jvm, GArray *threads)
{
    uint64_t list = jvm_word(jvm, jvm->threads.list);
    uint64_t length = jvm_uint(jvm, list + jvm->threads.list_length, sizeof(uint32_t));

    g_array_set_size(threads, MIN(length, THREAD_LIST_LIMIT));
    jvm_read(jvm, jvm_word(jvm, list + jvm->threads.list_threads), threads->data,
             (size_t)threads->len * WORD);
    return jvm_word(jvm, jvm->threads.list) == list &&
           jvm_uint(jvm, list + jvm->threads.list_length, sizeof(uint32_t)) == length;
}

GArray *thread_list(const struct jvm *jvm)
{
    GArray *threads = g_array_new(FALSE, TRUE, sizeof(uint64_t));

    if (jvm->threads.next) {
        read_linked_list(jvm, threads);
        return threads;
    }
    for (int i = 0; i < LIST_ATTEMPTS && !copy_list(jvm, threads); i++)
        continue;
    return threads;
}

uint64_t threads_allocated_bytes(const struct jvm *jvm)
{
    g_autoptr(GArray) threads = NULL;
    JVM_VIEW view = jvm_view(jvm);
    uint64_t bytes = 0;

    if (!jvm->threads.allocated_bytes)
        return 0;
    threads = thread_list(jvm);
    for (guint i = 0; i < threads->len; i++)
        bytes += jvm_word(&view, g_array_index(threads, uint64_t, i) + jvm->threads.allocated_bytes);
    return bytes;
}

static uint64_t object_of(const struct jvm *jvm, struct heap *heap, uint64_t thread)
{
    return heap_root(heap, thread + jvm->threads.java_object, jvm->threads.java_object_is_handle);
}

static bool thread_has_class(const struct jvm *jvm, struct heap *heap, uint64_t thread, const char *class)
{
    g_autofree char *name = class_name(jvm, heap_klass(heap, object_of(jvm, heap, thread)));

    return g_strcmp0(name, class) == 0;
}

static char *read_string(const struct jvm *jvm, struct heap *heap, uint64_t string)
{
    uint64_t array = heap_field(heap, string, jvm->threads.string_value);
    uint32_t layout = 0;
    bool is_chars = !jvm->threads.string_coder;
    struct java_text text = {.is_utf16 =
                                 is_chars || heap_integer(heap, string, jvm->threads.string_coder, 1)};

    text.bytes = MIN(heap_integer(heap, array, jvm->objects.array_length, sizeof(int32_t)) << is_chars,
                     sizeof(text.words));
    heap_read(heap, heap_klass(heap, array) + jvm->code.klass_layout_helper, &layout, sizeof(layout));
    if (!layout || !heap_read(heap, array + (layout >> LAYOUT_HEADER_SIZE_SHIFT & LAYOUT_FIELD_MASK),
                              text.words, text.bytes))
        return NULL;
    return text_from_java(&text);
}

char *thread_name(const struct jvm *jvm, struct heap *heap, uint64_t object)
{
    return jvm->threads.name ? read_string(jvm, heap, heap_field(heap, object, jvm->threads.name)) : NULL;
}

void thread_read_names(const struct jvm *jvm, struct heap *heap, uint64_t thread, char **name, char **group)
{
    uint64_t object = object_of(jvm, heap, thread);
    uint64_t holder = jvm->threads.holder ? heap_field(heap, object, jvm->threads.holder) : object;

    *name = thread_name(jvm, heap, object);
    if (*name)
        *group = read_string(
            jvm, heap,
            heap_field(heap, heap_field(heap, holder, jvm->threads.group), jvm->threads.group_name));
}

void threads_list_stacks(const struct jvm *jvm, GArray *ranges)
{
    g_autoptr(GArray) threads = thread_list(jvm);
    JVM_VIEW view = jvm_view(jvm);

    for (guint i = 0; i < threads->len; i++) {
        uint64_t thread = g_array_index(threads, uint64_t, i),
                 base = jvm_word(&view, thread + jvm->threads.stack_base);

        memory_range_add(ranges, base - jvm_word(&view, thread + jvm->threads.stack_size), base,
                         MEMORY_STACKS);
    }
}

/* The quickest first. A flag that the JVM lacks reads as 0. */
static const struct timer {
    const char *thread; /* as the kernel cuts its name short */
    const char *period_ms_flag, *enabling_flag;
    size_t enabling_bytes;
} TIMERS[] = {
    {"VM Periodic Tas", "PerfDataSamplingInterval", "UsePerfData", sizeof(bool)},
    {"Monitor Deflati", "AsyncDeflationInterval", "GuaranteedAsyncDeflationInterval", sizeof(uint32_t)},
    {"VM Thread", "GuaranteedSafepointInterval", "GuaranteedSafepointInterval", sizeof(uint32_t)},
};

struct heartbeat threads_find_heartbeat(struct jvm *jvm)
{
    for (const struct timer *timer = TIMERS; timer < TIMERS + G_N_ELEMENTS(TIMERS); timer++) {
        uint64_t period_ms = vm_flag(jvm->vm, timer->period_ms_flag, sizeof(uint32_t));

        if (period_ms && vm_flag(jvm->vm, timer->enabling_flag, timer->enabling_bytes))
            return heartbeat_find(process_pid(jvm->process), timer->thread, (double)period_ms / 1000);
    }
    return (struct heartbeat){0};
}

bool thread_has_name(const struct jvm *jvm, struct heap *heap, uint64_t thread, const char *name)
{
    g_autofree char *found = thread_name(jvm, heap, object_of(jvm, heap, thread));

    return g_strcmp0(found, name) == 0;
}

static uint64_t find(struct jvm *jvm, struct heap *heap,
                     bool (*matches)(const struct jvm *, struct heap *, uint64_t, const char *),
                     const char *text)
{
    g_autoptr(GArray) threads = thread_list(jvm);

    for (guint i = 0; i < threads->len; i++) {
        if (matches(jvm, heap, g_array_index(threads, uint64_t, i), text))
            return g_array_index(threads, uint64_t, i);
    }
    return 0;
}

uint64_t thread_find(struct jvm *jvm, struct heap *heap, const char *class)
{
    return find(jvm, heap, thread_has_class, class);
}

uint64_t thread_find_named(struct jvm *jvm, struct heap *heap, const char *name)
{
    return find(jvm, heap, thread_has_name, name);
}

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
    const struct thread_sample *copy;
    __u64 words[16];
};

/* The outer frames of a deep stack lie beyond the copy, and are the last to change. */
static const __u64 *stack_words(struct walker *walker, uint64_t address, size_t count)
{
    uint64_t offset = address - walker->copy->registers[REGISTER_SP];

    if (offset >= walker->copy->stack_bytes || offset + count * WORD > walker->copy->stack_bytes)
        return jvm_read(walker->jvm, address, walker->words, count * WORD) ? walker->words : NULL;
    return memcpy(walker->words, walker->copy->stack + offset, count * WORD);
}

#define bytecode_facts describe_bytecode
#define pc_facts describe_pc
#include "bpf/hotspot/jvm/unwind.h"

static void walk(struct walker *walker, enum step step, struct thread_stack *stack)
{
    struct raw_stack *raw = &stack->raw;

    for (int steps = 0; steps < 2 * RAW_FRAME_LIMIT && raw->depth < RAW_FRAME_LIMIT; steps++) {
        if (step == STEP_END || step == STEP_BROKEN) {
            raw->end = step == STEP_END ? WALK_COMPLETE : WALK_BROKEN;
            return;
        }
        step = step_frame(walker, &stack->frames[raw->depth]);
        raw->depth += step == STEP_FRAME;
    }
}

static bool take_waiting(struct walker *walker, uint64_t anchor, struct thread_stack *stack)
{
    struct thread_sample *copy = &stack->sample;
    struct frame_cursor before, after;

    if (!jvm_read(walker->jvm, anchor, &before, sizeof(before)) || !before.sp || before.sp > stack->base)
        return false;
    memset(copy, 0, offsetof(struct thread_sample, stack));
    copy->registers[REGISTER_SP] = before.sp;
    copy->stack_bytes = MIN(stack->base - before.sp, sizeof(copy->stack));
    if (!jvm_read(walker->jvm, before.sp, copy->stack, copy->stack_bytes))
        return false;
    walk(walker, step_to_anchor(walker, anchor), stack);
    return jvm_read(walker->jvm, anchor, &after, sizeof(after)) &&
           memcmp(&before, &after, sizeof(after)) == 0;
}

static bool take_running(struct walker *walker, pid_t tid, struct thread_stack *stack)
{
    const uint64_t *registers = stack->sample.registers;
    struct raw_frame *top = &stack->frames[0];

    if (!thread_sample_take(walker->jvm->process, tid, SAMPLE_TIMEOUT_MS, &stack->sample))
        return false;
    walker->at = (struct frame_cursor){
        .sp = registers[REGISTER_SP], .pc = registers[REGISTER_PC], .fp = registers[REGISTER_FP]};
    /* Java calls such helpers as System.nanoTime without leaving an anchor. */
    for (int i = 0; i < NATIVE_FRAME_LIMIT && !in_code_cache(walker->jvm, walker->at.pc); i++) {
        if (!step_native(walker))
            return false;
    }
    stack->raw.top_is_approximate = true;
    walk(walker, STEP_NO_FRAME, stack);
    /* The interpreter keeps its bytecode pointer in r13, and saves it only when it calls. */
    if (stack->raw.depth && top->facts.kind == RAW_INTERPRETED)
        top->facts.bits = describe_bytecode(walker->jvm, top->place, registers[REGISTER_BYTECODE_POINTER])
                              ?: top->facts.bits;
    return true;
}

pid_t thread_id(const struct jvm *jvm, uint64_t thread)
{
    return (pid_t)jvm_uint(jvm, jvm_word(jvm, thread + jvm->threads.os_thread) + jvm->threads.os_thread_id,
                           sizeof(pid_t));
}

void thread_stack_take(struct jvm *jvm, uint64_t thread, struct thread_stack *stack)
{
    uint64_t anchor = thread + jvm->code.thread_anchor;
    pid_t tid = thread_id(jvm, thread);
    struct walker walker = {.jvm = jvm, .copy = &stack->sample};
    bool taken = false;

    stack->base = jvm_word(jvm, thread + jvm->threads.stack_base);
    for (int i = 0; i < STACK_ATTEMPTS && (!taken || stack->raw.end == WALK_BROKEN); i++) {
        stack->raw = (struct raw_stack){.frames = stack->frames};
        stack->is_running = !jvm_word(jvm, anchor + offsetof(struct frame_cursor, sp));
        taken = stack->is_running ? take_running(&walker, tid, stack) : take_waiting(&walker, anchor, stack);
    }
    if (taken)
        return;
    stack->raw = (struct raw_stack){.end = WALK_BROKEN};
    memset(stack->sample.registers, 0, sizeof(stack->sample.registers));
}
