#include "scene.h"

#include <jansson.h>

#include "output/events.h"

static json_t *parse_ascii(const char *text)
{
    json_t *root = json_loads(text, JSON_REJECT_DUPLICATES, NULL);

    assert_true(g_str_is_ascii(text));
    assert_non_null(root);
    return root;
}

/* Follows a path such as "jvms.0.pid". */
static json_t *at(json_t *value, const char *path)
{
    g_auto(GStrv) steps = g_strsplit(path, ".", -1);

    for (char **step = steps; *step; step++)
        value = json_is_array(value) ? json_array_get(value, g_ascii_strtoull(*step, NULL, 10))
                                     : json_object_get(value, *step);
    return value;
}

static void assert_json(json_t *root, const char *path, const char *expected)
{
    g_autofree char *actual = json_dumps(at(root, path), JSON_ENCODE_ANY | JSON_COMPACT);

    assert_string_equal(actual ?: "(missing)", expected);
}

static void test_the_report_has_the_fixed_fields(void **state)
{
    struct scene *scene = *state;
    int site = scene_site(scene, "a.\"Ü\"", "a.C.<init>:3 a.B.make:12");

    *scene_tally(scene, site) =
        (struct tally){.live = 1, .queued = 2, .freed = 3, .unknown = 4, .live_bytes = 16};
    scene_block(scene, "Blocker", scene_site(scene, "Blocker", "a.B.block:5"));
    scene_record(scene, 1.5);

    json_t *root = parse_ascii(scene_render(scene, "REPORT.JSON", 1)), *jvm = at(root, "jvms.0");

    assert_json(root, "schema", "1");
    assert_json(jvm, "pid", "4242");
    assert_json(jvm, "finalizer_queue.length", "2");
    assert_json(jvm, "finalizer_queue.stuck", "true");
    assert_json(jvm, "finalizer_queue.finalizer_stack.1.method", "\"finalize\"");
    assert_json(jvm, "finalizer_queue.finalizing.stack.0.line", "5");
    assert_json(jvm, "sites.0.class", "\"a.\\\"Ü\\\"\"");
    assert_json(jvm, "sites.0.stack.0",
                "{\"class\":\"a.C\",\"method\":\"<init>\",\"file\":\"C.java\",\"line\":3}");
    assert_json(jvm, "sites.0.created", "10");
    assert_json(jvm, "sites.0.verdict", "\"backlog\"");
    assert_json(jvm, "sites.1.blocker", "true");
    assert_null(at(jvm, "sites.0.objects"));
    assert_int_equal(json_object_size(at(jvm, "lost")), LOSS_COUNT + 1);
    json_decref(root);
}

static void test_objects_are_listed_under_their_sites(void **state)
{
    struct scene *scene = *state;
    int empty = scene_site(scene, "A", "a.B.x:1"), holder = scene_site(scene, "A", "a.B.y:1");
    const struct tracked_object objects[] = {{.id = 7, .address = 0x7f00000010, .site = holder},
                                             {.id = 9, .address = 0xff8, .site = holder, .queued = true}};

    scene_tally(scene, empty)->freed = 1;
    *scene_tally(scene, holder) = (struct tally){.live = 1, .queued = 1};
    scene->next.objects = g_array_append_vals(g_array_new(false, false, sizeof(*objects)), objects, 2);
    scene_record(scene, 0);

    json_t *root = parse_ascii(scene_render(scene, ".json", 1));

    assert_json(root, "jvms.0.sites.0.objects",
                "[{\"id\":7,\"address\":\"0x7f00000010\",\"state\":\"live\"},"
                "{\"id\":9,\"address\":\"0xff8\",\"state\":\"queued\"}]");
    assert_json(root, "jvms.0.sites.1.objects", "[]");
    json_decref(root);
}

static void test_estimates_have_margins_makers_and_constructors(void **state)
{
    struct scene *scene = *state;
    int site = scene_site(scene, "A", "a.B.x:1");
    const struct maker maker = {site, "worker", NULL, 1000, 16000};
    const struct constructor_count calls[] = {{site, "()V", 1}, {site, "(I)V", 3}, {site, "()V", 4}};

    *scene_tally(scene, site) =
        (struct tally){.live = 1000, .alive = {10, 1000, 16000, 1e4, 1e6}, .estimated = true};
    scene->next.makers = g_array_append_vals(g_array_new(false, false, sizeof(maker)), &maker, 1);
    scene->next.constructors = g_array_append_vals(g_array_new(false, false, sizeof(*calls)), calls, 3);
    scene_record(scene, 1);

    json_t *root = parse_ascii(scene_render(scene, ".json", 1)), *jvm = at(root, "jvms.0");

    assert_json(jvm, "sites.0.exact", "false");
    assert_json(jvm, "sites.0.live_margin", "196");
    assert_json(jvm, "sites.0.live_bytes_margin", "1960");
    assert_json(jvm, "sites.0.threads",
                "[{\"name\":\"worker\",\"group\":null,\"objects\":1000,\"bytes\":16000}]");
    assert_json(jvm, "sites.0.constructors", "{\"()V\":5,\"(I)V\":3}");
    assert_json(jvm, "sites.0.unconfirmed_because", "null");
    assert_json(jvm, "heap.seconds_until_full", "null");
    assert_json(jvm, "sampling.scarce", "true");
    json_decref(root);
}

static void test_an_empty_ledger_gives_a_whole_report(void **state)
{
    json_t *root = parse_ascii(scene_render(*state, ".json", 1));

    assert_json(root, "jvms.0.sites", "[]");
    assert_json(root, "jvms.0.finalizer_queue.finalizing", "null");
    assert_json(root, "jvms.0.finalizer_queue.read_at_seconds", "null");
    json_decref(root);
}

static void test_events_are_filtered_lines_of_json(void **state)
{
    struct scene *scene = *state;
    int shown = scene_site(scene, "a.Conn", "a.B.make:12"),
        hidden = scene_site(scene, "a.File", "a.B.make:13");
    g_autoptr(GString) output = g_string_new(NULL);

    scene_filter(scene, "*Conn");

    struct event_encoder *encoder = event_encoder_new(scene->ledger, scene->filter);

    event_encoder_append(encoder, &(struct birth){1700000000062500, 1, shown, "pool\n\xff"}, output);
    event_encoder_append(encoder, &(struct birth){1700000001000000, 2, hidden, "main"}, output);
    event_encoder_append(encoder, &(struct birth){1700000002000000, 3, shown, NULL}, output);
    event_encoder_free(encoder);

    g_auto(GStrv) lines = g_strsplit(output->str, "\n", -1);

    assert_int_equal(g_strv_length(lines), 3);

    json_t *first = parse_ascii(lines[0]), *second = parse_ascii(lines[1]);

    assert_json(first, "time", "1700000000.0625");
    assert_json(first, "thread", "\"pool\\n\xef\xbf\xbd\"");
    assert_json(second, "id", "3");
    assert_json(second, "thread", "null");
    assert_json(second, "class", "\"a.Conn\"");
    assert_json(second, "stack.0.line", "12");
    json_decref(first);
    json_decref(second);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scene_test(test_the_report_has_the_fixed_fields),
        scene_test(test_objects_are_listed_under_their_sites),
        scene_test(test_estimates_have_margins_makers_and_constructors),
        scene_test(test_an_empty_ledger_gives_a_whole_report),
        scene_test(test_events_are_filtered_lines_of_json),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
