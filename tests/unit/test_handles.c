#include "scene.h"

#include "judge/handles.h"
#include "ledger/lines.h"

#define GROWING_S 20.0

static bool are_all_new(enum resource resource, const char *class_name, struct site_report site)
{
    struct origin origin = {class_name, SOURCE_NATIVE, .resource = resource};

    site.origin = &origin;
    return handles_are_all_new(&site, GROWING_S);
}

static void test_buffers_that_no_collection_has_passed_are_no_accomplices(void **state G_GNUC_UNUSED)
{
    const char *buffer = "java.nio.DirectByteBuffer";
    struct site_report dropping = {.tally = {.live = 457, .freed = 17041, .oldest_age_s = 3}};
    struct site_report keeping_some = dropping;

    keeping_some.collections_survived = 1;
    assert_true(are_all_new(RESOURCE_MEMORY, buffer, dropping));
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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_buffers_that_no_collection_has_passed_are_no_accomplices),
        cmocka_unit_test(test_blocks_that_are_in_use_for_a_moment_are_no_accomplices),
        cmocka_unit_test(test_a_class_that_only_mentions_a_pool_is_none),
        cmocka_unit_test(test_what_a_cleaner_opens_and_closes_is_not_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
