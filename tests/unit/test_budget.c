/* The arithmetic of the budget, under a steward and probes that are simulated in steps of a millisecond. */
#include "scene.h"

#include <math.h>

#include "trace/budget/budget.h"
#include "trace/budget/crews.h"

#define STEP_S 0.001
#define SHARE 0.02
#define CREW_MEMORY (CREW_FIRST_OF_HANDLES + 1)
#define CREW_ZLIB (CREW_MEMORY + 2)
#define CREW_DESCRIPTORS (CREW_ZLIB + 2)
#define TOGGLE_S 0.001

struct trial {
    struct budget budget;
    double demand[CREWS], cores, delay;
    double spent_s[CREWS], worst_second_s;
    int rests[CREWS];
};

static double spend(struct trial *trial, enum crew crew, struct spending *spending)
{
    struct account *account = &trial->budget.accounts[crew];
    double cost_s = account->is_resting ? 0 : trial->demand[crew] * STEP_S;
    double short_s = CLAMP(cost_s - account->balance_s - account->rate * STEP_S, 0, cost_s);

    if (short_s && trial->budget.reserve_s - short_s >= budget_reserve_floor_s(&trial->budget, crew)) {
        spending->borrowed_s[crew] = short_s;
    } else if (short_s) {
        account->toggle_s = TOGGLE_S;
        cost_s += TOGGLE_S;
        trial->rests[crew]++;
        budget_begin_rest(&trial->budget, crew, g_random_double());
    } else if (account->is_resting && !account->is_idle &&
               budget_rest_left_s(&trial->budget, crew) < STEP_S) {
        budget_end_rest(&trial->budget, crew);
    }
    trial->spent_s[crew] += cost_s;
    return spending->spent_s[crew] = cost_s;
}

/* Returns the share of a core that was spent. */
static double run(struct trial *trial, int seconds)
{
    double all_s = 0;

    memset(trial->spent_s, 0, sizeof(trial->spent_s));
    for (int second = 0; second < seconds; second++) {
        double second_s = 0;

        for (int step = 0; step < lround(1 / STEP_S); step++) {
            struct spending spending = {STEP_S, .jvm_s = trial->cores * STEP_S,
                                        .delayed_s = step ? 0 : trial->delay};

            for (enum crew crew = 0; crew < CREWS; crew++)
                second_s += spend(trial, crew, &spending);
            budget_review(&trial->budget, &spending);
        }
        trial->worst_second_s = MAX(trial->worst_second_s, second_s);
        all_s += second_s;
    }
    return all_s / seconds;
}

static void assert_between(double value, double least, double most)
{
    if (value < least || value > most)
        print_error("%g is not from %g to %g\n", value, least, most);
    assert_true(value >= least && value <= most);
}

static void test_a_flood_keeps_to_the_ordinary_share_and_spoils_no_second(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .cores = 1, .demand[CREW_MEMORY] = 0.9,
                          .demand[CREW_SAMPLES] = 0.03};

    run(&trial, 5);
    assert_between(run(&trial, 30), 0.004, 0.0055);
    assert_between(trial.worst_second_s, 0.04, 0.08);
}

static void test_a_quiet_crew_never_rests_beside_a_flood(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE),
                          .cores = 1,
                          .demand[CREW_MEMORY] = 0.9,
                          .demand[CREW_SAMPLES] = 0.03,
                          .demand[CREW_DESCRIPTORS] = 0.001,
                          .demand[CREW_COLLECTIONS] = 0.005};

    run(&trial, 60);
    assert_int_equal(trial.rests[CREW_DESCRIPTORS] + trial.rests[CREW_COLLECTIONS], 0);
    assert_true(trial.rests[CREW_MEMORY] > 5 && trial.rests[CREW_SAMPLES] > 5);
}

static void test_a_growing_resource_gets_what_is_held_back(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .cores = 1, .demand[CREW_ZLIB] = 0.9,
                          .demand[CREW_COLLECTIONS] = 0.005};

    trial.budget.accounts[CREW_ZLIB].is_urgent = true;
    run(&trial, 20);
    assert_between(run(&trial, 30), 0.016, 0.0205);
    assert_int_equal(trial.rests[CREW_COLLECTIONS], 0);
}

