#include "scene.h"

#include "trace/cpu_guard.h"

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

/* The same for traps, over periods of a second. */
static double trap_for(struct trap_guard *guard, int seconds, double demand)
{
    double spent_s = 0;

    for (int i = 0; i < seconds; i++) {
        spent_s += demand * guard->duty;
        trap_guard_review(guard, guard->duty, demand * guard->duty);
    }
    return spent_s / seconds;
}

static void test_sampling_rests_only_while_its_traps_pass_the_share(G_GNUC_UNUSED void **state)
{
    struct trap_guard guard = trap_guard_new(SHARE);

    assert_float_equal(trap_for(&guard, 100, 0.04), 0.04, 1e-6);
    assert_float_equal(trap_for(&guard, 3, 0.3), 0.3, 1e-6);
    trap_for(&guard, 5, 0.3);
    assert_float_equal(trap_for(&guard, 100, 0.3), SHARE, 1e-3);
    trap_for(&guard, 1, 0.04);
    assert_float_equal(guard.duty, 1, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_burst_stays_exact_and_a_flood_keeps_to_the_share),
        cmocka_unit_test(test_sampling_rests_only_while_its_traps_pass_the_share),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
