#include "scene.h"

#include "trace/cpu_guard.h"
#include "trace/sampling_guard.h"

#define SHARE 0.05

struct run {
    struct cpu_guard guard;
    double jvm_s, captures_s;
};

/* The JVM keeps one core busy, and capturing everything would take `demand` of it. Returns what we took. */
static double run_for(struct run *run, int seconds, double demand)
{
    double before_s = run->captures_s;

    for (int i = 0; i < seconds; i++) {
        run->jvm_s += 1;
        run->captures_s += demand / (1 << run->guard.tosses);
        cpu_guard_review(&run->guard, run->jvm_s, run->captures_s);
    }
    return (run->captures_s - before_s) / seconds;
}

static void test_a_burst_stays_exact_and_a_flood_keeps_to_the_share(G_GNUC_UNUSED void **state)
{
    struct run run = {.guard = cpu_guard_new(SHARE)};

    assert_float_equal(run_for(&run, 50, 0.6), 0.6, 1e-6);
    run_for(&run, 10, 0.6);
    assert_in_range(run_for(&run, 1000, 0.6) * 1000, SHARE * 500, SHARE * 1000);
    run_for(&run, 1, 0.01);
    assert_int_equal(run.guard.tosses, 0);
}

/* Over periods of a second, in which the JVM keeps `cores` busy. Returns the traps that we took in each. */
static double trap_for(struct sampling_guard *guard, int seconds, double cores, double traps,
                       double outside_traps)
{
    double taken = 0;

    for (int i = 0; i < seconds; i++) {
        double duty = guard->duty;

        taken += traps * duty;
        sampling_guard_review(guard,
                              (struct shift_reading){duty, cores * duty, traps * duty, outside_traps * duty,
                                                     MIN(traps, guard->samples_per_s)});
    }
    return taken / seconds;
}

static void test_sampling_rests_only_while_its_traps_cost_too_much(G_GNUC_UNUSED void **state)
{
    struct sampling_guard guard = sampling_guard_new(SHARE);

    assert_float_equal(trap_for(&guard, 100, 0.01, 19000, 0), 19000, 1);
    assert_float_equal(trap_for(&guard, 100, 4, 79000, 0), 79000, 1);
    assert_float_equal(trap_for(&guard, 8, 1, 100000, 0), 100000, 1);
    trap_for(&guard, 5, 1, 100000, 0);
    assert_float_equal(trap_for(&guard, 100, 1, 100000, 10000), 20000, 200);
    assert_true(guard.spares_large);
    trap_for(&guard, 1, 1, 100000, 90000);
    assert_false(guard.spares_large);
    trap_for(&guard, 1, 1, 1000, 0);
    assert_float_equal(guard.duty, 1, 0);
}

static void test_a_long_flood_of_samples_is_kept_in_proportion_to_the_busy_cores(G_GNUC_UNUSED void **state)
{
    struct sampling_guard guard = sampling_guard_new(SHARE), generous = sampling_guard_new(4 * SHARE);

    trap_for(&guard, 15, 1, 5000, 0);
    assert_float_equal(guard.samples_per_s, 1000, 0);
    trap_for(&guard, 10, 1, 5000, 0);
    assert_float_equal(guard.samples_per_s, 250, 0);
    trap_for(&guard, 1, 0.1, 5000, 0);
    assert_float_equal(guard.samples_per_s, 250, 0);
    trap_for(&guard, 10, 3, 5000, 0);
    assert_float_equal(guard.samples_per_s, 750, 0);
    trap_for(&generous, 100, 1, 5000, 0);
    assert_float_equal(generous.samples_per_s, 1000, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_burst_stays_exact_and_a_flood_keeps_to_the_share),
        cmocka_unit_test(test_sampling_rests_only_while_its_traps_cost_too_much),
        cmocka_unit_test(test_a_long_flood_of_samples_is_kept_in_proportion_to_the_busy_cores),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
