#include "simulation.h"

enum {
    SEEDS = 100
};

static const struct habit GARBAGE = {.garbage = 3};
static const struct habit CACHE = {.kept = 130, .lifetime = 1};

static guint count_verdicts(const struct jvm_report *jvm, enum verdict verdict)
{
    guint count = 0;

    for (guint i = 0; i < jvm->sites->len; i++)
        count += ranked(jvm, i)->verdict == verdict;
    return count;
}

static bool complain_if(bool wrong, const char *name, guint convictions)
{
    if (wrong)
        print_error("%s: a leak with %u of %d seeds\n", name, convictions, SEEDS);
    return wrong;
}

static bool leaks_alone(const struct jvm_report *jvm, int site)
{
    return ranked(jvm, 0)->index == site && ranked(jvm, 0)->verdict == VERDICT_LEAK &&
           count_verdicts(jvm, VERDICT_LEAK) == 1;
}

static void test_only_the_leaking_caller_of_a_factory_is_blamed(G_GNUC_UNUSED void **state)
{
    for (guint seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Simulation) simulation = simulation_new(seed);
        int leak = simulation_callers(simulation, 1, (struct habit){.kept = 15});

        simulation->dead_bytes = seed % 2 ? 1.5e7 : 0;
        simulation_callers(simulation, 1, CACHE);
        simulation_callers(simulation, 100, GARBAGE);
        simulation_callers(simulation, 20, (struct habit){.kept = 0.3, .garbage = 3, .lifetime = 1});
        assert_true(leaks_alone(simulation_run(simulation, 8), leak));
    }
}

static void test_leaks_are_found(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        enum source source;
        guint steps;
        struct habit habit;
        double floor_noise_bytes;
    } CASES[] = {
        {"four collections", SOURCE_SAMPLED, 4, {.kept = 60}, 1e6},
        {"a small share of a busy line", SOURCE_SAMPLED, 12, {.kept = 20, .garbage = 400}, 1e6},
        {"a noisy floor", SOURCE_SAMPLED, 60, {.kept = 5}, 3e7},
        {"a late start", SOURCE_SAMPLED, 200, {.kept = 5, .from = 150}, 1e6},
        {"a slow drip", SOURCE_SAMPLED, 1000, {.kept = 0.2}, 1e7},
        {"a few resources", SOURCE_FINALIZABLE, 8, {.kept = 10}, 3e7},
        {"a chosen class", SOURCE_USDT, 6, {.kept = 200}, 100},
    };
    guint failures = 0;

    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        guint found = 0;

        for (guint seed = 1; seed <= SEEDS; seed++) {
            g_autoptr(Simulation) simulation = simulation_new(seed);
            int leak = simulation_site(simulation, CASES[i].source, "A", "app.Leak.add:1", CASES[i].habit);

            simulation->floor_noise_bytes = CASES[i].floor_noise_bytes;
            if (CASES[i].source != SOURCE_USDT)
                simulation_callers(simulation, 1, (struct habit){.kept = 30, .lifetime = 1});
            found += leaks_alone(simulation_run(simulation, CASES[i].steps), leak);
        }
        failures += complain_if(found < SEEDS * 0.97, CASES[i].name, found);
    }
    assert_int_equal(failures, 0);
}

static void test_look_alikes_are_cleared(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *name;
        struct habit habit;
        guint steps;
        bool beside_a_leak; /* then the heap grows, and cannot clear it */
    } CASES[] = {
        {"a warm-up", {.kept = 60, .until = 6}, 10, true},
        {"a cache that fills and turns over", {.kept = 40, .lifetime = 4}, 12, true},
        {"a full cache", {.kept = 100, .lifetime = 1}, 4, true},
        {"a sawtooth", {.kept = 30, .cleared_every = 8}, 24, true},
        {"a sawtooth seen for long", {.kept = 5, .cleared_every = 37}, 370, true},
        {"short-lived threads", {.kept = 2, .garbage = 50, .lifetime = 1}, 30, true},
        {"a cache older than the attach", {.kept = 15, .full_at_attach = true}, 8, false},
    };
    guint failures = 0;

    for (guint i = 0; i < G_N_ELEMENTS(CASES); i++) {
        guint blamed = 0;

        for (guint seed = 1; seed <= SEEDS; seed++) {
            g_autoptr(Simulation) simulation = simulation_new(seed);
            int site = simulation_callers(simulation, 1, CASES[i].habit);

            simulation->floor_noise_bytes = 1e7;
            if (CASES[i].beside_a_leak)
                simulation_callers(simulation, 1, (struct habit){.kept = 40});

            const struct jvm_report *jvm = simulation_run(simulation, CASES[i].steps);

            for (guint rank = 0; rank < jvm->sites->len; rank++)
                blamed += ranked(jvm, rank)->index == site && ranked(jvm, rank)->verdict == VERDICT_LEAK;
        }
        failures += complain_if(blamed, CASES[i].name, blamed);
    }
    assert_int_equal(failures, 0);
}

