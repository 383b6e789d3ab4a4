#include "scene.h"

#include "output/diff.h"

/* Gives lines 6, 7 and so on of one method these many objects. The list ends with 0. */
static struct scene *scene_holding(const uint64_t *counts)
{
    void *scene;

    scene_setup(&scene);
    for (int i = 0; counts[i]; i++) {
        g_autofree char *frames = g_strdup_printf("a.P.work:%d", 6 + i);

        *scene_tally(scene, scene_site(scene, "R", frames)) =
            (struct tally){.live = counts[i], .live_bytes = counts[i] * 16};
    }
    scene_record(scene, 1);
    scene_judge(scene);
    return scene;
}

static void assert_diff(const uint64_t *counts_before, const uint64_t *counts_after, const char *phrase,
                        bool is_ambiguous)
{
    struct scene *before = scene_holding(counts_before), *after = scene_holding(counts_after);
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);

    diff_write(out, before->report, after->report, 10);
    fclose(out);
    assert_says(text, phrase);
    (is_ambiguous ? assert_says : assert_omits)(text, "ambiguous");
    free(text);
    scene_teardown((void **)&before);
    scene_teardown((void **)&after);
}

static void test_a_deleted_line_is_told_from_the_one_that_takes_its_number(G_GNUC_UNUSED void **state)
{
    const uint64_t leaking[] = {5000, 100, 0}, fixed[] = {100, 0};

    assert_diff(leaking, fixed, "0 shrank and 1 went", true);
    assert_diff(leaking, fixed, "R: 5,000 (80.0 kB), ok -> absent", true);
    assert_diff(fixed, leaking, "R: absent -> 5,000", true);
    assert_diff((uint64_t[]){5000, 9000, 100, 700, 0}, (uint64_t[]){100, 700, 0},
                "0 grew, 0 are new, 0 shrank and 2 went", true);
}

static void test_as_many_sites_are_paired_in_order(G_GNUC_UNUSED void **state)
{
    assert_diff((uint64_t[]){5000, 100, 0}, (uint64_t[]){100, 5000, 0}, "1 grew, 0 are new, 1 shrank", false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_deleted_line_is_told_from_the_one_that_takes_its_number),
        cmocka_unit_test(test_as_many_sites_are_paired_in_order),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
