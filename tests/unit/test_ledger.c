#include "scene.h"

static void test_equal_origins_are_one_site(void **state)
{
    struct scene *scene = *state;

    assert_int_equal(scene_site(scene, "A", "a.B.make:1 a.B.main:2"), 0);
    assert_int_equal(scene_site(scene, "A", "a.B.make:1 a.B.main:3"), 1);
    assert_int_equal(scene_site(scene, "Z", "a.B.make:1 a.B.main:2"), 2);
    assert_int_equal(scene_site(scene, "A", "a.B.make:1"), 3);
    assert_int_equal(scene_site(scene, "A", "a.B.make:1 a.B.main:2"), 0);
    assert_int_equal(ledger_origin(scene->ledger, 1)->stack.frames[1]->line, 3);
}

static void test_origins_past_either_limit_fold(void **state)
{
    struct stack stack = scene_stack(*state, "a.B.make:1 a.B.main:2");
    const struct site_limits limits[] = {{.sites = 1, .frames = 100}, {.sites = 100, .frames = 3}};

    for (guint i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct sites *sites = sites_new(limits[i]);
        struct origin first = {.class_name = "A", .stack = stack};

        assert_false(sites_intern(sites, &first)->folded);
        assert_true(sites_intern(sites, &(struct origin){.class_name = "B", .stack = stack})->folded);
        assert_true(sites_intern(sites, &(struct origin){.class_name = "C", .stack = stack})->folded);
        assert_int_equal(sites_intern(sites, &first)->index, 0);
        assert_int_equal(sites_count(sites), 2);
        sites_free(sites);
    }
    g_free(stack.frames);
}

static void test_a_site_never_queued_has_no_series(void **state)
{
    struct scene *scene = *state;
    int site = scene_site(scene, "A", "a.B.make:1");

    for (int second = 0; second < 10; second++) {
        scene_tally(scene, site)->freed += 100;
        scene_record(scene, second);
    }
    assert_null(sites_at(ledger_history(scene->ledger)->sites, site)->queued.points);
}

static void test_a_repeated_reading_is_not_a_new_point(void **state)
{
    struct scene *scene = *state;

    for (int second = 1; second < 5; second++)
        ledger_record(scene->ledger,
                      (struct snapshot){.time_s = second, .queue = {.read_at_s = 1, .length = 9}});
    assert_int_equal(scene_judge(scene)->queue.series.length, 1);
    assert_int_equal(scene_judge(scene)->queue.trend.direction, TREND_UNKNOWN);
}

static void test_ok_sites_rank_by_live_objects_then_by_name(void **state)
{
    struct scene *scene = *state;
    int later = scene_site(scene, "A", "a.B.z:1"), earlier = scene_site(scene, "A", "a.B.y:1");
    int busy = scene_site(scene, "A", "a.B.busy:1"), holder = scene_site(scene, "A", "a.B.holder:1");

    scene_site(scene, "A", "a.B.unused:1");
    scene_tally(scene, later)->live = 5;
    scene_tally(scene, earlier)->live = 5;
    scene_tally(scene, busy)->freed = 1000000;
    scene_tally(scene, holder)->live = 6;
    scene_record(scene, 0);

    const struct jvm_report *jvm = scene_judge(scene);
    const int expected[] = {holder, earlier, later, busy};

    assert_int_equal(jvm->sites->len, G_N_ELEMENTS(expected));
    for (guint rank = 0; rank < jvm->sites->len; rank++)
        assert_int_equal(ranked(jvm, rank)->index, expected[rank]);
    assert_false(report_has_suspect(scene->report));
}

static void test_globs_take_dots_slashes_and_wildcards(G_GNUC_UNUSED void **state)
{
    struct class_filter *filter = class_filter_new((const char *[]){"com/acme/*Conn", "a.?", "L/0x*", NULL});

    assert_true(class_filter_passes(filter, "com.acme.db.Pool$Conn"));
    assert_true(class_filter_passes(filter, "a.é"));
    assert_true(class_filter_passes(filter, "L/0x0800"));
    assert_false(class_filter_passes(filter, "com.acme.Connection"));
    assert_false(class_filter_passes(filter, "a.bc"));
    class_filter_free(filter);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_equal_origins_are_one_site),
        scene_test(test_origins_past_either_limit_fold),
        scene_test(test_a_site_never_queued_has_no_series),
        scene_test(test_a_repeated_reading_is_not_a_new_point),
        scene_test(test_ok_sites_rank_by_live_objects_then_by_name),
        cmocka_unit_test(test_globs_take_dots_slashes_and_wildcards),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
