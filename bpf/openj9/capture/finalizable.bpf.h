/* The `finalizable` source. It sees every object with a finalize() method, so the samples leave those to it.
 *
 * The interpreter registers an object without saving its state. So the top frame comes from the interpreter's
 * own object, and counts only if it could have made this very call. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/capture/object_weight.bpf.h"

#define CONSTRUCTOR_NAME 0x3e74696e693c0006ULL /* "<init>", after its length */

/* Object's constructor is empty, so the interpreter registers from the one that calls it. */
static __always_inline bool may_register(__u64 method, __u64 klass)
{
    struct rom_method rom = {0};
    __u64 bytecodes = read_rom_method(THIS_JVM, method, &rom), owner = method_class(THIS_JVM, method);
    __u64 depth = read_word(owner + layout.at.class_depth_and_flags) & CLASS_DEPTH_MASK;

    return bytecodes && read_word(bytecodes - sizeof(rom) + rom.name) == CONSTRUCTOR_NAME && depth <= 1 &&
           (owner == klass || read_word(read_word(klass + layout.at.class_supers) + depth * WORD) == owner);
}

/* Not by known_method(): from here, its calls would overrun the stack that Linux 6.1 allows. */
static __always_inline bool is_native_method(__u64 method)
{
    struct rom_method rom = {0};

    return read_rom_method(THIS_JVM, method, &rom) && method_class(THIS_JVM, method) &&
           rom.modifiers & METHOD_IS_NATIVE;
}

/* Returns the cursor's pc, or 0. clone() and newInstance() are natives of one argument, with a frame of their
 * own. */
__noinline __u64 check_interpreter(__u64 first_argument, __u64 literals, __u64 object, __u64 klass)
{
    __u64 native = read_word(first_argument - (LINK_WORDS + 1ULL) * WORD);

    if (!literals)
        return is_native_method(native) ? PC_INTERNAL_NATIVE : 0;
    return read_word(first_argument) == object && may_register(literals, klass) ? PC_UNKNOWN : 0;
}

struct interpreter_search {
    struct walker *walker;
    __u64 object, klass;
};

static long try_interpreter(__u32 round, struct interpreter_search *search)
{
    struct walker *walker = search->walker;
    __u64 index = INTERPRETER_SEARCH_WORDS - sizeof(struct interpreter) / WORD - round;
    const struct interpreter *found;

    barrier_var(index);
    if (index > INTERPRETER_SEARCH_WORDS)
        return 1;
    found = (const struct interpreter *)&walker->window.words[index];
    if (found->vm != layout.vm || found->thread != walker->thread)
        return 0;
    walker->at.argument = found->argument;
    walker->at.literals = found->literals;
    walker->at.sp = found->literals ? 0 : found->argument - (LINK_WORDS + 1ULL) * WORD;
    walker->at.pc = check_interpreter(found->argument, found->literals, search->object, search->klass);
    return walker->at.pc != 0;
}

/* The pc is in a register that calls preserve: at the call, just past it, or both. Any other may only be
 * unknown. Returns a place inside the call, or just before it. */
static __always_inline __u64 find_pc(const registers *regs, __u64 method)
{
    const __u64 preserved[] = PRESERVED_REGISTERS(regs);
    struct rom_method rom = {0};
    __u64 bytecodes = read_rom_method(THIS_JVM, method, &rom), lowest = -1, highest = 0;

    for (__u32 i = 0; i < sizeof(preserved) / WORD; i++) {
        __u64 pc = preserved[i] - 1;

        if (pc - bytecodes < code_bytes(&rom)) {
            lowest = pc < lowest ? pc : lowest;
            highest = pc > highest ? pc : highest;
        }
    }
    return highest == lowest || highest == lowest + INVOKE_BYTES ? highest : PC_UNKNOWN;
}

/* Compiled code calls this helper straight on the Java stack, and that may end by a jump. */
static __always_inline bool start_on_java_stack(struct walker *walker, const registers *regs)
{
    __u64 stack = read_word(walker->thread + layout.at.thread_stack), return_slot = regs->sp;

    if (return_slot < stack || return_slot >= read_word(stack + layout.at.stack_end))
        return false;
    if (is_in_helper(THIS_JVM, read_word(return_slot)))
        return_slot += WORD + layout.code.registering_bytes;
    walker->at.pc = read_word(return_slot);
    walker->at.sp = return_slot + WORD;
    walker->at.is_compiled = true;
    return true;
}

static __noinline void find_start(struct walker *walker, const registers *regs, __u64 object, __u64 klass)
{
    struct interpreter_search search = {walker, object, klass};
    __u64 c_stack, caller;

    start_at_record(THIS_JVM, walker->thread, &walker->at);
    walker->has_start = true;
    if (start_on_java_stack(walker, regs))
        return;
    c_stack = c_stack_of(THIS_JVM, &walker->at);
    caller = read_word(c_stack - WORD);
    if (is_in_helper(THIS_JVM, caller))
        start_under_helper(THIS_JVM, walker->thread, &walker->at);
    if (!is_in_interpreter(THIS_JVM, caller))
        return;
    walker->at.pc = 0;
    if (jvm_read(THIS_JVM, c_stack - (__u64)INTERPRETER_SEARCH_WORDS * WORD, walker->window.words,
                 INTERPRETER_SEARCH_WORDS * WORD))
        bpf_loop(INTERPRETER_SEARCH_WORDS, try_interpreter, &search, 0);
    if (walker->at.pc == PC_UNKNOWN)
        walker->at.pc = find_pc(regs, walker->at.literals);
}

/* finalizeObjectCreated(thread, object). The thread is inside the JVM, so no pause can begin. */
PROBE(on_finalizable)
{
    struct entry entry = {.address = argument(regs, 1), .flags = ENTRY_FINALIZABLE};
    struct thread_state *mine = is_working(CREW_OBJECTS) ? current_thread_state(hit) : NULL;
    union class_facts class;
    __u64 klass;

    if (!is_working(CREW_OBJECTS))
        count_loss(KERNEL_LOSS_CPU_GUARD);
    if (!mine)
        return;
    klass = header_class(THIS_JVM, read_word(entry.address));
    class = class_facts(klass);
    if (class.shape <= 0) {
        count_loss(KERNEL_LOSS_CAPTURE_FAILED);
        return;
    }
    mine->walker.thread = argument(regs, 0);
    entry.size_words = object_bytes(THIS_JVM, class.shape, 0, 0) / WORD;
    entry.weight_words = weigh_object(mine, entry.size_words, hit->time_ns);
    find_start(&mine->walker, regs, entry.address, klass);
    entry.stack_id = capture_stack(mine, regs, RAW_FINALIZABLE, klass, class);
    hit->is_free = !meter_of(CREW_OBJECTS)->shift && welcome_object(entry.stack_id);
    track_object(mine, &entry, hit->time_ns);
}
