/* Counts constructions by signature, from the function that holds hotspot:method__entry.
 *
 * Compiled code does not tell `this` at a method's entry. But an object's constructors are entered in a fixed
 * order, from its own class up to Object, and objects made for their arguments nest within. So each thread
 * keeps a small stack of the objects under construction, and only the first constructor of each counts. */
#pragma once

#include "bpf/capture/capture.bpf.h"
#include "bpf/hotspot/capture/chosen.bpf.h"

/* The name "<init>" as a Symbol holds it, after its length. */
#define CONSTRUCTOR_NAME 0x3e74696e693cULL
enum {
    CONSTRUCTOR_NAME_BYTES = 6,
    NOT_A_CONSTRUCTOR = 1,
};

enum {
    CONSTRUCTIONS_NESTED = 256
};

/* An object between its `new` and Object.<init>. */
struct construction {
    __u64 klass;       /* whose constructor is running, or is awaited; 0 in a free place */
    __u64 constructor; /* the outermost; 0 while it is awaited */
    __u32 stack_id;
    /* A finalizable object gets its own later, with its capture. Not a bool: clang would copy the padding
     * from the stack, where a verifier may see a piece of a pointer. */
    __u32 has_stack;
};

struct constructions {
    struct construction nested[CONSTRUCTIONS_NESTED]; /* a ring: the oldest give way */
    __u64 just_finished; /* the outermost constructor of the object that last reached Object.<init> */
    __u32 top;
};

struct {
    __uint(type, BPF_MAP_TYPE_TASK_STORAGE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __type(key, int);
    __type(value, struct constructions);
} thread_constructions SEC(".maps");

/* NULL unless constructors are traced. */
static __always_inline struct constructions *current_constructions(void)
{
    if (!settings.traces_constructors)
        return NULL;
    return bpf_task_storage_get(&thread_constructions, bpf_get_current_task_btf(), NULL,
                                BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* The class of a constructor. */
__noinline __u64 describe_constructor(__u64 method)
{
    __u64 body = read_word(method + layout.code.method_const);
    __u64 pool = read_word(body + layout.code.const_method_pool);
    __u64 name_index = jvm_uint(THIS_JVM, body + layout.code.const_method_name_index, 2);
    __u64 name = read_word(pool + layout.code.pool_bytes + name_index * WORD);

    if (jvm_uint(THIS_JVM, name + layout.code.symbol_length, 2) != CONSTRUCTOR_NAME_BYTES ||
        jvm_uint(THIS_JVM, name + layout.code.symbol_body, CONSTRUCTOR_NAME_BYTES) != CONSTRUCTOR_NAME)
        return NOT_A_CONSTRUCTOR;
    return read_word(pool + layout.code.pool_holder);
}

static __always_inline struct construction *innermost(struct constructions *all)
{
    return &all->nested[all->top % CONSTRUCTIONS_NESTED];
}

static __always_inline void begin_construction(struct constructions *all, struct construction construction)
{
    all->top++;
    if (innermost(all)->klass && innermost(all)->has_stack && !innermost(all)->constructor)
        count_loss(KERNEL_LOSS_CONSTRUCTOR_UNSEEN);
    *innermost(all) = construction;
}

static __always_inline void count_construction(__u32 stack_id, __u64 method)
{
    __u64 code = read_word(method + layout.code.method_const) + layout.code.const_method_bytes;
    struct construction_record record = {RECORD_CONSTRUCTION, stack_id, {.place = method}};

    record.constructor.facts.bits = bytecode_facts(THIS_JVM, method, code);
    send_unhurried(&record, sizeof(record));
}

static __always_inline void count_finalizable_construction(__u32 stack_id)
{
    struct constructions *all = current_constructions();

    if (!all)
        return;
    if (all->just_finished)
        count_construction(stack_id, all->just_finished);
    all->just_finished = 0;
}

/* Whether this constructor belongs to the innermost object. */
static __always_inline bool continue_construction(struct constructions *all, __u64 klass, __u64 method)
{
    struct construction *object = innermost(all);

    if (!object->klass ||
        (klass != object->klass &&
         (!object->constructor || klass != read_word(object->klass + layout.code.klass_super))))
        return false;
    if (!object->constructor) {
        object->constructor = method;
        if (object->has_stack)
            count_construction(object->stack_id, method);
    }
    object->klass = klass;
    if (!read_word(klass + layout.code.klass_super)) {
        all->just_finished = object->constructor;
        object->klass = 0;
        all->top--;
    }
    return true;
}

/* An object whose allocation we did not capture. Even one of no interest is noted, or the constructor of a
 * chosen superclass would pass for that of a new object. */
static __always_inline void begin_unseen_construction(struct thread_state *mine, struct constructions *all,
                                                      const registers *regs, __u64 klass)
{
    union class_facts class = class_facts(klass);
    struct entry entry = {.size_words = (__u32) class.shape / WORD,
                          .weight_words = (__u32) class.shape / WORD};
    bool counts = !settings.traces_allocations && !class.has_finalizer && is_chosen(klass, class);

    if (counts) {
        mine->walker.thread = argument(regs, 0);
        entry.stack_id = capture_stack(mine, regs, RAW_USDT, klass, class);
        release_stack_id(&entry, DEPARTED_UNKNOWN);
    }
    begin_construction(all, (struct construction){klass, 0, entry.stack_id, counts});
    continue_construction(all, klass, argument(regs, 1));
}

/* SharedRuntime::dtrace_method_entry(thread, method) */
PROBE(on_method_entry)
{
    __u64 method = argument(regs, 1), klass = CACHED(method, describe_constructor(method));
    struct thread_state *mine = klass > NOT_A_CONSTRUCTOR ? current_thread_state(hit) : NULL;
    struct constructions *all = mine ? current_constructions() : NULL;

    if (all && !continue_construction(all, klass, method))
        begin_unseen_construction(mine, all, regs, klass);
}
