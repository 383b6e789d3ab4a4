#include "scene.h"

#include "ledger/ranking.h"

static void test_sites_behind_a_blocker_lead_and_the_blocker_follows(void **state)
{
    struct scene *scene = *state;
    int blocker = scene_site(scene, "Blocker", "a.B.block:1"), holder = scene_site(scene, "R", "a.B.hold:1");
    int one = scene_site(scene, "R", "a.B.one:1"), many = scene_site(scene, "R", "a.B.many:1");

    scene_record(scene, 0);
    scene_block(scene, "Blocker", blocker);
    scene_tally(scene, holder)->live = 1000;
    scene_tally(scene, one)->queued = 1;
    scene_tally(scene, many)->queued = 99;
    scene_record(scene, 2);

    const struct jvm_report *jvm = scene_judge(scene);
    const int expected[] = {many, one, blocker, holder};

    for (guint rank = 0; rank < G_N_ELEMENTS(expected); rank++) {
        assert_int_equal(ranked(jvm, rank)->index, expected[rank]);
        assert_int_equal(ranked(jvm, rank)->verdict, expected[rank] == holder ? VERDICT_OK : VERDICT_BACKLOG);
        assert_int_equal(ranked(jvm, rank)->blocker, expected[rank] == blocker);
    }
    assert_float_equal(jvm->queue.trend.per_second, 50, 0.001);
    assert_float_equal(ranked(jvm, 0)->growth_share, 0.99, 0.001);
    assert_float_equal(ranked(jvm, 2)->growth_share, 0, 0.001);
}

static void test_a_lone_blocker_is_a_suspect(void **state)
{
    struct scene *scene = *state;

    scene_block(scene, "Blocker", scene_site(scene, "Blocker", "a.B.block:1"));
    scene_record(scene, 2);
    assert_int_equal(ranked(scene_judge(scene), 0)->verdict, VERDICT_BACKLOG);
}

static void test_a_blocker_older_than_the_attach_is_a_suspect(void **state)
{
    struct scene *scene = *state;

    scene_block(scene, "Blocker", NO_SITE);
    scene_record(scene, 2);
    assert_null(scene_judge(scene)->queue.finalizing_origin);
    assert_true(report_has_suspect(scene->report));
}

static void test_only_sites_that_pile_up_share_a_slow_backlog(void **state)
{
    struct scene *scene = *state;
    int big = scene_site(scene, "R", "a.B.big:1"), small = scene_site(scene, "R", "a.B.small:1");
    int stray = scene_site(scene, "R", "a.B.stray:1"), burst = scene_site(scene, "R", "a.B.burst:1");

    for (int second = 0; second <= 9; second++) {
        scene_tally(scene, big)->queued = second * 750;
        scene_tally(scene, small)->queued = second * 250;
        scene_tally(scene, stray)->queued = second / 3 - second / 9;
        scene_tally(scene, burst)->queued = second ? 50 : 0;
        scene_record(scene, second);
    }

    const struct jvm_report *jvm = scene_judge(scene);

    assert_int_equal(ranked(jvm, 0)->index, big);
    assert_float_equal(ranked(jvm, 0)->growth_share, 0.75, 0.01);
    assert_int_equal(ranked(jvm, 1)->index, small);
    assert_int_equal(ranked(jvm, 1)->verdict, VERDICT_BACKLOG);
    assert_int_equal(ranked(jvm, 2)->verdict, VERDICT_OK);
}

static void test_a_site_that_joins_a_backlog_late_is_found(void **state)
{
    struct scene *scene = *state;
    int late = scene_site(scene, "R", "a.B.late:1");

    for (int second = 0; second <= 60; second++) {
        scene_untracked(scene, "Old", second * 100ULL);
        scene_tally(scene, late)->queued = MAX(second - 50, 0) * 100ULL;
        scene_record(scene, second);
    }
    assert_int_equal(ranked(scene_judge(scene), 0)->verdict, VERDICT_BACKLOG);
}

static void test_a_site_rising_in_a_shrinking_queue_is_ok(void **state)
{
    struct scene *scene = *state;
    int site = scene_site(scene, "R", "a.B.make:1");

    for (int second = 0; second <= 5; second++) {
        scene_untracked(scene, "Old", 90000 - second * 1000);
        scene_tally(scene, site)->queued = second * 100ULL;
        scene_record(scene, second);
    }
    assert_int_equal(ranked(scene_judge(scene), 0)->verdict, VERDICT_OK);
    assert_false(report_has_suspect(scene->report));
}

static void test_a_queue_growing_with_untracked_objects_is_a_suspect(void **state)
{
    struct scene *scene = *state;

    for (int second = 0; second <= 3; second++) {
        scene_untracked(scene, "Old", 1000 + second * 100);
        scene_record(scene, second);
    }
    assert_int_equal(scene_judge(scene)->sites->len, 0);
    assert_true(report_has_suspect(scene->report));
}

static void test_a_leak_ranks_above_stray_objects_behind_a_blocker(G_GNUC_UNUSED void **state)
{
    const struct finding in_order[] = {
        {.sum = {.verdict = VERDICT_BACKLOG, .tally.queued = 1, .blocker = true}},
        {.sum = {.verdict = VERDICT_BACKLOG, .tally.queued = 10, .index = 1}},
        {.sum = {.verdict = VERDICT_LEAK, .index = 2}},
        {.sum = {.verdict = VERDICT_BACKLOG, .tally.queued = 9, .index = 3}},
        {.sum = {.verdict = VERDICT_UNCONFIRMED, .index = 4}},
    };
    g_autoptr(GArray) findings = g_array_new(false, false, sizeof(struct finding));

    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++)
        g_array_prepend_vals(findings, &in_order[i], 1);
    rank_findings(findings);
    for (guint i = 0; i < findings->len; i++)
        assert_int_equal(g_array_index(findings, struct finding, i).sum.index, i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_sites_behind_a_blocker_lead_and_the_blocker_follows),
        cmocka_unit_test(test_a_leak_ranks_above_stray_objects_behind_a_blocker),
        scene_test(test_a_lone_blocker_is_a_suspect),
        scene_test(test_a_blocker_older_than_the_attach_is_a_suspect),
        scene_test(test_only_sites_that_pile_up_share_a_slow_backlog),
        scene_test(test_a_site_that_joins_a_backlog_late_is_found),
        scene_test(test_a_site_rising_in_a_shrinking_queue_is_ok),
        scene_test(test_a_queue_growing_with_untracked_objects_is_a_suspect),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
