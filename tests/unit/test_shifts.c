#include "scene.h"

#define MB 1000000

enum {
    TRACE_S = 60,
    SHIFT_EVERY_S = 3,
};

static int malloc_site(struct scene *scene, const char *class_name, const char *frames)
{
    struct origin origin = {class_name, SOURCE_NATIVE, .stack = scene_stack(scene, frames),
                            .resource = RESOURCE_MALLOC};
    int site = ledger_site(scene->ledger, &origin);

    g_free(origin.stack.frames);
    return site;
}

/* Shifts catch one of its blocks in every other second, and many releases of blocks that they never saw. */
static const char *leak_blocks(struct scene *scene, const char *class_name, enum party busy_party)
{
    struct tally *tally = scene_tally(scene, malloc_site(scene, class_name, "app.Codec.open:12"));
    struct shift_reading *shifts = &scene->next.native.shifts[RESOURCE_MALLOC];

    scene->next.gauges.is_mapped_anew = shifts->has_rested = true;
    for (uint64_t second = 1; second <= 100; second++) {
        *tally = (struct tally){.left_open = second / 2,
                                .left_open_bytes = 2000000 * second,
                                .unknown = 20 * second,
                                .departed_bytes = 2000000 * second,
                                .estimated = true};
        scene->next.gauges.accounts[ACCOUNT_NATIVE_MEMORY].used = shifts->data_bytes = tally->departed_bytes;
        for (enum party party = PARTY_ANYONE; party <= busy_party; party++)
            shifts->unseen_released[party] = shifts->found_released[party] = 10 * second;
        scene_record(scene, (double)second);
    }
    return scene_render(scene, ".txt", 10);
}

static void test_the_jvms_own_frees_cast_no_doubt_on_a_librarys_leak(void **state)
{
    assert_says(leak_blocks(*state, "<malloc in libcodec.so>", PARTY_ANYONE),
                "it is allocated at app.Codec.open");
}

static void test_a_leak_with_a_line_in_doubt_asks_for_no_restart(void **state)
{
    const char *text = leak_blocks(*state, "<malloc in libcodec.so>", PARTY_LIBRARIES);

    assert_says(text, "Leak: native memory grows");
    assert_says(text, "Next: Its line is not confirmed. Trace for longer");
    assert_omits(text, "it is allocated at");
}

static void test_the_jvms_own_frees_cast_doubt_on_its_own_blocks(void **state)
{
    const char *text = leak_blocks(*state, "<malloc in libjvm.so>", PARTY_ANYONE);

    assert_says(text, "#1 unconfirmed <malloc in libjvm.so>");
    assert_says(text, "Next: Raise --max-cpu, so that every call of malloc is watched.");
}

/* What a site leaves open in each shift, and in one of them besides. Bytes are all that a capture stands for.
 */
struct habit {
    const char *class_name;
    uint64_t captures, bytes_each;
    uint64_t burst, freed_bytes;
    bool is_early;
};

static const struct habit LEAKING = {"<malloc in libcodec.so>", .captures = 100, .bytes_each = 5000};

static struct tally tally_after(const struct habit *habit, uint64_t second)
{
    uint64_t open =
        habit->captures * (second / SHIFT_EVERY_S) + (second > 2 * TRACE_S / 3 ? habit->burst : 0);

    return (struct tally){.left_open = open,
                          .left_open_bytes = open * habit->bytes_each,
                          .left_open_early = habit->is_early ? open : open * 3 / 4,
                          .unknown = 30 * open,
                          .freed = 1,
                          .departed_bytes = open * habit->bytes_each + habit->freed_bytes,
                          .estimated = true};
}

static uint64_t steady_total(uint64_t second)
{
    return 2 * MB * second;
}

/* The compiler takes much at once, and what it gives back is used up first. */
static uint64_t total_with_a_step(uint64_t second)
{
    return second < 30 ? steady_total(second) : MAX(steady_total(second), steady_total(45));
}

/* No collection comes in the whole trace. */
static const struct jvm_report *judge_habits(struct scene *scene, uint64_t (*total)(uint64_t second),
                                             struct habit first, struct habit second)
{
    const struct habit habits[] = {first, second};
    const int sites[] = {malloc_site(scene, first.class_name, "app.Codec.open:12"),
                         malloc_site(scene, second.class_name, "app.Report.print:7")};
    struct shift_reading *shifts = &scene->next.native.shifts[RESOURCE_MALLOC];

