#include "trace/handle_stacks.h"

#include "ledger/signs.h"

static const struct frame *first_java_frame(const struct stack *stack)
{
    for (guint i = 0; i < stack->depth; i++) {
        if (stack->frames[i]->kind == FRAME_JAVA)
            return stack->frames[i];
    }
    return NULL;
}

/* A class that is loaded when it is needed, or made to link a call, comes once for each loader. */
bool stack_is_no_site(enum handle_kind kind, const struct stack *stack)
{
    static const struct sign REFLECTING[] = {{"jdk.internal.reflect.MethodAccessorGenerator", NULL},
                                             {"sun.reflect.MethodAccessorGenerator", NULL}};
    static const struct sign NEEDING[] = {{"", "loadClass"},
                                          {"java.lang.invoke.MethodHandleNatives", NULL},
                                          {"java.lang.invoke.InvokerBytecodeGenerator", NULL}};
    const struct frame *top = first_java_frame(stack);

    switch (kind) {
    case HANDLE_MALLOC:
        return top && g_str_has_prefix(top->class_name, "java.util.zip.") &&
               g_str_has_suffix(top->class_name, "flater");
    case HANDLE_LOADER:
        return HAS_ANY(stack, REFLECTING);
    case HANDLE_CLASS:
        return !top || !g_str_has_prefix(top->method, "define") || HAS_ANY(stack, REFLECTING) ||
               HAS_ANY(stack, NEEDING);
    default:
        return kind == HANDLE_RELEASER;
    }
}

bool stack_asks_unsafe(const struct stack *stack)
{
    const struct frame *top = stack->depth ? stack->frames[0] : NULL;

    return top && g_str_has_suffix(top->class_name, ".misc.Unsafe") && strstr(top->method, "llocateMemory");
}

bool stack_makes_direct_buffer(const struct stack *stack)
{
    static const struct sign MAKING[] = {{DIRECT_BUFFER_CLASS, "<init>"}};

    return HAS_ANY(stack, MAKING);
}
