/* Verdicts that depend on what else grows, or on what the site did earlier. */
#include "simulation.h"

enum {
    SEEDS = 100,
    ACTORS = 3
};

#define LEAK (1U << VERDICT_LEAK)
#define UNCONFIRMED (1U << VERDICT_UNCONFIRMED)
#define OK (1U << VERDICT_OK)

struct role {
    unsigned verdicts; /* that are right for it; 0 ends the cast */
    struct habit habit;
};

struct play {
    const char *name;
    guint steps;
    enum source source;
    struct role cast[ACTORS];
    double unseen_bytes;
};

static enum verdict verdict_of(const struct jvm_report *jvm, int site)
{
    guint rank = 0;

    while (ranked(jvm, rank)->index != site)
        rank++;
    return ranked(jvm, rank)->verdict;
}

/* With odd seeds all the sites share a line. */
static bool is_judged_rightly(const struct play *play, guint seed)
{
    g_autoptr(Simulation) simulation = simulation_new(seed);
    int sites[ACTORS];
    guint count = 0;

    simulation->floor_noise_bytes = 1e6;
    simulation->unseen_bytes = play->unseen_bytes;
    for (; count < ACTORS && play->cast[count].verdicts; count++) {
        g_autofree char *frames = g_strdup_printf("app.A.make:%u app.B.call:%u", seed % 2 ? 0 : count, count);

        sites[count] = simulation_site(simulation, play->source, "A", frames, play->cast[count].habit);
    }

    const struct jvm_report *jvm = simulation_run(simulation, play->steps);

    for (guint i = 0; i < count; i++)
        if (!(play->cast[i].verdicts & 1U << verdict_of(jvm, sites[i])))
            return false;
    return true;
}

static void perform(const struct play *plays, guint count)
{
    guint failures = 0;

    for (const struct play *play = plays; play < plays + count; play++) {
        guint right = 0;

        for (guint seed = 1; seed <= SEEDS; seed++)
            right += is_judged_rightly(play, seed);
        if (right < SEEDS * 0.97) {
            print_error("%s, after %u steps: right with %u of %d seeds\n", play->name, play->steps, right,
                        SEEDS);
            failures++;
        }
    }
    assert_int_equal(failures, 0);
}

#define RING(pace)                                                                                           \
    {                                                                                                        \
        .kept = (pace), .full_at_attach = true                                                               \
    }

static void test_the_total_is_divided_among_the_sites(G_GNUC_UNUSED void **state)
{
    static const struct play PLAYS[] = {
        {"a faster ring",
         13,
         SOURCE_SAMPLED,
         {{LEAK | UNCONFIRMED, {.kept = 50}}, {UNCONFIRMED, RING(70)}},
         0},
        {"a far faster ring", 13, SOURCE_SAMPLED, {{LEAK, {.kept = 15}}, {UNCONFIRMED, RING(150)}}, 0},
        {"a slower ring", 13, SOURCE_SAMPLED, {{LEAK, {.kept = 60}}, {UNCONFIRMED, RING(30)}}, 0},
        {"a ring as fast", 13, SOURCE_SAMPLED, {{UNCONFIRMED, {.kept = 200}}, {UNCONFIRMED, RING(200)}}, 0},
        {"two leaks", 13, SOURCE_SAMPLED, {{LEAK, {.kept = 100}}, {LEAK, {.kept = 10}}}, 0},
        {"two leaks and a ring",
         13,
         SOURCE_SAMPLED,
         {{LEAK, {.kept = 40}}, {LEAK, {.kept = 20}}, {UNCONFIRMED, RING(150)}},
         0},
        {"a late leak", 40, SOURCE_SAMPLED, {{LEAK, {.kept = 40, .from = 22}}, {UNCONFIRMED, RING(70)}}, 0},
        {"an unseen leak too", 13, SOURCE_SAMPLED, {{LEAK, {.kept = 20}}, {UNCONFIRMED, RING(150)}}, 1e7},
        {"only an unseen leak", 13, SOURCE_SAMPLED, {{UNCONFIRMED, RING(200)}}, 5.5e7},
        {"an estimate that reads high",
         13,
         SOURCE_SAMPLED,
         {{LEAK, {.kept = 400}}, {LEAK | UNCONFIRMED, {.kept = 20}}},
         -5.5e7},
        {"small owners of much", 13, SOURCE_USDT, {{LEAK, {.kept = 50}}, {LEAK, {.kept = 20}}}, 1e7},
        {"resources",
         13,
         SOURCE_FINALIZABLE,
         {{LEAK | UNCONFIRMED, {.kept = 50}}, {UNCONFIRMED, RING(75)}},
         0},
    };

    perform(PLAYS, G_N_ELEMENTS(PLAYS));
}

static void test_one_fall_does_not_hide_a_leak(G_GNUC_UNUSED void **state)
{
    static const struct play PLAYS[] = {
        {"below its peak",
         16,
         SOURCE_SAMPLED,
         {{UNCONFIRMED, {.kept = 20, .hoard = 400, .cleared_at = 4}}},
         0},
        {"past its peak", 32, SOURCE_SAMPLED, {{LEAK, {.kept = 20, .hoard = 300, .cleared_at = 4}}}, 0},
        {"a late fall", 32, SOURCE_SAMPLED, {{UNCONFIRMED, {.kept = 20, .cleared_at = 18}}}, 0},
        {"a second tooth", 24, SOURCE_SAMPLED, {{OK | UNCONFIRMED, {.kept = 30, .cleared_every = 12}}}, 0},
        {"a third tooth", 30, SOURCE_SAMPLED, {{OK, {.kept = 30, .cleared_every = 10}}}, 0},
        {"many teeth", 370, SOURCE_SAMPLED, {{OK, {.kept = 5, .cleared_every = 37}}}, 0},
    };

    perform(PLAYS, G_N_ELEMENTS(PLAYS));
}

static void test_a_pause_does_not_hide_a_leak(G_GNUC_UNUSED void **state)
{
    for (guint steps = 7; steps < 40; steps++) {
        const struct play plays[] = {
            {"a job", steps, SOURCE_SAMPLED, {{LEAK | UNCONFIRMED, {.kept = 60, .from = 1, .every = 5}}}, 0},
            {"a job that ended",
             steps + 18,
             SOURCE_SAMPLED,
             {{OK, {.kept = 60, .until = 12, .every = 5}}},
             0},
            {"a warm-up", steps + 2, SOURCE_SAMPLED, {{OK, {.kept = 30, .until = 6}}}, 0},
        };

        perform(plays, G_N_ELEMENTS(plays));
    }
}

/* About one in twenty wavers enough for a suspicion even if steps and recoveries count for nothing. */
static void test_wavering_is_not_taken_for_steps(G_GNUC_UNUSED void **state)
{
    static const struct play CACHE = {
        "a filled cache", 20, SOURCE_SAMPLED, {{OK, {.kept = 40, .lifetime = 3}}}, 0};
    guint right = 0;

    for (guint seed = 1; seed <= 10 * SEEDS; seed++)
        right += is_judged_rightly(&CACHE, seed);
    assert_in_range(right, 10 * SEEDS * 0.95, 10 * SEEDS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_total_is_divided_among_the_sites),
        cmocka_unit_test(test_one_fall_does_not_hide_a_leak),
        cmocka_unit_test(test_a_pause_does_not_hide_a_leak),
        cmocka_unit_test(test_wavering_is_not_taken_for_steps),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