    scene->next.gauges.is_mapped_anew = shifts->has_rested = true;
    for (uint64_t time_s = 1; time_s <= TRACE_S; time_s++) {
        for (guint i = 0; i < G_N_ELEMENTS(habits); i++)
            *scene_tally(scene, sites[i]) = tally_after(&habits[i], time_s);
        scene->next.gauges.accounts[ACCOUNT_NATIVE_MEMORY].used = shifts->data_bytes = total(time_s);
        scene_record(scene, (double)time_s);
    }
    return scene_judge(scene);
}

static void assert_only_leak(const struct jvm_report *jvm, const char *class_name, double least_bytes_per_s)
{
    assert_string_equal(ranked(jvm, 0)->origin->class_name, class_name);
    assert_int_equal(ranked(jvm, 0)->verdict, VERDICT_LEAK);
    assert_in_range(ranked(jvm, 0)->growth.bytes_per_s, least_bytes_per_s, 2.2 * MB);
    assert_int_not_equal(ranked(jvm, 1)->verdict, VERDICT_LEAK);
}

static const struct habit TIDY = {.class_name = "<malloc in libtidy.so>"};

static void test_a_step_in_the_total_does_not_make_a_long_leak_look_new(void **state)
{
    assert_only_leak(judge_habits(*state, total_with_a_step, LEAKING, TIDY), LEAKING.class_name, 1.8 * MB);
}

static void test_one_shifts_burst_is_no_leak(void **state)
{
    struct habit bursty = {"<malloc in libother.so>", .bytes_each = MB, .burst = 45};

    assert_only_leak(judge_habits(*state, steady_total, LEAKING, bursty), LEAKING.class_name, 1.6 * MB);
}

static void test_what_the_jvm_keeps_as_it_compiles_is_not_the_leak(void **state)
{
    struct habit compiling = {"<malloc in libjvm.so>", .captures = 3, .bytes_each = 200000};

    assert_only_leak(judge_habits(*state, steady_total, LEAKING, compiling), LEAKING.class_name, 1.7 * MB);
}

static void test_the_large_blocks_that_a_site_frees_add_nothing_to_its_claim(void **state)
{
    struct habit compiling = {"<malloc in libjvm.so>", .captures = 3, .bytes_each = 100,
                              .freed_bytes = 90 * MB};

    assert_only_leak(judge_habits(*state, steady_total, LEAKING, compiling), LEAKING.class_name, 1.9 * MB);
}

static void test_the_jvm_is_convicted_of_growth_that_it_explains(void **state)
{
    struct habit leaking = {"<malloc in libjvm.so>", .captures = 100, .bytes_each = 40000};

    assert_only_leak(judge_habits(*state, steady_total, leaking, TIDY), leaking.class_name, 1.9 * MB);
}

static void test_a_trickle_is_not_blamed_for_a_leak_that_shifts_never_see(void **state)
{
    struct habit trickle = {"<malloc in libother.so>", .captures = 10, .bytes_each = 1000};

    assert_int_equal(ranked(judge_habits(*state, steady_total, trickle, TIDY), 0)->verdict,
                     VERDICT_UNCONFIRMED);
}

static void test_a_line_at_the_start_of_each_burst_gets_no_more_than_it_claims(void **state)
{
    struct habit filling = LEAKING;
    const struct site_report *site;

    filling.is_early = true;
    site = ranked(judge_habits(*state, steady_total, filling, TIDY), 0);
    assert_int_equal(site->verdict, VERDICT_UNCONFIRMED);
    assert_in_range(site->growth.bytes_per_s, 0.15 * MB, 0.19 * MB);
}

static void test_a_line_at_the_start_of_each_burst_is_convicted_of_what_it_explains(void **state)
{
    struct habit leaking = {LEAKING.class_name, .captures = 100, .bytes_each = 40000, .is_early = true};

    assert_only_leak(judge_habits(*state, steady_total, leaking, TIDY), leaking.class_name, 1.9 * MB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_the_jvms_own_frees_cast_no_doubt_on_a_librarys_leak),
        scene_test(test_a_leak_with_a_line_in_doubt_asks_for_no_restart),
        scene_test(test_the_jvms_own_frees_cast_doubt_on_its_own_blocks),
        scene_test(test_a_step_in_the_total_does_not_make_a_long_leak_look_new),
        scene_test(test_one_shifts_burst_is_no_leak),
        scene_test(test_what_the_jvm_keeps_as_it_compiles_is_not_the_leak),
        scene_test(test_the_large_blocks_that_a_site_frees_add_nothing_to_its_claim),
        scene_test(test_the_jvm_is_convicted_of_growth_that_it_explains),
        scene_test(test_a_trickle_is_not_blamed_for_a_leak_that_shifts_never_see),
        scene_test(test_a_line_at_the_start_of_each_burst_gets_no_more_than_it_claims),
        scene_test(test_a_line_at_the_start_of_each_burst_is_convicted_of_what_it_explains),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
