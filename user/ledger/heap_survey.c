#include "ledger/heap_survey.h"

static void clear_holder(gpointer data)
{
    struct holder *holder = data;

    g_array_unref(holder->path);
    g_array_unref(holder->classes);
}

static void clear_survey(gpointer data)
{
    struct heap_survey *survey = data;

    g_array_unref(survey->classes);
    g_array_unref(survey->holders);
}

struct heap_survey *heap_survey_new(void)
{
    struct heap_survey *survey = g_atomic_rc_box_new0(struct heap_survey);

    survey->classes = g_array_new(false, false, sizeof(struct class_amount));
    survey->holders = g_array_new(false, false, sizeof(struct holder));
    g_array_set_clear_func(survey->holders, clear_holder);
    return survey;
}

struct heap_survey *heap_survey_ref(struct heap_survey *survey)
{
    return survey ? g_atomic_rc_box_acquire(survey) : NULL;
}

void heap_survey_unref(struct heap_survey *survey)
{
    if (survey)
        g_atomic_rc_box_release_full(survey, clear_survey);
}

struct holder *heap_survey_add_holder(struct heap_survey *survey, struct holder holder)
{
    holder.path = g_array_new(false, false, sizeof(const char *));
    holder.classes = g_array_new(false, false, sizeof(struct class_amount));
    g_array_append_val(survey->holders, holder);
    return &g_array_index(survey->holders, struct holder, survey->holders->len - 1);
}

struct amount heap_survey_reachable(const struct heap_survey *survey)
{
    struct amount sum = {0};

    for (enum grip grip = 0; grip < GRIP_WEAK; grip++)
        amount_add(&sum, survey->held[grip]);
    return sum;
}
