#include "scene.h"

#include "judge/handles.h"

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

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_buffers_that_no_collection_has_passed_are_no_accomplices),
        cmocka_unit_test(test_blocks_that_are_in_use_for_a_moment_are_no_accomplices),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
