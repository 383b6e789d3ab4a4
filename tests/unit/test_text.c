#include "scene.h"

#include "output/page.h"
#include "output/quantity.h"

static const char *text_of(struct scene *scene)
{
    const char *text = scene_render(scene, ".txt", 10);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);

    for (char **line = lines; *line; line++) {
        bool unbreakable = g_regex_match_simple("^[ >]*(at )?[^ ]*$", *line, 0, 0);

        assert_in_range(page_columns(*line), 0, PAGE_COLUMNS + (unbreakable ? PAGE_LONGEST_WORD : 0));
    }
    return text;
}

static void test_the_blocker_is_the_headline_whatever_the_filter(void **state)
{
    struct scene *scene = *state;
    int blocker = scene_site(scene, "app.Blocker", "java.lang.Object.<init>:1 app.Main.block:30");

    scene_tally(scene, scene_site(scene, "app.Conn", "app.Conn.<init>:3 app.Pool.open:12"))->queued = 1200;
    scene_block(scene, "app.Blocker", blocker);
    scene_filter(scene, "app/Conn");
    scene_record(scene, 3);

    const char *text = text_of(scene);

    assert_true(g_str_has_prefix(text, "The finalizer thread is stuck in app.Blocker.finalize()"));
    assert_says(text, "made at app.Main.block(Main.java:30), with 1,200 objects waiting behind it.");
    assert_says(text, "at java.lang.Thread.sleep(Native Method)");
    assert_says(text, "1,200 waiting behind the stuck finalize()");
    assert_says(text, "at app.Pool.open(Pool.java:12)");
    assert_says(text, "Next: Find what finalize() waits for");
    assert_says(text, "Next: Fix the stuck finalize() first");
    assert_omits(text, "<init>");
}

static void test_a_slow_finalizer_names_the_caller_behind_a_factory(void **state)
{
    struct scene *scene = *state;
    int guilty = scene_site(scene, "app.Conn", "app.Pool.open:12 app.Export.run:40");
    int innocent = scene_site(scene, "app.Conn", "app.Pool.open:12 app.Login.run:9");

    scene_tally(scene, innocent)->freed = 5000;
    for (int second = 0; second <= 4; second++) {
        scene_tally(scene, guilty)->queued = second * 250ULL;
        scene_record(scene, second);
    }

    const char *text = text_of(scene);

    assert_says(text, "keeps growing by 250/s");
    assert_says(text, "not stuck, only slower");
    assert_says(text,
                "100% of the growth is app.Conn made at app.Pool.open(Pool.java:12) via app.Export.run");
    assert_says(text, "Next: Close the objects made at Pool.java:12");
    assert_says(text, "length 0 250 500 750 1,000");
    assert_says(text, "1 more site whose objects were all freed");
}

static void test_the_blocker_leads_the_sites_with_its_caller(void **state)
{
    struct scene *scene = *state;

    scene_tally(scene, scene_site(scene, "app.Conn", "app.Pool.open:12 app.Login.run:9"))->queued = 1200;
    scene_block(scene, "app.Conn", scene_site(scene, "app.Conn", "app.Pool.open:12 app.Export.run:40"));
    scene_record(scene, 3);
    assert_says(text_of(scene),
                "made at app.Pool.open(Pool.java:12) via app.Export.run(Export.java:40), with");
    assert_says(scene_render(scene, ".txt", 1), "#1 backlog app.Conn made the object that blocks");
}

static void test_the_timeline_shows_its_peak(void **state)
{
    struct scene *scene = *state;

    for (int second = 0; second <= 60; second++) {
        scene_untracked(scene, "app.Old", second == 13 ? 9000 : second % 2);
        scene_record(scene, second);
    }
    assert_says(text_of(scene), "time 0.0s 10s 13s 20s 30s 40s 50s 1m 00s length 0 0 9,000 0");
}

static void test_a_location_is_never_broken(void **state)
{
    struct scene *scene = *state;
    g_autofree char *name = g_strnfill(90, 'C');
    g_autofree char *frames = g_strdup_printf("%s.run:12 %s.call:-2", name, name);
    g_autofree char *first = g_strdup_printf("%s.run(%s.java:12)", name, name);
    g_autofree char *second = g_strdup_printf("at %s.call(Native Method)\n", name);

    scene_block(scene, "A", scene_site(scene, "A", frames));
    scene_record(scene, 3);

    const char *text = scene_render(scene, ".txt", 1), *headline = strstr(text, first);

    assert_true(headline && headline < strstr(text, "Pid"));
    assert_non_null(strstr(text, second));
}

static void test_notes_name_the_flag_that_helps(void **state)
{
    struct scene *scene = *state;

    scene->next.sampling = (struct sampling){.kept = 5000, .covered_bytes = 1000000000};
    scene_record(scene, 0);
    assert_omits(text_of(scene), "-XX:");
    scene->next.sampling.refills_unseen = true;
    scene_filter(scene, "app.*");
    scene_record(scene, 1);
    assert_says(text_of(scene), "-XX:-FastTLABRefill");
    assert_says(text_of(scene), "-XX:+DTraceAllocProbes makes them exact");
    ledger_identify(scene->ledger, (struct jvm_identity){.traces_allocations = true});
    assert_says(text_of(scene), "to every allocation while");
    assert_omits(text_of(scene), "makes them exact");
}

static void test_an_unread_queue_is_not_called_healthy(void **state)
{
    assert_true(g_str_has_prefix(text_of(*state), "No verdict"));
}

