#include "scene.h"

#define HOSTILE "=cmd|</script><!--\"';\033[2J\nЖ\xff"
#define ESCAPED_END "\\u001b[2J\\u000aЖ\\xff"
#define SITE_HEADER                                                                                          \
    "pid,site,class,verdict,source,exact,created,live,queued,freed,unknown,live_bytes,queued_bytes,"         \
    "growth_bytes_per_minute,line,stack\r\n"

static void stage(struct scene *scene, const char *class_name, const char *thread)
{
    int site = scene_site(scene, class_name, "a.C.<init>:3 a.B.make:12 a.Main.run:5");
    struct tracked_object object = {.id = 7, .address = 0xf0, .thread = thread, .born_s = 0.25, .site = site};

    *scene_tally(scene, site) = (struct tally){.live = 1, .freed = 3, .unknown = 4, .live_bytes = 16};
    scene->next.objects = g_array_new(false, false, sizeof(object));
    g_array_append_val(scene->next.objects, object);
    scene_record(scene, 1);
}

/* Of the report as it stands. */
static const char *render(struct scene *scene, const char *path, bool list_objects)
{
    size_t size;

    free(scene->rendered);

    FILE *out = open_memstream(&scene->rendered, &size);

    format_for_path(path)->write(out, scene->report, &(struct format_options){.list_objects = list_objects});
    assert_int_equal(fclose(out), 0);
    return scene->rendered;
}

static void test_csv_lists_sites_unless_objects_are_wanted(void **state)
{
    stage(*state, "a.C", "main");
    scene_judge(*state);
    assert_string_equal(render(*state, ".csv", false), SITE_HEADER
                        "4242,1,\"a.C\",ok,finalizable,true,8,1,0,3,4,16,0,0,"
                        "\"a.B.make(B.java:12)\",\"a.B.make(B.java:12) | a.Main.run(Main.java:5)\"\r\n");
    assert_string_equal(render(*state, ".csv", true),
                        "pid,site,class,verdict,id,address,state,born_seconds,thread,line\r\n"
                        "4242,1,\"a.C\",ok,7,0xf0,live,0.250,\"main\",\"a.B.make(B.java:12)\"\r\n");
}

static void test_csv_lists_sites_if_the_report_has_no_objects(void **state)
{
    scene_record(*state, 1);
    scene_judge(*state);
    assert_string_equal(render(*state, ".csv", true), SITE_HEADER);
}

static void test_csv_cells_are_never_formulas(void **state)
{
    stage(*state, HOSTILE, " @SUM(1)");
    scene_judge(*state);
    assert_says(render(*state, ".csv", true), ",\"'=cmd|</script><!--\"\"'\\u003b" ESCAPED_END "\",");
    assert_says(render(*state, ".csv", true), ",\"' @SUM(1)\",");
}

static void test_collapsed_has_one_line_for_each_stack_that_holds_something(void **state)
{
    struct scene *scene = *state;

    *scene_tally(scene, scene_site(scene, "a.C", "a.C.<init>:9 a.B.make:12 a.Main.run:5")) =
        (struct tally){.queued = 2, .queued_bytes = 32};
    scene_tally(scene, scene_site(scene, "a.Gone", "a.Main.run:6"))->freed = 1;
    stage(scene, "a.C", NULL);
    assert_string_equal(scene_render(scene, ".collapsed", 1),
                        "a.Main.run(Main.java:5);a.B.make(B.java:12);a.C 48\n");
}

static void test_collapsed_names_add_no_frames_lines_or_counts(void **state)
{
    stage(*state, HOSTILE " 99", NULL);
    assert_string_equal(scene_render(*state, ".collapsed", 1),
                        "a.Main.run(Main.java:5);a.B.make(B.java:12);=cmd|</script><!--\"'\\u003b" ESCAPED_END
                        "\\u002099 16\n");
}

static void test_collapsed_keeps_several_jvms_apart(void **state)
{
    struct scene *scene = *state;

    stage(scene, "a.C", NULL);
    scene_judge(scene);
    ledger_identify(scene->ledger, (struct jvm_identity){.pid = 7, .java_version = "25", .collector = "G1"});
    report_add_jvm(scene->report, scene->ledger, NULL);
    assert_string_equal(render(scene, ".collapsed", false),
                        "pid 4242;a.Main.run(Main.java:5);a.B.make(B.java:12);a.C 16\n"
                        "pid 7;a.Main.run(Main.java:5);a.B.make(B.java:12);a.C 16\n");
}

static void test_names_cannot_end_the_pages_data(void **state)
{
    stage(*state, HOSTILE, HOSTILE);
    scene_judge(*state);
    assert_says(render(*state, ".html", true), "=cmd|\\u003c/script>\\u003c!--");
    assert_omits(render(*state, ".html", true), "<!--");
}

static void test_the_page_lists_objects_only_if_they_are_wanted(void **state)
{
    stage(*state, "a.C", "main");
    scene_judge(*state);
    assert_says(render(*state, ".html", true), "\"0xf0\"");
    assert_omits(render(*state, ".html", false), "\"0xf0\"");
}

static void test_a_report_may_hold_no_jvm(void **state)
{
    struct scene *scene = *state;

    scene->report = report_new();
    assert_string_equal(render(scene, ".csv", true), SITE_HEADER);
    assert_string_equal(render(scene, ".collapsed", true), "");
    assert_says(render(scene, ".html", true), "\"jvms\":[]");
    assert_memory_equal(render(scene, ".pb.gz", true), "\x1f\x8b", 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_csv_lists_sites_unless_objects_are_wanted),
        scene_test(test_csv_lists_sites_if_the_report_has_no_objects),
        scene_test(test_csv_cells_are_never_formulas),
        scene_test(test_collapsed_has_one_line_for_each_stack_that_holds_something),
        scene_test(test_collapsed_names_add_no_frames_lines_or_counts),
        scene_test(test_collapsed_keeps_several_jvms_apart),
        scene_test(test_names_cannot_end_the_pages_data),
        scene_test(test_the_page_lists_objects_only_if_they_are_wanted),
        scene_test(test_a_report_may_hold_no_jvm),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
