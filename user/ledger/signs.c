#include "ledger/signs.h"

bool stack_has_any(const struct stack *stack, const struct sign *signs, size_t count)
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

bool stack_cleans_up(const struct stack *stack)
{
    static const struct sign LOOPS[] = {
        {"jdk.internal.ref.CleanerImpl", "run"},
        {"java.lang.ref.Finalizer$", "run"},
        {"java.lang.J9VMInternals", "runFinalize"},
        {"java.lang.ref.Reference", "enqueueImpl"},
        {"java.lang.ref.Reference$ReferenceHandler", "run"},
        {"com.sun.jna.internal.Cleaner$", "run"},
        {"org.postgresql.util.LazyCleaner", "run"},
        {"io.netty.util.internal.ObjectCleaner", "run"},
        {"com.google.common.base.internal.Finalizer", "run"},
        {"com.mysql.cj.jdbc.AbandonedConnectionCleanupThread", "run"},
    };

    return HAS_ANY(stack, LOOPS);
}
