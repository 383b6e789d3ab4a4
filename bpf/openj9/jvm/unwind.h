/* One step of a Java stack walk. Both sides compile this file, after cursor.h. Before including it, define:
 *
 *   struct walker                       with members `jvm_handle jvm` and `struct frame_cursor at`
 *   stack_words(walker, address, n)     a pointer to a copy of n stack words, or NULL
 *   method_facts_of(), bytecode_at(), pc_facts()    describe_method, find_bytecode and describe_pc, or caches
 *
 * Every frame that the interpreter makes ends in the same four words. Compiled frames have only a size. */
#pragma once

#include "bpf/openj9/jvm/special.h"

/* What the way into a helper has left on the stack, on x86-64. */
static inline __attribute__((always_inline)) __u64 words_under_helper(enum helper helper)
{
    const __u64 argument_registers = 4;

    if (helper == HELPER_DATA)
        return 35;
    if (helper == HELPER_RECOMPILATION)
        return argument_registers + 9;
    if (helper >= HELPER_LOOKUP && helper <= HELPER_INTERFACE)
        return argument_registers + 2;
    return helper == HELPER_STATIC || helper == HELPER_SPECIAL;
}

static inline __attribute__((always_inline)) bool return_from(struct walker *walker, __u64 return_slot)
{
    const __u64 *slot = stack_words(walker, return_slot, 1);

    if (!slot)
        return false;
    walker->at.pc = *slot;
    walker->at.sp = return_slot + WORD;
    return true;
}

/* `link` is a copy of the words that end at `top`. */
static inline __attribute__((always_inline)) bool enter_compiled(struct walker *walker, __u64 top,
                                                                 const __u64 link[LINK_WORDS])
{
    struct frame_cursor *at = &walker->at;
    enum helper helper = link[LINK_FLAGS] >> HELPER_SHIFT & HELPER_MASK;

    at->is_compiled = true;
    at->sp = link[LINK_ARGUMENT] & ~(__u64)ARGUMENT_TAGS;
    at->pc = link[LINK_FLAGS] & (FROM_HELPER | FROM_COMPILED_CALL) ? link[LINK_PC] : link[LINK_LITERALS];
    if (link[LINK_FLAGS] & FROM_HELPER) {
        at->pc += helper == HELPER_CATCH;
        at->sp += words_under_helper(helper) * WORD;
        /* That method has no frame yet. */
        return helper == HELPER_STACK_OVERFLOW ? return_from(walker, at->sp) : helper != HELPER_FAILED_LOCK;
    }
    if (link[LINK_FLAGS] & FROM_COMPILED_JNI) {
        at->sp = top + WORD;
    } else if (link[LINK_FLAGS] & FROM_COMPILED_CALL) {
        __u64 frame = top + WORD - LAYOUT(walker->jvm).at.j2i_bytes;
        const __u64 *previous = stack_words(walker, frame + LAYOUT(walker->jvm).at.j2i_previous, 1);

        at->i2j = frame + LAYOUT(walker->jvm).at.j2i_i2j;
        at->j2i = previous ? *previous : 0;
    }
    return true;
}

static inline __attribute__((always_inline)) void name_method(struct raw_frame *frame, __u64 method,
                                                              union method_facts facts, __u64 position)
{
    frame->place = method;
    frame->facts = (union frame_facts){
        .fingerprint = facts.fingerprint, .detail = position, .kind = facts.bits ? RAW_INTERPRETED : 0};
}

/* These three return the address of the frame's last word, or 0. */
static inline __attribute__((always_inline)) __u64 open_special(struct walker *walker,
                                                                struct raw_frame *frame)
{
    __u64 start = walker->at.sp + walker->at.literals, pc = walker->at.pc, method;
    const __u64 *first;

    if (pc == PC_GENERIC || pc == PC_METHOD_TYPE)
        return start + (pc == PC_GENERIC ? LINK_WORDS - 1ULL : LINK_WORDS + 2ULL) * WORD;
    first = pc <= PC_JNI ? stack_words(walker, start, 1) : NULL;
    if (!first)
        return 0;
    method = pc == PC_RESOLVE ? 0 : *first;
    if (method)
        name_method(frame, method, (union method_facts){.bits = method_facts_of(walker, method)}, 0);
    return !method || frame->facts.kind ? start + (__u64)LINK_WORDS * WORD : 0;
}

