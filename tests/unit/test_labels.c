/* The words in the metrics' labels. */
#include <glib/gstdio.h>

#include "capture/load.h"
#include "output/headline.h"
#include "output/site_label.h"
#include "output/summary.h"
#include "scene.h"

#define CORPUS "tests/fixtures/corpus"

static void test_a_frame_without_a_line_gets_no_number(G_GNUC_UNUSED void **state)
{
    static const struct {
        struct frame frame;
        const char *label;
    } cases[] = {
        {{"a.B", "make", "B.java", 12, FRAME_JAVA}, "a.B.make:12"},
        {{"a.B", "make", NULL, LINE_UNKNOWN, FRAME_JAVA}, "a.B.make"},
        {{"a.B$$Lambda", "run", NULL, LINE_UNKNOWN, FRAME_HIDDEN}, "a.B$$Lambda.run"},
        {{"a.Net", "accept", "Net.java", LINE_NATIVE_METHOD, FRAME_JAVA}, "a.Net.accept(Native Method)"},
        {{UNKNOWN_NAME, UNKNOWN_NAME, NULL, LINE_UNKNOWN, FRAME_UNKNOWN}, "<unknown frame>"},
        {{"<stub>", "call_stub", NULL, LINE_UNKNOWN, FRAME_STUB}, "call_stub [stub]"},
        {{"libc.so.6", "malloc", NULL, LINE_UNKNOWN, FRAME_NATIVE}, "malloc [libc.so.6]"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GString) label = g_string_new(NULL);

        frame_label_append(label, &cases[i].frame);
        assert_string_equal(label->str, cases[i].label);
    }
}

static void test_a_site_in_a_native_method_says_so(void **state)
{
    scene_tally(*state, scene_site(*state, "a.Socket", "sun.nio.ch.Net.accept:-2 a.Server.run:-1"))->live = 1;
    scene_record(*state, 1);

    const struct jvm_report *jvm = scene_judge(*state);
    g_autofree char *label = site_label(jvm, ranked(jvm, 0));

    assert_string_equal(label, "sun.nio.ch.Net.accept(Native Method) < a.Server.run");
}

static void test_a_site_in_a_library_names_the_readers_own_frame(void **state)
{
    const char *frames =
        "java.nio.B.make:1 io.netty.P.get:2 io.netty.Q.get:3 com.acme.Shop.sell:4 com.acme.Shop.main:5";

    scene_tally(*state, scene_site(*state, "a.Buffer", frames))->live = 1;
    scene_record(*state, 1);

    const struct jvm_report *jvm = scene_judge(*state);
    g_autofree char *label = site_label(jvm, ranked(jvm, 0));

    assert_string_equal(label, "java.nio.B.make:1 < com.acme.Shop.sell:4");
}

static void test_a_stripped_jvm_has_no_verdict(void **state)
{
    struct scene *scene = *state;
    struct headline headline;

    ledger_identify(scene->ledger, (struct jvm_identity){.pid = 7, .symbols_wanted = "Install them."});
    scene_record(scene, 1);
    headline = headline_of(scene_judge(scene));
    assert_string_equal(headline.verdict, "unknown");
    assert_string_equal(headline.text, "No verdict: libjvm.so has no symbols");
    g_free(headline.text);
}

static struct capture *load_recording(const char *name)
{
    g_autofree char *packed = g_build_filename(CORPUS, name, NULL), *path = NULL;
    int fd = g_file_open_tmp(NULL, &path, NULL);
    struct capture *capture;

    g_close(fd, NULL);
    assert_true(g_spawn_sync(NULL, (char *[]){"/bin/sh", "-c", "zcat \"$0\" >\"$1\"", packed, path, NULL},
                             NULL, 0, NULL, NULL, NULL, NULL, NULL, NULL));
    capture = capture_load(path, NULL, NULL);
    g_unlink(path);
    assert_non_null(capture);
    return capture;
}

/* The dashboard shows the one, and links to a report that opens with the other. */
static void test_every_recordings_headline_agrees_with_its_summary(G_GNUC_UNUSED void **state)
{
    g_autoptr(GDir) folder = g_dir_open(CORPUS, 0, NULL);
    guint lines = 0;

    for (const char *name; (name = g_dir_read_name(folder));) {
        g_autoptr(Capture) capture = load_recording(name);
        const struct jvm_report *jvm = &g_array_index(capture->report->jvms, struct jvm_report, 0);
        g_autofree char *summary = summary_sentence(jvm), *headline = headline_of(jvm).text;
        char *line = strstr(headline, " made at ");

        assert_true(!g_str_has_prefix(headline, "No suspect") || g_str_has_prefix(summary, "No suspect"));
        assert_int_equal(g_str_has_prefix(headline, "Leak"), g_str_has_prefix(summary, "Leak"));
        if (line) {
            assert_says(summary, g_strdelimit(line + strlen(" made at "), ":(;", '\0'));
            lines++;
        }
    }
    assert_true(lines >= 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_a_frame_without_a_line_gets_no_number),
        scene_test(test_a_site_in_a_native_method_says_so),
        scene_test(test_a_site_in_a_library_names_the_readers_own_frame),
        scene_test(test_a_stripped_jvm_has_no_verdict),
        cmocka_unit_test(test_every_recordings_headline_agrees_with_its_summary),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
