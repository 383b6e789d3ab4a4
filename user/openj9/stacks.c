#include "openj9/stacks.h"

#include "base/hash.h"

enum {
    MOST_STACK_BYTES = 16 << 20,
    MOST_STEPS = 1 << 14,
    MOST_FACTS = 1 << 16,
    SAMPLE_TIMEOUT_MS = 20,
    ATTEMPTS = 6,
    SAVED_REGISTERS = 16,
    UNKNOWN_SP = 1,
};

struct stack_reader {
    const struct j9 *jvm;
    struct j9 of_thread; /* a view, as new as the look at the current thread */
    GHashTable *facts;   /* threads mostly wait in the same few places */
    struct stack_copy copy;
    struct frame_cursor start;
    struct thread_sample sample;
};

struct walker {
    jvm_handle jvm;
    struct frame_cursor at;
    struct stack_reader *reader;
};

static const __u64 *stack_words(struct walker *walker, uint64_t address, size_t count)
{
    const struct stack_copy *copy = &walker->reader->copy;
    uint64_t index = (address - copy->low) / WORD;

    return index < copy->words->len && index + count <= copy->words->len
               ? &g_array_index(copy->words, __u64, index)
               : NULL;
}

/* Of a pc, a method, or both. */
static uint64_t known_facts(struct walker *walker, uint64_t method, uint64_t pc)
{
    GHashTable *facts = walker->reader->facts;
    gpointer key = GSIZE_TO_POINTER(mix(method, pc)), bits;

    if (g_hash_table_lookup_extended(facts, key, NULL, &bits))
        return GPOINTER_TO_SIZE(bits);
    bits = GSIZE_TO_POINTER(!method ? describe_pc(walker->jvm, pc)
                            : !pc   ? describe_method(walker->jvm, method)
                                    : find_bytecode(walker->jvm, method, pc));
    if (g_hash_table_size(facts) < MOST_FACTS)
        g_hash_table_insert(facts, key, bits);
    return GPOINTER_TO_SIZE(bits);
}

#define method_facts_of(walker, method) known_facts(walker, method, 0)
#define bytecode_at known_facts
#define pc_facts(walker, pc) known_facts(walker, 0, pc)
#include "bpf/openj9/jvm/unwind.h"

struct stack_reader *stack_reader_new(const struct j9 *jvm)
{
    struct stack_reader *reader = g_new0(struct stack_reader, 1);

    reader->jvm = jvm;
    reader->of_thread = j9_view(jvm);
    reader->facts = g_hash_table_new(hash_number, NULL);
    reader->copy.words = g_array_new(false, false, WORD);
    reader->copy.frames = g_array_new(false, false, sizeof(struct stack_frame));
    return reader;
}

void stack_reader_free(struct stack_reader *reader)
{
    if (!reader)
        return;
    j9_end_view(&reader->of_thread);
    g_hash_table_unref(reader->facts);
    g_array_unref(reader->copy.words);
    g_array_unref(reader->copy.frames);
    g_free(reader);
}

/* A stack's words follow its J9JavaStack. */
static void copy_words(struct stack_reader *reader, uint64_t stack, uint64_t sp)
{
    struct stack_copy *copy = &reader->copy;

    copy->base = jvm_word(reader->jvm, stack + reader->jvm->layout.at.stack_end);
    copy->top = copy->low = (sp > stack && sp <= copy->base ? sp : stack) & -WORD;
    g_array_set_size(copy->words,
                     copy->base - copy->low <= MOST_STACK_BYTES ? (copy->base - copy->low) / WORD : 0);
    if (!jvm_read(reader->jvm, copy->low, copy->words->data, (size_t)copy->words->len * WORD))
        g_array_set_size(copy->words, 0);
}

static void begin(struct stack_reader *reader)
{
    copies_forget(reader->of_thread.copies);
    g_array_set_size(reader->copy.frames, 0);
    memset(reader->copy.registers, 0, sizeof(reader->copy.registers));
    reader->copy.end = WALK_BROKEN;
    reader->copy.is_running = false;
}

void stack_copy_walk(struct stack_reader *reader)
{
    struct walker walker = {reader->jvm, reader->start, reader};
    enum step step = walker.at.sp ? STEP_NO_FRAME : STEP_BROKEN;

    g_array_set_size(reader->copy.frames, 0);
    for (int i = 0; i < MOST_STEPS && step != STEP_END && step != STEP_BROKEN; i++) {
        struct stack_frame frame = {0};

        step = step_frame(&walker, &frame.raw);
        frame.end = walker.at.sp;
        if (step == STEP_FRAME)
            g_array_append_val(reader->copy.frames, frame);
    }
    reader->copy.end = step == STEP_END ? WALK_COMPLETE : step == STEP_BROKEN ? WALK_BROKEN : WALK_UNFINISHED;
}

static uint64_t sampled_word(const struct thread_sample *sample, uint64_t address)
{
    uint64_t offset = address - sample->registers[REGISTER_SP], word = 0;

    if (offset < sample->stack_bytes && offset + WORD <= sample->stack_bytes)
        memcpy(&word, sample->stack + offset, WORD);
    return word;
}

/* Its pc and the top of its stack may be in any register. Without them, the walk begins at the frame's end.
 */
