#include "scene.h"

#include <math.h>

#include "judge/backlog.h"
#include "judge/trend.h"

static struct trend trend_of_queue(const struct series *length, const struct series *finalized)
{
    g_autoptr(GArray) none = g_array_new(false, false, 1);
    struct jvm_report jvm = {.queue = {.series = *length, .finalized = *finalized, .looked_at = none},
                             .sites = none};

    backlog_judge(&jvm);
    return jvm.queue.trend;
}

static struct trend trend_of(const uint64_t *lengths, guint count)
{
    struct series series = {0};

    for (guint i = 0; i < count; i++)
        series_add(&series, i, lengths[i], 256);

    struct trend trend = trend_of_queue(&series, &(struct series){0});

    series_clear(&series);
    return trend;
}

/* Of readings a second apart. */
#define TREND(...) trend_of((uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

static void test_a_few_seconds_show_clear_growth(G_GNUC_UNUSED void **state)
{
    assert_int_equal(TREND(0, 100, 200, 300).direction, TREND_GROWING);
    assert_int_equal(TREND(0, 100, 200, 300).per_second, 100);
    assert_int_equal(TREND(0, 0, 500, 1000).direction, TREND_GROWING);
    assert_int_equal(TREND(0, 0, 1000, 950, 1900, 1850).direction, TREND_GROWING);
    assert_int_equal(TREND(50000, 50400, 50800, 51200).direction, TREND_GROWING);
}

static void test_bursts_and_old_queues_are_not_growth(G_GNUC_UNUSED void **state)
{
    assert_int_equal(TREND(0, 0, 0, 5000).direction, TREND_LEVEL);
    assert_int_equal(TREND(0, 0, 5000, 4900, 4800).direction, TREND_SHRINKING);
    assert_int_equal(TREND(0, 2000, 5000, 4900, 4800, 4700, 4600).direction, TREND_SHRINKING);
    assert_int_equal(TREND(90000, 89000, 88000, 87000).per_second, -1000);
    assert_int_equal(TREND(90000, 80000, 70000, 70100, 70200).direction, TREND_SHRINKING);
    assert_int_equal(TREND(0, 900, 400, 0, 200, 400, 600).direction, TREND_LEVEL);
    assert_int_equal(TREND(0, 1, 2, 3).direction, TREND_LEVEL);
    assert_int_equal(TREND(0, 100, 200, 300, 0).direction, TREND_EMPTY);
    assert_int_equal(TREND(0, 100).direction, TREND_UNKNOWN);
}

static void test_growth_that_has_ended_is_no_longer_growth(G_GNUC_UNUSED void **state)
{
    struct series series = {0};

    for (int second = 0; second <= 70; second++)
        series_add(&series, second, second <= 60 ? second * 1000 : 60060 - second, 256);
    assert_int_equal(trend_of_queue(&series, &(struct series){0}).direction, TREND_SHRINKING);
    series_clear(&series);
}

static void test_growth_is_found_after_a_long_plateau(G_GNUC_UNUSED void **state)
{
    struct series series = {0};

    series_add(&series, 0, 0, 256);
    for (int second = 1; second <= 3640; second++)
        series_add(&series, second, 50000 + second % 2 + MAX(second - 3600, 0) * 100, 256);

    struct trend trend = trend_of_queue(&series, &(struct series){0});

    assert_int_equal(trend.direction, TREND_GROWING);
    assert_in_range(trend.per_second, 50, 110);
    series_clear(&series);
}

/* Each collection queues `load` times what the finalizer thread can do until the next. */
struct simulation {
    double period_s, service_per_s, load, length;
    double now_s, next_collection_s, finalized;
    struct series lengths, finalizations;
};

static struct simulation simulation_new(GRand *random, double least_load, double most_load)
{
    double period_s = exp(g_rand_double_range(random, log(0.1), log(20)));

    return (struct simulation){
        .period_s = period_s,
        .service_per_s = exp(g_rand_double_range(random, log(20), log(100000))),
        .load = g_rand_double_range(random, least_load, most_load),
        .next_collection_s = g_rand_double_range(random, 0, period_s),
    };
}

static void serve_until(struct simulation *queue, double time_s)
{
    double served = MIN(queue->length, (time_s - queue->now_s) * queue->service_per_s);

    queue->length -= served;
    queue->finalized += served;
    queue->now_s = time_s;
}

static struct trend read_at(struct simulation *queue, double time_s)
{
    while (queue->next_collection_s <= time_s) {
        serve_until(queue, queue->next_collection_s);
        queue->length += queue->load * queue->service_per_s * queue->period_s;
        queue->next_collection_s += queue->period_s;
    }
    serve_until(queue, time_s);
    series_add(&queue->lengths, time_s, queue->length, 256);
    series_add(&queue->finalizations, time_s, queue->finalized, 256);
    return trend_of_queue(&queue->lengths, &queue->finalizations);
}

static void simulation_clear(struct simulation *queue)
{
    series_clear(&queue->lengths);
    series_clear(&queue->finalizations);
}

static void test_a_finalizer_that_keeps_up_never_shows_growth(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (int run = 0; run < 1000; run++) {
        struct simulation queue = simulation_new(random, 0.05, 0.95);

        queue.length = run % 2 * queue.service_per_s * 100;
        for (int second = 0; second < 120; second++)
            assert_int_not_equal(read_at(&queue, second).direction, TREND_GROWING);
        simulation_clear(&queue);
    }
}

static void test_an_overloaded_finalizer_always_shows_growth(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(3);

    for (int run = 0; run < 200; run++) {
        struct simulation queue = simulation_new(random, 2, 10);
        double truth = (queue.load - 1) * queue.service_per_s;
        struct trend trend = {0};

        for (int second = 0; second < 400; second++) {
            trend = read_at(&queue, second);
            if (second >= 3 + 4 * queue.period_s)
                assert_int_equal(trend.direction, TREND_GROWING);
        }
        assert_in_range(100 * trend.per_second / truth, 85, 115);
        simulation_clear(&queue);
    }
}

static void test_one_step_of_work_makes_no_leak_of_a_cache_that_has_filled(G_GNUC_UNUSED void **state)
{
    static const double BLOCKS[] = {0,    0,    2100, 9800, 9400,  7200,  9300,
                                    7100, 7500, 8100, 9300, 10400, 11600, 10500};
    struct standard standard = {
        .patience_s = 10, .longest_patience_s = 600, .fewest_rises = 3, .may_level_off = true};
    struct reading readings[G_N_ELEMENTS(BLOCKS)];

    for (guint i = 0; i < G_N_ELEMENTS(readings); i++)
        readings[i] = (struct reading){4 * i, i < 3 ? 0 : 40, .value = BLOCKS[i]};
    assert_int_not_equal(trend_judge(readings, G_N_ELEMENTS(readings), &standard).verdict, VERDICT_LEAK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_few_seconds_show_clear_growth),
        cmocka_unit_test(test_bursts_and_old_queues_are_not_growth),
        cmocka_unit_test(test_growth_that_has_ended_is_no_longer_growth),
        cmocka_unit_test(test_growth_is_found_after_a_long_plateau),
        cmocka_unit_test(test_a_finalizer_that_keeps_up_never_shows_growth),
        cmocka_unit_test(test_an_overloaded_finalizer_always_shows_growth),
        cmocka_unit_test(test_one_step_of_work_makes_no_leak_of_a_cache_that_has_filled),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
