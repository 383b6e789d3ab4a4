#include "scene.h"

#include "output/diff.h"

#define EXPORT "a.Pool.open:12 a.Export.run:40"
#define LOGIN "a.Pool.open:12 a.Login.run:9"

/* A trace with no surveys and no accounts, as version 1 recorded them. */
struct run {
    const char *leaking, *tidy; /* stacks, or NULL */
    uint64_t per_s;
    int seconds;
    bool is_unexamined, is_stuck;
    const char *glob, *main_class;
};

static struct scene *trace(struct run run)
{
    struct scene *scene;

    scene_setup((void **)&scene);
    ledger_identify(
        scene->ledger,
        (struct jvm_identity){.main_class = run.main_class, .java_version = "17", .collector = "G1"});
    for (uint64_t second = 0; second <= (uint64_t)run.seconds; second++) {
        uint64_t live = run.per_s * second;
        struct estimate held = {live, (double)live, 16.0 * (double)live, 0, 0};

        if (run.leaking)
            *scene_tally(scene, scene_site(scene, "a.Conn", run.leaking)) =
                (struct tally){.live = live,
                               .live_bytes = 16 * live,
                               .alive = held,
                               .survivors = held,
                               .oldest_age_s = (double)second};
        if (run.tidy)
            scene_tally(scene, scene_site(scene, "a.Conn", run.tidy))->freed = 100 * second;
        if (run.is_stuck && !second)
            scene_block(scene, "a.Conn", NO_SITE);
        scene->next.allocated_bytes = run.leaking || run.tidy ? 1000000 * second : 0;
        scene->next.queue.registered = live;
        scene->next.collections = second;
        scene->next.old_collections = run.is_unexamined ? 0 : second;
        scene_record(scene, (double)second);
    }
    if (run.glob)
        scene_filter(scene, run.glob);
    scene_judge(scene);
    return scene;
}

static void assert_reports_differ(const struct report *before, const struct report *after, const char *phrase)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    diff_write(out, before, after, 10);
    fclose(out);
    assert_says(text, phrase);
    free(text);
}

static void assert_diff(struct run first, struct run second, const char *phrase)
{
    struct scene *before = trace(first), *after = trace(second);

    assert_reports_differ(before->report, after->report, phrase);
    scene_teardown((void **)&before);
    scene_teardown((void **)&after);
}

static const struct run LEAK = {EXPORT, LOGIN, 100, .seconds = 60};

static void test_rates_are_compared_and_not_sizes(G_GNUC_UNUSED void **state)
{
    assert_diff(LEAK, (struct run){EXPORT, LOGIN, 100, .seconds = 20},
                "Unchanged: a.Conn made at a.Pool.open(Pool.java:12) grew by 6,000 a minute, and now grows "
                "by 6,000 a minute.");
    assert_diff(LEAK, (struct run){EXPORT, LOGIN, 200, .seconds = 20}, "Worse: ");
    assert_diff(LEAK, (struct run){EXPORT, LOGIN, 50, .seconds = 200}, "Slower, but still leaking: ");
    assert_diff(LEAK, (struct run){.tidy = EXPORT, .seconds = 30}, "and no longer does.");
    assert_diff((struct run){.tidy = EXPORT, .seconds = 30}, LEAK, "New leak: ");
}

static void test_an_edit_does_not_pass_for_a_fix(G_GNUC_UNUSED void **state)
{
    assert_diff(LEAK, (struct run){"a.Pool.open:19 a.Export.run:52", LOGIN, 100, .seconds = 30},
                "Unchanged: a.Conn made at a.Pool.open(Pool.java:19)");
    assert_diff(LEAK,
                (struct run){"a.Pool.open:12 a.Export.helper:60 a.Export.run:40", LOGIN, 100, .seconds = 30},
                "Unchanged: ");
}

static void test_callers_of_one_factory_are_told_apart(G_GNUC_UNUSED void **state)
{
    assert_diff(LEAK, (struct run){LOGIN, EXPORT, 100, .seconds = 30},
                "and did not before; 1 other leak is fixed.");
}

static void test_a_trace_that_could_not_have_shown_it_fixes_nothing(G_GNUC_UNUSED void **state)
{
    assert_diff(LEAK, (struct run){.tidy = EXPORT, .seconds = 10}, "but the second trace was too short");
    assert_diff(LEAK, (struct run){.seconds = 60}, "but the second trace was nearly idle");
    assert_diff(LEAK, (struct run){EXPORT, LOGIN, 100, 60, .is_unexamined = true},
                "to tell a leak from garbage");
    assert_diff(LEAK, (struct run){EXPORT, LOGIN, 100, 60, .glob = "Other"},
                "its --class leaves that class out");
    assert_diff((struct run){.tidy = EXPORT, .seconds = 10}, LEAK,
                "that may not be new, as the first trace was too short");
}

static void test_a_line_that_did_not_run_is_pointed_out(G_GNUC_UNUSED void **state)
{
    assert_diff(LEAK, (struct run){.tidy = LOGIN, .seconds = 60},
                "provided that the load reached the same code.");
}

static void test_a_stuck_finalizer_is_compared(G_GNUC_UNUSED void **state)
{
    const struct run stuck = {.tidy = EXPORT, .seconds = 30, .is_stuck = true};

    assert_diff(stuck, stuck, "Unchanged: the finalizer queue was stuck, and now is stuck.");
    assert_diff(stuck, (struct run){.tidy = EXPORT, .seconds = 30},
                "Fixed: the finalizer queue was stuck, and no longer is.");
}

static void test_many_jvms_are_paired_by_program(G_GNUC_UNUSED void **state)
{
    struct scene *leaking = trace((struct run){EXPORT, LOGIN, 100, 60, .main_class = "shop-1.jar"}),
                 *other = trace((struct run){.tidy = EXPORT, .seconds = 60, .main_class = "till.jar"}),
                 *fixed = trace((struct run){.tidy = EXPORT, .seconds = 60, .main_class = "shop-2.jar"});

    report_add_jvm(leaking->report, other->ledger, NULL);
    assert_reports_differ(leaking->report, other->report,
                          "the second trace has no JVM that runs this program");
    report_add_jvm(other->report, fixed->ledger, NULL);
    assert_reports_differ(leaking->report, other->report, "Fixed: ");
    scene_teardown((void **)&leaking);
    scene_teardown((void **)&other);
    scene_teardown((void **)&fixed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_rates_are_compared_and_not_sizes),
        cmocka_unit_test(test_an_edit_does_not_pass_for_a_fix),
        cmocka_unit_test(test_callers_of_one_factory_are_told_apart),
        cmocka_unit_test(test_a_trace_that_could_not_have_shown_it_fixes_nothing),
        cmocka_unit_test(test_a_line_that_did_not_run_is_pointed_out),
        cmocka_unit_test(test_a_stuck_finalizer_is_compared),
        cmocka_unit_test(test_many_jvms_are_paired_by_program),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