static void test_losses_change_the_label_of_untracked_objects(void **state)
{
    struct scene *scene = *state;

    scene_untracked(scene, "app.Old", 40);
    scene_record(scene, 0);
    assert_says(text_of(scene), "older than the attach (no site known): 40 40 app.Old");
    assert_omits(text_of(scene), "Gaps");
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        scene->next.lost[loss] = 3;
    scene_record(scene, 1);
    assert_says(text_of(scene), "older than the attach, or lost");
    assert_says(text_of(scene), "3 objects not followed, because the table was full. Raise --max-objects.");
}

static void test_hostile_names_stay_text(void **state)
{
    struct scene *scene = *state;
    g_autofree char *endless = g_strnfill(500, 'x');
    g_autofree char *name = g_strconcat("E\033[2J\n\xc2\x9b\342\200\256\342\200\254%s漢", endless, NULL);
    g_autofree char *frames = g_strconcat(name, ".run:1", NULL);

    scene_block(scene, name, scene_site(scene, name, frames));
    scene_untracked(scene, name, 1);
    scene_record(scene, 0);

    const char *text = text_of(scene);

    assert_says(text, "E\\u001b[2J\\u000a\\u009b\\u202e\\u202c%s漢");
    assert_null(strpbrk(text, "\033\x9b\256"));

    g_autofree char *bytes = page_escape("a\xff\xe2");

    assert_string_equal(bytes, "a\\xff\\xe2");
}

static void test_long_stacks_keep_the_frames_that_differ(void **state)
{
    struct scene *scene = *state;

    for (int caller = 1; caller <= 2; caller++) {
        g_autoptr(GString) frames = g_string_new("java.net.Socket.open:1");

        for (int depth = 1; depth < 80; depth++)
            g_string_append_printf(frames, " %s.Layer.f%d:%d", depth < 20 ? "java.net" : "app", depth,
                                   depth == 50 ? caller : 9);
        scene_tally(scene, scene_site(scene, "Socket", frames->str))->live = caller;
    }
    scene_record(scene, 0);

    const char *text = text_of(scene);

    assert_says(text, "... 14 more frames > at app.Layer.f20(");
    assert_says(text, "at app.Layer.f50(Layer.java:1)");
    assert_says(text, "at app.Layer.f50(Layer.java:2)");
    assert_omits(text, "f40");
    assert_says(scene_render(scene, ".txt", 1), "Not shown: 1 more site (0 suspects).");
}

static void test_cut_stacks_say_so_and_wide_frames_fit(void **state)
{
    struct scene *scene = *state;
    struct origin origin = {.class_name = "A"};

    origin.stack =
        scene_stack(scene, "org.springframework.beans.factory.support.DefaultListableBeanFactory.get:1");
    origin.stack.end = STACK_TOO_DEEP;
    scene_tally(scene, ledger_site(scene->ledger, &origin))->live = 1;
    g_free(origin.stack.frames);
    scene_record(scene, 0);
    assert_says(text_of(scene), "at o.s.beans.factory.support.DefaultListableBeanFactory.get(");
    assert_says(text_of(scene), "stack cut at the depth limit");
}

static void test_a_filter_that_matches_nothing_gets_a_hint(void **state)
{
    static const char *const HINTS[][2] = {
        {"com.acme.pool$conn", "Letter case matters: did you mean com.acme.Pool$Conn?"},
        {"Pool*", "package included: did you mean com.acme.Pool$Conn?"},
        {"Conn", "package included: did you mean com.acme.Pool$Conn?"},
        {"*Old", "only queued objects that have no site"},
        {"Nothing", "Classes that were seen: com.acme.Pool$Conn (4 created)"},
    };
    struct scene *scene = *state;

    scene_tally(scene, scene_site(scene, "com.acme.Pool$Conn", "a.B.make:1"))->live = 4;
    scene_untracked(scene, "app.Old", 1);
    scene_record(scene, 0);
    for (guint i = 0; i < G_N_ELEMENTS(HINTS); i++) {
        scene_filter(scene, HINTS[i][0]);
        assert_says(text_of(scene), HINTS[i][1]);
        assert_omits(text_of(scene), "a.B.make");
    }
}

static void test_quantities_round_into_the_next_unit(G_GNUC_UNUSED void **state)
{
    assert_string_equal(count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
    assert_string_equal(bytes_text(999999).text, "1.0 MB");
    assert_string_equal(duration_text(59.7).text, "1m 00s");
    assert_string_equal(duration_text(90000).text, "1d 01h");
    assert_string_equal(time_text(1700000000999).text, "2023-11-14 22:13:20 UTC");
    assert_string_equal(time_text(INT64_MAX).text, "an impossible time");
    assert_string_equal(per_minute_text(9e35).text, "1000000.0 TB");
    assert_string_equal(per_minute_text(-1).text, "0 B");
    assert_string_equal(rate_text(0.01).text, "36/h");
    assert_string_equal(share_text(0.001).text, "<1%");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_the_blocker_is_the_headline_whatever_the_filter),
        scene_test(test_a_slow_finalizer_names_the_caller_behind_a_factory),
        scene_test(test_the_blocker_leads_the_sites_with_its_caller),
        scene_test(test_the_timeline_shows_its_peak),
        scene_test(test_a_location_is_never_broken),
        scene_test(test_notes_name_the_flag_that_helps),
        scene_test(test_an_unread_queue_is_not_called_healthy),
        scene_test(test_losses_change_the_label_of_untracked_objects),
        scene_test(test_hostile_names_stay_text),
        scene_test(test_long_stacks_keep_the_frames_that_differ),
        scene_test(test_cut_stacks_say_so_and_wide_frames_fit),
        scene_test(test_a_filter_that_matches_nothing_gets_a_hint),
        cmocka_unit_test(test_quantities_round_into_the_next_unit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
