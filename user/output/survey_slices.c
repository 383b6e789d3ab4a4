#include "output/survey_slices.h"

#define OTHER_CLASSES "<other classes>"

static void subtract(struct amount *rest, struct amount part)
{
    rest->objects -= MIN(part.objects, rest->objects);
    rest->bytes -= MIN(part.bytes, rest->bytes);
}

void survey_each_slice(const struct heap_survey *survey, slice_visitor *visit, void *context)
{
    static const char *const UNLISTED[GRIP_WEAK] = {[GRIP_STRONG] = "<smaller holders>",
                                                    [GRIP_SOFT] = "<held only softly>",
                                                    [GRIP_FINALIZER] = "<held only for finalizers>"};
    struct amount unlisted[GRIPS];

    memcpy(unlisted, survey->held, sizeof(unlisted));
    for (guint i = 0; i < survey->holders->len; i++) {
        const struct holder *holder = &g_array_index(survey->holders, struct holder, i);
        const char *const *path = (const char *const *)holder->path->data;
        struct amount rest = holder->counted;

        for (guint j = 0; j < holder->classes->len; j++) {
            const struct class_amount *class = &g_array_index(holder->classes, struct class_amount, j);

            visit(context, path, holder->path->len, class->class_name, class->amount);
            subtract(&rest, class->amount);
        }
        if (rest.bytes)
            visit(context, path, holder->path->len, OTHER_CLASSES, rest);
        subtract(&unlisted[GRIP_STRONG], holder->counted);
    }
    for (enum grip grip = 0; grip < GRIP_WEAK; grip++) {
        if (unlisted[grip].bytes)
            visit(context, NULL, 0, UNLISTED[grip], unlisted[grip]);
    }
}
