#include "judge/tests.h"

#include "judge/build_tools.h"

#define FIXTURE_SHARE 0.7 /* of its holder */

/* Or its depth. */
static guint stack_first_test_runner(const struct stack *stack)
{
    static const char *const FRAMEWORKS[] = {"org.junit.", "junit.framework.", "org.testng.",
                                             "org.scalatest."};

    for (guint i = 0; i < stack->depth; i++) {
        for (guint j = 0; stack->frames[i]->class_name && j < G_N_ELEMENTS(FRAMEWORKS); j++) {
            if (g_str_has_prefix(stack->frames[i]->class_name, FRAMEWORKS[j]))
                return i;
        }
    }
    return stack->depth;
}

bool stack_runs_a_test(const struct stack *stack)
{
    return stack_first_test_runner(stack) < stack->depth;
}

/* JUnit 4 has the same frame above @Before and @BeforeClass, but runs only the first as part of a leaf. */
static bool stack_prepares_fixture(const struct stack *stack)
{
    static const char *const ONCE[] = {"<clinit>", "invokeBeforeAllMethods", "invokeBeforeClassMethods",
                                       NULL};
    bool is_before = false;

    for (guint i = 0; i < stack->depth; i++) {
        const struct frame *frame = stack->frames[i];

        if (g_strv_contains(ONCE, frame->method))
            return true;
        if (g_str_equal(frame->method, "runLeaf"))
            return false;
        is_before |= g_str_has_suffix(frame->class_name ?: "", ".statements.RunBefores");
    }
    return is_before && stack->end == STACK_COMPLETE;
}

bool tests_have_the_jvm(const struct jvm_report *jvm)
{
    for (guint i = 0; role_of(jvm) == ROLE_PROGRAM && i < jvm->sites->len; i++) {
        if (stack_runs_a_test(&report_site(jvm, i)->origin->stack))
            return true;
    }
    return false;
}

bool tests_made(const struct site_report *site, bool is_all_tests)
{
    return (is_all_tests || stack_runs_a_test(&site->origin->stack)) &&
           !stack_prepares_fixture(&site->origin->stack);
}

bool tests_feed(const struct jvm_report *jvm, guint rank)
{
    bool is_all_tests = tests_have_the_jvm(jvm);
    double lead = 0;

    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);

        if (site->holder == rank)
            lead += tests_made(site, is_all_tests) ? site_kept_bytes(site) : -site_kept_bytes(site) / 2;
    }
    return lead > 0;
}

static bool is_local_of_its_test(const struct holder *holder, const struct stack *stack)
{
    guint runner = stack_first_test_runner(stack);

    for (guint i = 0; holder->path->len && runner < stack->depth && i < runner; i++) {
        g_autofree char *method =
            g_strdup_printf(" in %s.%s", stack->frames[i]->class_name, stack->frames[i]->method);

        if (g_str_has_suffix(g_array_index(holder->path, const char *, 0), method))
            return true;
    }
    return false;
}

/* No survey comes after the last test, but its local variables went when it returned. */
static bool has_gone_with_its_test(const struct jvm_report *jvm, guint rank)
{
    for (guint i = 0; !jvm->heap.ran_out_at_s && i < jvm->sites->len; i++) {
        if (report_site(jvm, i)->holder == rank &&
            is_local_of_its_test(heap_survey_holder(jvm->survey, rank), &report_site(jvm, i)->origin->stack))
            return true;
    }
    return false;
}

static const char *test_class_of(const struct stack *stack)
{
    for (guint i = stack_first_test_runner(stack); i-- > 0;) {
        if (!is_jdk_class(stack->frames[i]->class_name))
            return stack->frames[i]->class_name;
    }
    return NULL;
}

/* However slowly it was loaded. What the fixtures of many classes pile up may be a leak. */
static bool is_one_fixture(const struct jvm_report *jvm, guint rank)
{
    g_autoptr(GHashTable) bytes = g_hash_table_new(NULL, NULL);

    for (guint i = 0; !jvm->heap.ran_out_at_s && i < jvm->sites->len; i++) {
        const struct site_report *site = report_site(jvm, i);
        const struct stack *stack = &site->origin->stack;
        gsize sum;

        if (site->holder != rank || !stack_runs_a_test(stack) || !stack_prepares_fixture(stack))
            continue;
        sum =
            GPOINTER_TO_SIZE(g_hash_table_lookup(bytes, test_class_of(stack))) + (gsize)site_kept_bytes(site);
        g_hash_table_insert(bytes, (gpointer)test_class_of(stack), GSIZE_TO_POINTER(sum));
        if ((double)sum > FIXTURE_SHARE * (double)heap_survey_holder(jvm->survey, rank)->counted.bytes)
            return true;
    }
    return false;
}

bool tests_may_keep(const struct jvm_report *jvm, guint rank)
{
    return has_gone_with_its_test(jvm, rank) || is_one_fixture(jvm, rank);
}