static bool start_in_interpreter(struct stack_reader *reader, uint64_t thread, uint64_t c_stack)
{
    const struct thread_sample *sample = &reader->sample;
    struct frame_cursor *at = &reader->start;

    for (uint64_t place = c_stack - sizeof(struct interpreter);
         c_stack - place <= (uint64_t)INTERPRETER_SEARCH_WORDS * WORD; place -= WORD) {
        if (sampled_word(sample, place) != reader->jvm->layout.vm ||
            sampled_word(sample, place + WORD) != thread)
            continue;
        at->argument = sampled_word(sample, place + offsetof(struct interpreter, argument));
        at->literals = sampled_word(sample, place + offsetof(struct interpreter, literals));
        at->sp = UNKNOWN_SP;
        at->pc = PC_UNKNOWN;
        for (int i = 0; i < SAMPLED_REGISTERS; i++)
            at->pc = find_bytecode(reader->jvm, at->literals, sample->registers[i]) ? sample->registers[i]
                                                                                    : at->pc;
        return true;
    }
    return false;
}

/* Compiled code runs on the Java stack, and all else on the C stack. */
static void start_at_sample(struct stack_reader *reader, uint64_t thread, uint64_t stack)
{
    const struct j9 *jvm = reader->jvm;
    const struct thread_sample *sample = &reader->sample;
    uint64_t sp = sample->registers[REGISTER_SP], c_stack = c_stack_of(jvm, &reader->start);
    uint64_t caller = sampled_word(sample, c_stack - WORD);
    struct stack_copy *copy = &reader->copy;

    memcpy(copy->registers, sample->registers, sizeof(copy->registers));
    copy_words(reader, stack, sp);
    if (sp == copy->low) {
        memcpy(copy->words->data, sample->stack, MIN(sample->stack_bytes, (size_t)copy->words->len * WORD));
        reader->start.sp = sp;
        reader->start.pc = sample->registers[REGISTER_PC];
        reader->start.is_compiled = true;
    } else if (is_in_helper(jvm, caller)) {
        start_under_helper(jvm, thread, &reader->start);
    } else if (is_in_interpreter(jvm, caller) && !start_in_interpreter(reader, thread, c_stack)) {
        reader->start.sp = 0;
    }
}

/* The interpreter's own is not known, but lies within the room of its method. */
static uint64_t top_of(const struct stack_reader *reader)
{
    const struct frame_cursor *at = &reader->start;
    struct rom_method rom = {0};

    if (at->sp != UNKNOWN_SP)
        return at->sp;
    read_rom_method(reader->jvm, at->literals, &rom);
    return at->argument - reader->jvm->layout.at.j2i_bytes -
           ((uint64_t)rom.arguments + rom.temporaries + rom.max_stack) * WORD;
}

/* Its frames change under us, so a walk counts only if it comes to the stack's end. Then the words below the
 * top frame are known to be stale. */
static bool copy_running(struct stack_reader *reader, uint64_t thread, uint64_t stack)
{
    const struct j9 *jvm = reader->jvm;

    if (!thread_sample_take(jvm->process, j9_thread_id(jvm, thread), SAMPLE_TIMEOUT_MS, &reader->sample))
        return false;
    start_at_record(jvm, thread, &reader->start);
    start_at_sample(reader, thread, stack);
    stack_copy_walk(reader);
    if (reader->copy.end != WALK_COMPLETE || !reader->copy.frames->len)
        return false;
    reader->copy.top = CLAMP(top_of(reader), reader->copy.low, reader->copy.base);
    return true;
}

static bool copy_waiting(struct stack_reader *reader, uint64_t thread, uint64_t stack)
{
    const struct j9 *jvm = reader->jvm, *view = &reader->of_thread;

    start_at_record(view, thread, &reader->start);
    copy_words(reader, stack, reader->start.sp);
    if (reader->start.entry)
        jvm_read(view, jvm_word(view, reader->start.entry + jvm->at.entry_registers), reader->copy.registers,
                 (size_t)SAVED_REGISTERS * WORD);
    return jvm_word(jvm, thread + jvm->layout.at.thread_sp) == reader->start.sp;
}

const struct stack_copy *stack_copy_thread(struct stack_reader *reader, uint64_t thread, bool may_sample)
{
    uint64_t stack = 0;

    for (int i = 0; i < ATTEMPTS; i++) {
        begin(reader);
        stack = jvm_word(&reader->of_thread, thread + reader->jvm->layout.at.thread_stack);
        reader->copy.is_running = j9_thread_runs_java(&reader->of_thread, thread);
        if (reader->copy.is_running ? may_sample && copy_running(reader, thread, stack)
                                    : copy_waiting(reader, thread, stack))
            return &reader->copy;
    }
    reader->start.sp = 0;
    g_array_set_size(reader->copy.frames, 0);
    copy_words(reader, stack, 0);
    return &reader->copy;
}

const struct stack_copy *stack_copy_continuation(struct stack_reader *reader, uint64_t continuation)
{
    const struct j9 *view = &reader->of_thread;
    const struct reader_offsets *at = &view->at;

    begin(reader);
    reader->start = (struct frame_cursor){
        .sp = jvm_word(view, continuation + at->continuation_sp),
        .pc = jvm_word(view, continuation + at->continuation_pc),
        .literals = jvm_word(view, continuation + at->continuation_literals),
        .argument = jvm_word(view, continuation + at->continuation_first_argument),
        .j2i = jvm_word(view, continuation + at->continuation_j2i_frame),
        .i2j = continuation + at->continuation_i2j,
        .entry = continuation + at->continuation_entry - view->layout.at.entry_outer,
    };
    copy_words(reader, jvm_word(view, continuation + at->continuation_stack), reader->start.sp);
    jvm_read(view, continuation + at->continuation_registers, reader->copy.registers,
             (size_t)SAVED_REGISTERS * WORD);
    return &reader->copy;
}