/* At the fourth collection the cache has just filled, and G1's garbage keeps the heap's floor rising. */
static void test_a_cache_that_has_just_filled_is_rarely_convicted(G_GNUC_UNUSED void **state)
{
    guint convictions = 0;

    for (guint seed = 1; seed <= 10 * SEEDS; seed++) {
        g_autoptr(Simulation) simulation = simulation_new(seed);

        simulation->unseen_bytes = 2e7;
        simulation_callers(simulation, 1, (struct habit){.kept = 60, .lifetime = 3});
        convictions += count_verdicts(simulation_run(simulation, 4), VERDICT_LEAK);
    }
    assert_in_range(convictions, 0, 4);
}

static void test_a_leak_spread_over_many_stacks_is_one_finding(G_GNUC_UNUSED void **state)
{
    for (guint seed = 1; seed <= SEEDS; seed++) {
        g_autoptr(Simulation) simulation = simulation_new(seed);
        int cache = simulation_callers(simulation, 1, (struct habit){.kept = 100, .until = 1});

        simulation_callers(simulation, 20, GARBAGE);

        int first_leak = simulation_callers(simulation, 200, (struct habit){.kept = 0.1});
        const struct jvm_report *jvm = simulation_run(simulation, 8);
        const struct finding *finding = &g_array_index(jvm->findings, struct finding, 0);

        assert_int_equal(finding->sum.verdict, VERDICT_LEAK);
        assert_int_equal(finding->sites->len, count_verdicts(jvm, VERDICT_LEAK));
        assert_in_range(finding->sites->len, 70, 200);
        for (guint rank = 0; rank < finding->sites->len; rank++)
            assert_true(ranked(jvm, rank)->index >= first_leak && ranked(jvm, rank)->index != cache);
    }
}

static void test_one_array_that_keeps_doubling_is_a_leak(void **state)
{
    struct scene *scene = *state;
    struct origin origin = {"char[]", SOURCE_SAMPLED, .stack = scene_stack(scene, "app.Log.append:3")};
    int site = ledger_site(scene->ledger, &origin);

    g_free(origin.stack.frames);
    for (guint step = 1; step <= 8; step++) {
        struct estimate held = {.entries = 1, .objects = 1, .bytes = 2000000 << g_bit_storage(step)};

        *scene_tally(scene, site) =
            (struct tally){.live = 1, .freed = g_bit_storage(step), .alive = held, .survivors = held};
        scene->next.old_collections++;
        scene->next.heap = (struct heap_reading){.floor_bytes = held.bytes, .examined_at_s = 10 * step};
        scene_record(scene, 10 * step);
    }
    assert_true(leaks_alone(scene_judge(scene), site));
}

/* The heap of a program that calls System.gc() among G1's own markings, in MB. */
static void test_garbage_left_by_a_marking_does_not_hide_a_leak(void **state)
{
    static const double floors[] = {222, 261, 285, 308, 332, 355, 572, 379, 568, 402};
    static const double times_s[] = {5.8, 12.5, 16.6, 19.9, 23.2, 26.5, 29.1, 29.9, 32.2, 33.3};
    struct scene *scene = *state;
    struct origin origin = {"byte[]", SOURCE_SAMPLED, .stack = scene_stack(scene, "app.Log.append:3")};
    int site = ledger_site(scene->ledger, &origin);

    g_free(origin.stack.frames);
    for (guint i = 0; i < G_N_ELEMENTS(floors); i++) {
        guint count = (guint)(times_s[i] * 5600);
        struct estimate held = {.entries = count, .objects = count, .bytes = count * 1000.0};

        *scene_tally(scene, site) = (struct tally){.live = count, .alive = held, .survivors = held};
        scene->next.old_collections++;
        scene->next.heap = (struct heap_reading){.floor_bytes = (uint64_t)(floors[i] * 1e6),
                                                 .floor_holds_garbage = floors[i] > 500,
                                                 .examined_at_s = times_s[i]};
        scene_record(scene, times_s[i]);
    }
    assert_true(leaks_alone(scene_judge(scene), site));
}

static enum doubt doubt_after(struct habit habit, guint steps)
{
    g_autoptr(Simulation) simulation = simulation_new(1);

    simulation_callers(simulation, 1, habit);

    const struct site_report site = *ranked(simulation_run(simulation, steps), 0); /* rendering frees it */

    assert_int_equal(site.verdict, VERDICT_UNCONFIRMED);
    assert_false(report_has_suspect(simulation->scene->report));
    assert_says(scene_render(simulation->scene, ".txt", 10), "Unconfirmed growth: byte[] grows by");
    return site.doubt;
}

static void test_unsettled_growth_says_why(G_GNUC_UNUSED void **state)
{
    assert_int_equal(doubt_after((struct habit){.kept = 50}, 3), DOUBT_FEW_COLLECTIONS);
    assert_int_equal(doubt_after((struct habit){.kept = 3, .garbage = 100}, 8), DOUBT_FEW_SAMPLES);
    assert_int_equal(doubt_after((struct habit){.kept = 50, .full_at_attach = true}, 8),
                     DOUBT_TOTAL_NOT_GROWING);
}