static inline __attribute__((always_inline)) __u64 open_call_in(struct walker *walker)
{
    walker->at.entry = jvm_word(walker->jvm, walker->at.entry + LAYOUT(walker->jvm).at.entry_outer);
    walker->at.i2j = walker->at.entry + LAYOUT(walker->jvm).at.entry_i2j;
    return walker->at.argument;
}

static inline __attribute__((always_inline)) __u64 open_bytecodes(struct walker *walker,
                                                                  struct raw_frame *frame)
{
    __u64 method = walker->at.literals, position;
    union method_facts facts;

    if (!method)
        return walker->at.argument == walker->at.j2i ? walker->at.j2i : 0;
    facts.bits = method_facts_of(walker, method);
    position =
        walker->at.pc == PC_UNKNOWN ? POSITION_UNKNOWN + 1 : bytecode_at(walker, method, walker->at.pc);
    name_method(frame, method, facts, position - 1);
    return facts.bits && position ? walker->at.argument - (__u64)facts.slots * WORD : 0;
}

static inline __attribute__((always_inline)) enum step step_interpreted(struct walker *walker,
                                                                        struct raw_frame *frame)
{
    struct frame_cursor *at = &walker->at;
    __u64 past_call_in = at->pc - LAYOUT(walker->jvm).code.call_in_return, top, link[LINK_WORDS];
    bool is_special = at->pc <= LAST_SPECIAL_PC, is_call_in = !past_call_in || past_call_in == INVOKE_BYTES;
    const __u64 *words;

    if (at->pc == PC_END)
        return STEP_END;
    top = is_special   ? open_special(walker, frame)
          : is_call_in ? open_call_in(walker)
                       : open_bytecodes(walker, frame);
    words = top && top >= at->sp ? stack_words(walker, top - (LINK_WORDS - 1ULL) * WORD, LINK_WORDS) : NULL;
    if (!words)
        return STEP_BROKEN;
    __builtin_memcpy(link, words, sizeof(link));
    if ((is_special || is_call_in || top == at->j2i) && link[LINK_FLAGS] & FROM_COMPILED) {
        if (!enter_compiled(walker, top, link))
            return STEP_BROKEN;
    } else {
        at->sp = at->argument + WORD;
        at->literals = link[LINK_LITERALS];
        at->pc = link[LINK_PC];
        at->argument = link[LINK_ARGUMENT] & ~(__u64)ARGUMENT_TAGS;
    }
    return frame->facts.kind && !(link[LINK_ARGUMENT] & FRAME_IS_INVISIBLE) ? STEP_FRAME : STEP_NO_FRAME;
}

static inline __attribute__((always_inline)) bool returns_to_interpreter(jvm_handle jvm, __u64 pc)
{
    __u64 misses = 0;

    for (int i = 0; i < I2J_RETURNS; i++) {
        __u64 difference = pc ^ LAYOUT(jvm).code.i2j_returns[i];

        misses += (difference | -difference) >> 63; /* with no branch for the verifier to follow */
    }
    return misses < I2J_RETURNS;
}

static inline __attribute__((always_inline)) enum step step_compiled(struct walker *walker,
                                                                     struct raw_frame *frame)
{
    struct frame_cursor *at = &walker->at;
    struct i2j_state saved;

    if (returns_to_interpreter(walker->jvm, at->pc)) {
        if (!jvm_read(walker->jvm, at->i2j, &saved, sizeof(saved)))
            return STEP_BROKEN;
        at->is_compiled = false;
        at->sp = saved.sp & ~(__u64)ARGUMENT_TAGS;
        at->argument = saved.argument;
        at->literals = saved.literals;
        at->pc = saved.pc;
        return STEP_NO_FRAME;
    }
    frame->place = at->pc;
    frame->facts.bits = pc_facts(walker, at->pc);
    return frame->facts.bits && return_from(walker, at->sp + (__u64)frame->facts.detail * WORD) ? STEP_FRAME
                                                                                                : STEP_BROKEN;
}

/* Describes the frame at the cursor in `frame`, which starts empty, and moves to its caller. */
static inline __attribute__((always_inline)) enum step step_frame(struct walker *walker,
                                                                  struct raw_frame *frame)
{
    return walker->at.is_compiled ? step_compiled(walker, frame) : step_interpreted(walker, frame);
}
