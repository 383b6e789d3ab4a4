#include "scene.h"

#include "accounts/accounts.h"
#include "judge/handles.h"
#include "ledger/lines.h"

#define GROWING_S 20.0

static bool are_all_new(enum resource resource, const char *class_name, struct site_report site)
{
    struct origin origin = {class_name, SOURCE_NATIVE, .resource = resource};

    site.origin = &origin;
    return handles_are_all_new(&(struct jvm_report){0}, &site, GROWING_S);
}

static void test_buffers_that_no_collection_has_passed_are_no_accomplices(void **state G_GNUC_UNUSED)
{
    const char *buffer = "java.nio.DirectByteBuffer";
    struct site_report dropping = {.tally = {.live = 457, .freed = 17041, .oldest_age_s = 3}};
    struct site_report keeping_some = dropping;
    struct site_report being_cleaned = {.tally = {.live = 634, .freed = 13479, .oldest_age_s = 0.5},
                                        .collections_survived = 1};

    keeping_some.collections_survived = 1;
    assert_true(are_all_new(RESOURCE_MEMORY, buffer, dropping));
    assert_true(are_all_new(RESOURCE_MEMORY, buffer, being_cleaned));
    assert_false(are_all_new(RESOURCE_MEMORY, buffer, keeping_some));
}

static void test_blocks_that_are_in_use_for_a_moment_are_no_accomplices(void **state G_GNUC_UNUSED)
{
    struct site_report freeing = {.tally = {.live = 20, .freed = 17041, .oldest_age_s = 0.13}};
    struct site_report keeping_some = freeing;

    keeping_some.tally.oldest_age_s = GROWING_S / 2;
    assert_true(are_all_new(RESOURCE_MEMORY, "<native memory>", freeing));
    assert_false(are_all_new(RESOURCE_MEMORY, "<native memory>", keeping_some));
}

/* In a minute, 90 classes come to be held, as the first `early` of them do within its first seconds. */
static double room_for_classes(guint early)
{
    struct jvm_report jvm = {0};
    struct series *held = &jvm.totals.held[WRAPPER_CLASS];
    struct backing backing;

    series_add(held, 0, 3000, TIMELINE_MAX);
    for (guint second = 4; second <= 60; second += 4)
        series_add(held, second, 3000 + early + (90 - early) * second / 60, TIMELINE_MAX);
    backing = handles_backing(&jvm, handle_row_of(RESOURCE_CLASS, "<class>"));
    series_clear(&backing.total);
    series_clear(held);
    return backing.total_rise.rise;
}

static void test_classes_of_a_warm_up_back_no_line(void **state G_GNUC_UNUSED)
{
    assert_in_range(room_for_classes(0), 85, 90);
    assert_in_range(room_for_classes(60), 0, 50);
}

static void test_loaders_that_await_a_listing_keep_their_level(void **state)
{
    struct scene *scene = *state;
    struct origin origin = {"<class loader>", SOURCE_NATIVE, .stack = scene_stack(scene, "a.Script.load:7"),
                            .resource = RESOURCE_CLASS};
    int site = ledger_site(scene->ledger, &origin);
    const GArray *levels;

    g_free(origin.stack.frames);
    *scene_tally(scene, site) = (struct tally){.live = 40, .alive = {40, 40, 4000}};
    scene_record(scene, 1);
    *scene_tally(scene, site) = (struct tally){.unknown = 50, .unlisted = {50, 50, 5000}};
    scene_record(scene, 2);
    *scene_tally(scene, site) = (struct tally){.live = 30, .freed = 30, .alive = {30, 30, 3000}};
    scene_record(scene, 3);
    *scene_tally(scene, site) = (struct tally){
        .live = 70, .freed = 30, .unknown = 1, .alive = {70, 70, 7000}, .unlisted = {1, 1, 100}};
    scene_record(scene, 4);
    levels = ranked(scene_judge(scene), 0)->levels[BY_READING];
    assert_int_equal(g_array_index(levels, struct level, 1).objects, 40);
    assert_int_equal(g_array_index(levels, struct level, 2).objects, 30);
    assert_int_equal(g_array_index(levels, struct level, 3).objects, 70);
}

static struct origin descriptor_made_in(const struct frame **frame)
{
    return (struct origin){"<file>", SOURCE_NATIVE, .stack = {frame, 1}, .resource = RESOURCE_DESCRIPTOR};
}

static bool lends(const char *class_name, const char *method)
{
    const struct frame *frame = &(struct frame){class_name, method, .kind = FRAME_JAVA};
    struct origin origin = descriptor_made_in(&frame);

    return origin_pool_frame(&origin);
}

static void test_a_class_that_only_mentions_a_pool_is_none(void **state G_GNUC_UNUSED)
{
    assert_true(lends("com.zaxxer.hikari.pool.HikariPool", "createPoolEntry"));
    assert_true(lends("io.netty.buffer.PooledByteBufAllocator", "newDirectBuffer"));
    assert_false(lends("com.acme.PoolStatsReader", "getActive"));
    assert_false(lends("com.acme.ConnectionPool", "logUsage"));
}

static void test_what_a_cleaner_opens_and_closes_is_not_forgotten(void **state G_GNUC_UNUSED)
{
    const struct frame *frame = &(struct frame){"com.acme.Report", "run", .kind = FRAME_JAVA};
    struct origin origin = descriptor_made_in(&frame);

    assert_true(forgets_to_close(&origin, &(struct tally){.cleaned = 1}));
    frame = &(struct frame){"jdk.internal.ref.CleanerImpl", "run", .kind = FRAME_JAVA};
    assert_false(forgets_to_close(&origin, &(struct tally){.cleaned = 1}));
}

static void test_a_process_whose_parts_are_level_has_no_deadline(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(struct site_report));
    struct jvm_report jvm = {.sites = sites};
    struct account accounts[ACCOUNTS];
    guint count;

    for (enum account_kind kind = 0; kind < ACCOUNTS; kind++)
        jvm.accounts[kind].verdict = VERDICT_OK;
    jvm.accounts[ACCOUNT_PROCESS_MEMORY] = (struct account_ruling){VERDICT_LEAK, .growth_per_s = 1e6};
    jvm.gauges.accounts[ACCOUNT_PROCESS_MEMORY] = (struct allowance){1e8, 1e9};
    count = accounts_read(&jvm, accounts);

    assert_int_equal(accounts[count - 1].kind, ACCOUNT_PROCESS_MEMORY);
    assert_int_equal(accounts[count - 1].verdict, VERDICT_OK);
    assert_true(accounts[count - 1].full_in_s < 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_buffers_that_no_collection_has_passed_are_no_accomplices),
        cmocka_unit_test(test_classes_of_a_warm_up_back_no_line),
        scene_test(test_loaders_that_await_a_listing_keep_their_level),
        cmocka_unit_test(test_blocks_that_are_in_use_for_a_moment_are_no_accomplices),
        cmocka_unit_test(test_a_class_that_only_mentions_a_pool_is_none),
        cmocka_unit_test(test_what_a_cleaner_opens_and_closes_is_not_forgotten),
        cmocka_unit_test(test_a_process_whose_parts_are_level_has_no_deadline),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