static void test_a_pool_of_resources_older_than_the_attach_is_no_leak(G_GNUC_UNUSED void **state)
{
    g_autoptr(Simulation) simulation = simulation_new(1);

    simulation_site(simulation, SOURCE_FINALIZABLE, "Socket", "app.Pool.renew:1",
                    (struct habit){.kept = 20, .full_at_attach = true});
    simulation_callers(simulation, 1, (struct habit){.kept = 40});
    assert_int_equal(ranked(simulation_run(simulation, 8), 1)->doubt, DOUBT_TOTAL_NOT_GROWING);
}

static void test_held_resources_rank_above_sampled_sites(G_GNUC_UNUSED void **state)
{
    g_autoptr(Simulation) simulation = simulation_new(1);
    int cache = simulation_callers(simulation, 1, CACHE);
    int files = simulation_site(simulation, SOURCE_FINALIZABLE, "ZipFile", "app.Files.open:1",
                                (struct habit){.kept = 150, .until = 1});
    const struct jvm_report *jvm = simulation_run(simulation, 8);

    assert_int_equal(ranked(jvm, 0)->index, files);
    assert_int_equal(ranked(jvm, 1)->index, cache);
    assert_int_equal(count_verdicts(jvm, VERDICT_OK), 2);
}

static void test_sites_without_survivors_cost_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(Simulation) simulation = simulation_new(1);
    const struct timeline *survivors =
        &ledger_history(simulation->scene->ledger)->examinations.timelines[BY_COLLECTION];

    simulation_callers(simulation, 10, GARBAGE);
    simulation_callers(simulation, 1, (struct habit){.kept = 1});
    simulation_run(simulation, 2000);
    assert_int_equal(g_hash_table_size(survivors->curves), 1);
    assert_int_equal(survivors->length, TIMELINE_MAX);
}

static void test_a_leak_reads_as_one_finding(G_GNUC_UNUSED void **state)
{
    g_autoptr(Simulation) simulation = simulation_new(1);
    struct scene *scene = simulation->scene;
    int site = simulation_site(simulation, SOURCE_SAMPLED, "java.util.HashMap$Node",
                               "java.util.HashMap.put:612 app.Registry.add:7 app.Login.run:9",
                               (struct habit){.kept = 60});
    const struct maker makers[] = {{site, "http-1", "main", 1e6, 5e7}, {site, "\033[2J", NULL, 2e6, 1e8}};

    simulation_site(simulation, SOURCE_SAMPLED, "app.User", "app.Registry.add:7 app.Login.run:9",
                    (struct habit){.kept = 20});
    simulation_site(simulation, SOURCE_SAMPLED, "app.User", "app.Registry.add:7 app.Import.run:3",
                    (struct habit){.kept = 20});
    simulation_site(simulation, SOURCE_SAMPLED, "app.Temp", "app.Scratch.use:2", GARBAGE);
    simulation_callers(simulation, 2, CACHE);
    scene->next.makers = g_array_append_vals(g_array_new(false, false, sizeof(*makers)), makers, 2);
    simulation_run(simulation, 6);

    const char *text = scene_render(scene, ".txt", 10);

    assert_says(
        text, "Leak: java.util.HashMap$Node made by the call at app.Registry.add(Registry.java:7) grows by");
    assert_says(text, "the heap is full in");
    assert_says(text, "#1 leak java.util.HashMap$Node, app.User grows by");
    assert_says(text, "the oldest has lasted 50s, through 5 collections");
    assert_says(text, "made by threads \"\\u001b[2J\" (");
    assert_says(text, "\"http-1\" in group \"main\"");
    assert_says(text, "> at app.Registry.add(Registry.java:7)");
    assert_says(text, "2 stacks, of which this is the largest also via app.Import.run(Import.java:3)");
    assert_says(text, "#2 ok byte[]");
    assert_omits(text, "app.Temp");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_only_the_leaking_caller_of_a_factory_is_blamed),
        cmocka_unit_test(test_leaks_are_found),
        cmocka_unit_test(test_look_alikes_are_cleared),
        cmocka_unit_test(test_a_cache_that_has_just_filled_is_rarely_convicted),
        cmocka_unit_test(test_a_leak_spread_over_many_stacks_is_one_finding),
        scene_test(test_one_array_that_keeps_doubling_is_a_leak),
        scene_test(test_garbage_left_by_a_marking_does_not_hide_a_leak),
        cmocka_unit_test(test_unsettled_growth_says_why),
        cmocka_unit_test(test_a_pool_of_resources_older_than_the_attach_is_no_leak),
        cmocka_unit_test(test_held_resources_rank_above_sampled_sites),
        cmocka_unit_test(test_sites_without_survivors_cost_nothing),
        cmocka_unit_test(test_a_leak_reads_as_one_finding),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
