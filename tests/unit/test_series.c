#include "scene.h"

#include "ledger/series.h"

static void test_a_level_count_takes_two_points(G_GNUC_UNUSED void **state)
{
    struct series series = {0};

    for (int second = 0; second <= 1000; second++)
        series_add(&series, second, 7, 16);
    assert_int_equal(series.length, 2);
    assert_int_equal(series_last(&series).time_s, 1000);
    assert_int_equal(series_floor(&series, 400, 500).value, 7);
    series_clear(&series);
}

static void test_thinning_keeps_ends_extremes_and_every_era(G_GNUC_UNUSED void **state)
{
    enum {
        SECONDS = 200000,
        LIMIT = 48
    };
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    struct series series = {0};
    uint64_t peak = 0;

    for (int second = 0; second <= SECONDS; second++) {
        uint64_t value = second == 5000 ? 3 : second == 6000 ? 9999 : g_rand_int_range(random, 100, 200);

        series_add(&series, second, value, LIMIT);
    }
    assert_int_equal(series.length, LIMIT);
    assert_int_equal(series.points[0].time_s, 0);
    assert_int_equal(series_last(&series).time_s, SECONDS);
    assert_int_equal(series_floor(&series, 0, SECONDS).value, 3);
    for (guint i = 1; i < series.length; i++) {
        double gap_s = series.points[i].time_s - series.points[i - 1].time_s;

        assert_in_range(gap_s, 1, 2 + 2 * (SECONDS - series.points[i].time_s));
        peak = MAX(peak, series.points[i].peak);
    }
    assert_int_equal(peak, 9999);
    series_clear(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_level_count_takes_two_points),
        cmocka_unit_test(test_thinning_keeps_ends_extremes_and_every_era),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
