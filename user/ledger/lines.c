#include "ledger/lines.h"

static struct stack without_inner(struct stack stack, guint frames)
{
    if (frames < stack.depth) {
        stack.frames += frames;
        stack.depth -= frames;
    }
    return stack;
}

/* An object made by native code has only its constructors, which are better than nothing. */
struct stack stack_from_new(const struct origin *origin)
{
    return without_inner(origin->stack, origin->own_constructors);
}

struct stack stack_from_line(const struct origin *origin)
{
    struct stack stack = stack_from_new(origin);
    guint line = stack_first_application_frame(&stack);

    if (line == stack.depth)
        for (line = 0; line < stack.depth && stack.frames[line]->kind != FRAME_JAVA;)
            line++;
    return without_inner(stack, line);
}

static bool is_application_frame(const struct frame *frame)
{
    return frame->kind == FRAME_JAVA && !is_jdk_class(frame->class_name);
}

guint stack_first_application_frame(const struct stack *stack)
{
    guint i = 0;

    while (i < stack->depth && !is_application_frame(stack->frames[i]))
        i++;
    return i;
}

static bool lends(const struct frame *frame)
{
    static const char *const VERBS[] = {"borrow", "acquire",  "allocate",  "lease",
                                        "obtain", "checkOut", "checkout",  "take",
                                        "get",    "newChunk", "newDirect", "createPoolEntry"};
    static const char *const POOLS[] = {"*Pool", "*Pool$*", "*PoolImpl", "*Pooled*", "*Pooling*"};
    const char *name = strrchr(frame->class_name, '.') ?: frame->class_name;
    bool is_pool = false, has_verb = false;

    if (!is_application_frame(frame) || !strstr(name, "Pool") || strstr(name, "ThreadPool"))
        return false;
    for (guint i = 0; i < G_N_ELEMENTS(POOLS); i++)
        is_pool |= g_pattern_match_simple(POOLS[i], name);
    for (guint i = 0; i < G_N_ELEMENTS(VERBS); i++)
        has_verb |= g_str_has_prefix(frame->method, VERBS[i]);
    return is_pool && has_verb;
}

/* A pool that is being made lends nothing yet. */
const struct frame *origin_pool_frame(const struct origin *origin)
{
    const struct frame *pool = NULL;

    for (guint i = 0; resource_row(origin->resource)->is_lent && i < origin->stack.depth; i++) {
        const struct frame *frame = origin->stack.frames[i];

        if (lends(frame))
            pool = frame;
        else if (pool && frame->class_name == pool->class_name && g_str_equal(frame->method, "<init>"))
            return NULL;
    }
    return pool;
}

bool origin_is_jni_call(const struct origin *origin)
{
    struct stack stack = origin->stack;
    guint top = 0;

    while (top < stack.depth && stack.frames[top]->kind != FRAME_JAVA)
        top++;
    return top < stack.depth && is_application_frame(stack.frames[top]) &&
           stack.frames[top]->line == LINE_NATIVE_METHOD;
}

guint stack_first_difference(const struct stack *a, const struct stack *b)
{
    guint i = 0;

    while (i < a->depth && i < b->depth && a->frames[i] == b->frames[i])
        i++;
    return i;
}

int stack_compare(const struct stack *a, const struct stack *b)
{
    guint i = stack_first_difference(a, b);

    if (i == a->depth || i == b->depth)
        return (int)a->depth - (int)b->depth;
    return (uintptr_t)a->frames[i] < (uintptr_t)b->frames[i] ? -1 : 1;
}

bool origin_is_jvm_malloc(const struct origin *origin)
{
    return g_str_equal(origin->class_name, "<malloc in libjvm.so>") ||
           g_str_equal(origin->class_name, "<malloc in libj9prt29.so>");
}

enum party origin_party(const struct origin *origin)
{
    return origin->resource == RESOURCE_MALLOC && !origin_is_jvm_malloc(origin) &&
                   !g_str_equal(origin->class_name, UNSAFE_MALLOC_CLASS)
               ? PARTY_LIBRARIES
               : PARTY_ANYONE;
}
