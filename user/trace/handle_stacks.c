#include "trace/handle_stacks.h"

/* A NULL method is any. */
struct sign {
    const char *class_prefix, *method;
};

static bool has_any(const struct stack *stack, const struct sign *signs, size_t count)
{
    for (guint i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        for (const struct sign *sign = signs; sign < signs + count; sign++) {
            if ((!sign->method || g_str_equal(frame->method, sign->method)) &&
                g_str_has_prefix(frame->class_name, sign->class_prefix))
                return true;
        }
    }
    return false;
}

#define HAS_ANY(stack, signs) has_any(stack, signs, G_N_ELEMENTS(signs))

bool stack_cleans_up(const struct stack *stack)
{
    static const struct sign LOOPS[] = {
        {"jdk.internal.ref.CleanerImpl", "run"},
        {"java.lang.ref.Finalizer$", "run"},
        {"java.lang.ref.Reference$ReferenceHandler", "run"},
        {"com.sun.jna.internal.Cleaner$", "run"},
        {"org.postgresql.util.LazyCleaner", "run"},
        {"io.netty.util.internal.ObjectCleaner", "run"},
        {"com.google.common.base.internal.Finalizer", "run"},
        {"com.mysql.cj.jdbc.AbandonedConnectionCleanupThread", "run"},
    };

    return HAS_ANY(stack, LOOPS);
}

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

bool stack_makes_direct_buffer(const struct stack *stack)
{
    static const struct sign MAKING[] = {{DIRECT_BUFFER_CLASS, "<init>"}};

    return HAS_ANY(stack, MAKING);
}