static void test_a_resource_without_probes_on_its_release_gets_less(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .cores = 1};
    enum crew crew = acquisitions_of(SPACE_THREAD);

    trial.demand[crew] = 0.2;
    trial.budget.accounts[crew].is_idle = false;
    trial.budget.accounts[crew].is_urgent = true;
    run(&trial, 20);
    assert_between(run(&trial, 30), 0.008, 0.0115);
    trial.budget.accounts[releases_of(SPACE_THREAD)].is_idle = false;
    run(&trial, 20);
    assert_between(run(&trial, 30), 0.016, 0.0205);
}

static void test_the_delays_of_surveys_come_out_of_the_share(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .demand[CREW_ZLIB] = 0.2, .cores = 1, .delay = 0.005};

    trial.budget.accounts[CREW_ZLIB].is_urgent = true;
    run(&trial, 20);
    assert_between(run(&trial, 30) + trial.delay, 0.016, 0.0205);
    trial.delay = 1;
    assert_between(run(&trial, 30), 0.006, 0.011);
}

static void test_the_share_is_of_the_cores_that_the_jvm_uses(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .demand[CREW_OBJECTS] = 0.02, .cores = 16};

    run(&trial, 20);
    assert_int_equal(trial.rests[CREW_OBJECTS], 0);
    trial.cores = 0.1;
    run(&trial, 20);
    assert_between(run(&trial, 20), 0.0005, 0.002);
}

static void test_the_whole_cpu_buys_exactness(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(1), .demand[CREW_MEMORY] = 0.99, .cores = 1};

    run(&trial, 60);
    assert_int_equal(trial.rests[CREW_MEMORY], 0);
}

static void test_no_mixture_of_crews_passes_the_share(void **state G_GNUC_UNUSED)
{
    for (guint32 seed = 0; seed < 10; seed++) {
        struct trial trial = {budget_new(SHARE), .cores = 1};

        g_random_set_seed(seed);
        for (enum crew crew = 0; crew < CREWS; crew++) {
            trial.demand[crew] = g_random_boolean() ? pow(10, g_random_double_range(-4, -0.5)) : 0;
            trial.budget.accounts[crew].is_urgent = crew >= CREW_MEMORY && g_random_boolean();
            if (crew_is_armed_by_growth(crew))
                budget_begin_rest(&trial.budget, crew, 0);
        }
        run(&trial, 3); /* before any account can be seen to grow */
        for (enum crew crew = releases_of(FIRST_ARMED_SPACE); crew < CREWS; crew++)
            trial.budget.accounts[crew].is_idle = !trial.budget.accounts[crew].is_urgent;
        run(&trial, 10);
        assert_between(run(&trial, 30), 0, 1.1 * SHARE);
        assert_between(trial.worst_second_s, 0, 0.1);
    }
}

static void test_probes_that_came_off_late_are_back_within_20_seconds(void **state G_GNUC_UNUSED)
{
    struct trial trial = {budget_new(SHARE), .cores = 0.2, .demand[CREW_ZLIB] = 0.2};
    int rests;

    run(&trial, 20);
    trial.budget.accounts[CREW_ZLIB].balance_s = -0.05;
    run(&trial, 1);
    rests = trial.rests[CREW_ZLIB];
    assert_between(run(&trial, 19), 0, 0.005);
    assert_true(trial.rests[CREW_ZLIB] > rests);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_flood_keeps_to_the_ordinary_share_and_spoils_no_second),
        cmocka_unit_test(test_a_quiet_crew_never_rests_beside_a_flood),
        cmocka_unit_test(test_a_growing_resource_gets_what_is_held_back),
        cmocka_unit_test(test_probes_that_came_off_late_are_back_within_20_seconds),
        cmocka_unit_test(test_a_resource_without_probes_on_its_release_gets_less),
        cmocka_unit_test(test_the_delays_of_surveys_come_out_of_the_share),
        cmocka_unit_test(test_the_share_is_of_the_cores_that_the_jvm_uses),
        cmocka_unit_test(test_the_whole_cpu_buys_exactness),
        cmocka_unit_test(test_no_mixture_of_crews_passes_the_share),
    };

    g_random_set_seed(1);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
