/* `why`, on heap dumps that are built here byte by byte. */
#include "scene.h"

#include <sys/mman.h>
#include <unistd.h>

#include "hprof/hprof.h"
#include "hprof/ids.h"
#include "hprof/why.h"

enum {
    DUMP_TIME = 1000000,
    VERSION_END = 17,
    ID_SIZE_END = 22,
    APP_LOADER = 8,
};

struct fixture {
    struct scene *scene;
    GByteArray *records, *heap, *file;
    GArray *tracked;
    uint64_t next_id, item_class, finalizer_class, weak_class;
    int site;
    char *said;
};

static void put(GByteArray *bytes, uint64_t value, guint size)
{
    uint64_t big = GUINT64_TO_BE(value);

    g_byte_array_append(bytes, (const uint8_t *)&big + 8 - size, size);
}

static void put_record(GByteArray *bytes, guint tag, guint length)
{
    put(bytes, tag, 1);
    put(bytes, 0, 4);
    put(bytes, length, 4);
}

static uint64_t new_id(struct fixture *f)
{
    return f->next_id += 8;
}

static uint64_t symbol(struct fixture *f, const char *text)
{
    put_record(f->records, 0x01, 8 + strlen(text));
    put(f->records, new_id(f), 8);
    g_byte_array_append(f->records, (const uint8_t *)text, strlen(text));
    return f->next_id;
}

/* `fields` are references, between spaces. With a `held`, the class has it in a static field of that name. */
static uint64_t add_class(struct fixture *f, const char *name, uint64_t super, const char *fields,
                          uint64_t held)
{
    g_auto(GStrv) names = g_strsplit(fields, " ", 0);
    uint64_t name_id = symbol(f, name), id = new_id(f);

    put_record(f->records, 0x02, 24);
    put(f->records, id, 4);
    put(f->records, id, 8);
    put(f->records, 0, 4);
    put(f->records, name_id, 8);
    put(f->heap, 0x20, 1);
    put(f->heap, id, 8);
    put(f->heap, 0, 4);
    put(f->heap, super, 8);
    put(f->heap, g_str_has_prefix(name, "java/") ? 0 : APP_LOADER, 8);
    for (int i = 0; i < 4; i++)
        put(f->heap, 0, 8);
    put(f->heap, 0, 6);
    put(f->heap, held != 0, 2);
    if (held) {
        put(f->heap, symbol(f, "held"), 8);
        put(f->heap, HPROF_OBJECT, 1);
        put(f->heap, held, 8);
    }
    put(f->heap, g_strv_length(names), 2);
    for (char **field = names; *field; field++) {
        put(f->heap, symbol(f, *field), 8);
        put(f->heap, HPROF_OBJECT, 1);
    }
    return id;
}

static uint64_t add_object(struct fixture *f, uint64_t class, const uint64_t *values, guint count)
{
    put(f->heap, 0x21, 1);
    put(f->heap, new_id(f), 8);
    put(f->heap, 0, 4);
    put(f->heap, class, 8);
    put(f->heap, 8 * count, 4);
    for (guint i = 0; i < count; i++)
        put(f->heap, values[i], 8);
    return f->next_id;
}

#define OBJECT(f, class, ...)                                                                                \
    add_object(f, class, (uint64_t[]){__VA_ARGS__}, G_N_ELEMENTS(((uint64_t[]){__VA_ARGS__})))

static uint64_t track(struct fixture *f, uint64_t address)
{
    g_array_append_vals(f->tracked, &(struct tracked_object){.address = address, .site = f->site}, 1);
    return address;
}

static uint64_t item(struct fixture *f)
{
    return track(f, add_object(f, f->item_class, NULL, 0));
}

static void hold(struct fixture *f, const char *class_name, uint64_t object)
{
    add_class(f, class_name, 0, "", object);
}

static int setup(void **state)
{
    struct fixture *f = g_new0(struct fixture, 1);
    uint64_t reference;

    scene_setup((void **)&f->scene);
    f->records = g_byte_array_new();
    f->heap = g_byte_array_new();
    f->file = g_byte_array_new();
    f->tracked = g_array_new(false, false, sizeof(struct tracked_object));
    f->next_id = 0x1000;
    f->site = scene_site(f->scene, "a.Item", "a.Shop.buy:7");
    scene_tally(f->scene, f->site)->live = 1;
    scene_record(f->scene, 1);
    f->item_class = add_class(f, "a/Item", 0, "", 0);
    reference = add_class(f, "java/lang/ref/Reference", 0, "referent next", 0);
    f->weak_class = add_class(f, "java/lang/ref/WeakReference", reference, "", 0);
    f->finalizer_class = add_class(f, "java/lang/ref/Finalizer",
                                   add_class(f, "java/lang/ref/FinalReference", reference, "", 0), "next", 0);
    *state = f;
    return 0;
}

static int teardown(void **state)
{
    struct fixture *f = *state;

    scene_teardown((void **)&f->scene);
    g_byte_array_unref(f->records);
    g_byte_array_unref(f->heap);
    g_byte_array_unref(f->file);
    g_array_unref(f->tracked);
    g_free(f->said);
    g_free(f);
    return 0;
}

static void assemble(struct fixture *f, int64_t unix_ms)
{
    g_byte_array_set_size(f->file, 0);
    g_byte_array_append(f->file, (const uint8_t *)"JAVA PROFILE 1.0.2", sizeof("JAVA PROFILE 1.0.2"));
    put(f->file, sizeof(uint64_t), 4);
    put(f->file, unix_ms, 8);
    g_byte_array_append(f->file, f->records->data, f->records->len);
    put_record(f->file, 0x1c, f->heap->len);
    g_byte_array_append(f->file, f->heap->data, f->heap->len);
    put_record(f->file, 0x2c, 0);
}

/* The answer for these bytes, or the error. */
static const char *ask_about(struct fixture *f, const uint8_t *bytes, size_t length)
{
    struct heap_dump dump = {DUMP_TIME, DUMP_TIME + 1, UINT64_MAX, .objects = f->tracked};
    struct jvm_report jvm = *scene_judge(f->scene);
    g_autoptr(GArray) dumps = g_array_new(false, false, sizeof(dump));
    g_autoptr(GArray) jvms = g_array_new(false, false, sizeof(jvm));
    g_autoptr(GError) error = NULL;
    struct names *names = names_new();
    const struct jvm_report *traced;
    struct heap_survey *survey;
    struct report report = {0};
    int fd = memfd_create("dump", 0);
    size_t size;
    FILE *out;

    g_free(f->said);
    out = open_memstream(&f->said, &size);
    jvm.dumps = g_array_append_val(dumps, dump);
    assert_int_equal(write(fd, bytes, length), length);
    report.jvms = g_array_append_val(jvms, jvm);
    survey = why_answer(&(struct question){fd, names, NULL, &report, out, 10}, &traced, &error);
    if (!survey) {
        assert_int_equal(ftell(out), 0);
        fputs(error->message, out);
    }
    heap_survey_unref(survey);
    names_free(names);
    fclose(out);
    close(fd);
    return f->said;
}

static const char *ask(struct fixture *f)
{
    assemble(f, DUMP_TIME);
    return ask_about(f, f->file->data, f->file->len);
}

static void test_a_long_list_is_one_path(void **state)
{
    struct fixture *f = *state;
    uint64_t node_class = add_class(f, "a/Node", 0, "next item", 0), head = 0;

    for (int i = 0; i < 200000; i++)
        head = OBJECT(f, node_class, head, item(f));
    hold(f, "a/Shop", head);
    assert_says(ask(f), "200,000 of 200,000 held by the static field a.Shop.held: static a.Shop.held "
                        "-> a.Node.next, any number of times -> a.Node.item = a.Item");
    assert_says(f->said, "No site is a suspect");
}

static void test_a_recursive_structure_is_one_path(void **state)
{
    struct fixture *f = *state;
    uint64_t folder_class = add_class(f, "a/Folder", 0, "entry", 0), folder = 0;
    uint64_t entry_class = add_class(f, "a/Entry", 0, "folder item", 0);

    for (int i = 0; i < 500; i++)
        folder = OBJECT(f, folder_class, OBJECT(f, entry_class, folder, item(f)));
    hold(f, "a/Shop", folder);
    assert_says(ask(f), "500 of 500 held");
    assert_says(f->said, "-> a.Folder.entry (recursive: shown once) -> a.Entry.item = a.Item");
}

static void test_the_commonest_path_comes_first_and_rare_ones_are_counted(void **state)
{
    struct fixture *f = *state;
    uint64_t node_class = add_class(f, "a/Node", 0, "next item", 0), head = 0;

    hold(f, "a/Rare", item(f));
    for (int i = 0; i < 19; i++)
        head = OBJECT(f, node_class, head, item(f));
    hold(f, "a/Common", head);
    assert_says(ask(f), "19 of 20 held by the static field a.Common.held");
    assert_says(f->said, "1 held by 1 other path");
}

static void test_a_weak_path_is_none(void **state)
{
    struct fixture *f = *state;

    hold(f, "a/Shop", OBJECT(f, f->weak_class, item(f), 0));
    assert_says(ask(f), "1 of 1 with no strong path");
    assert_omits(f->said, "virtual");
}

static void test_a_finalizer_holds_only_what_nothing_else_does(void **state)
{
    struct fixture *f = *state;
    uint64_t box_class = add_class(f, "a/Box", 0, "inside", 0), kept = item(f);
    uint64_t active = OBJECT(f, f->finalizer_class, 0, kept, 0);

    hold(f, "a/Shop", OBJECT(f, box_class, OBJECT(f, box_class, OBJECT(f, box_class, kept))));
    active = OBJECT(f, f->finalizer_class, active, item(f), 0);
    hold(f, "a/Finalizers", OBJECT(f, f->finalizer_class, active, OBJECT(f, box_class, item(f)), active));
    assert_says(ask(f), "1 of 3 held by the static field a.Shop.held");
    assert_says(f->said, "1 of 3 held by nothing strong but a Finalizer");
    assert_says(f->said, "1 of 3 held by the finalizer queue: static java.lang.ref.Finalizer.queue "
                         "-> java.lang.ref.Finalizer.referent -> a.Box.inside = a.Item");
}

static void test_names_stay_text(void **state)
{
    struct fixture *f = *state;

    hold(f, "a/\033[2J%n\n", item(f));
    assert_says(ask(f), "a.\\u001b[2J%n\\u000a.held");
}

static void test_another_traces_dump_is_not_joined(void **state)
{
    struct fixture *f = *state;

    track(f, OBJECT(f, f->weak_class, 0, 0));
    assert_says(ask(f), "not from this trace: its time fits");
    assemble(f, DUMP_TIME + 2);
    assert_says(ask_about(f, f->file->data, f->file->len), "not from this trace: it was written at");
}

static void test_a_bad_file_is_told_apart(void **state)
{
    struct fixture *f = *state;

    hold(f, "a/Shop", item(f));
    assemble(f, DUMP_TIME);
    for (guint length = 0; length < f->file->len; length++)
        assert_says(ask_about(f, f->file->data, length), "truncated");
    assert_says(ask_about(f, (const uint8_t *)"SQLite", 6), "not an HPROF heap dump");
    f->file->data[ID_SIZE_END] = 5;
    assert_says(ask_about(f, f->file->data, f->file->len), "ids of neither 4 nor 8 bytes");
    f->file->data[VERSION_END] = '3';
    assert_says(ask_about(f, f->file->data, f->file->len), "version of HPROF is unsupported");
    OBJECT(f, f->item_class, 0);
    assert_says(ask(f), "damaged: it has an object that does not fit its class");
}

static void test_a_class_that_extends_itself_is_refused(void **state)
{
    struct fixture *f = *state;

    add_object(f, add_class(f, "a/Loop", f->next_id + 16, "", 0), NULL, 0);
    assert_says(ask(f), "no end of superclasses");
}

static void test_any_changed_byte_is_survived(void **state)
{
    static const uint8_t FLIPS[] = {0x01, 0x08, 0x20, 0xff};
    struct fixture *f = *state;
    uint64_t node_class = add_class(f, "a/Node", 0, "next item", 0);

    hold(f, "a/Shop", OBJECT(f, node_class, OBJECT(f, node_class, 0, item(f)), item(f)));
    OBJECT(f, f->finalizer_class, 0, item(f), node_class);
    assemble(f, DUMP_TIME);
    for (guint i = 0; i < f->file->len * sizeof(FLIPS); i++) {
        f->file->data[i / sizeof(FLIPS)] ^= FLIPS[i % sizeof(FLIPS)];
        assert_true(*ask_about(f, f->file->data, f->file->len));
        f->file->data[i / sizeof(FLIPS)] ^= FLIPS[i % sizeof(FLIPS)];
    }
}

static void test_ids_are_found_however_they_are_spread(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(GArray) ids = g_array_new(false, false, sizeof(uint64_t));
    struct id_index index;

    for (int i = 0; i < 100000; i++) {
        uint64_t id = (uint64_t)g_rand_int(random) << g_rand_int_range(random, 1, 64);

        g_array_append_val(ids, id);
    }
    id_index_init(&index);
    g_array_append_vals(index.ids, ids->data, ids->len);
    id_index_seal(&index);
    for (guint i = 0; i < ids->len; i++) {
        uint64_t id = g_array_index(ids, uint64_t, i);

        assert_int_equal(g_array_index(index.ids, uint64_t, id_index_find(&index, id)), id);
        assert_int_equal(id_index_find(&index, id + 1), NO_NODE);
    }
    id_index_clear(&index);
}

static void test_ids_that_lie_close_together_are_told_from_their_neighbours(G_GNUC_UNUSED void **state)
{
    static const uint64_t FIRST = 0x700000001;
    g_autoptr(GRand) random = g_rand_new_with_seed(2);

    for (guint alignment = 1; alignment <= 1024; alignment *= 4) {
        struct id_index index;
        uint64_t id = FIRST;

        id_index_init(&index);
        for (int i = 0; i < 20000; i++) {
            g_array_append_val(index.ids, id);
            id += (uint64_t)alignment * g_rand_int_range(random, 1, i < 15000 ? 6 : 100);
        }
        id_index_seal(&index);
        for (guint node = 0; node + 1 < index.ids->len; node++) {
            const uint64_t *pair = &g_array_index(index.ids, uint64_t, node);

            assert_int_equal(id_index_find(&index, pair[0]), node);
            if (pair[0] + 1 < pair[1])
                assert_int_equal(id_index_find(&index, pair[0] + 1), NO_NODE);
            if (pair[0] + alignment < pair[1])
                assert_int_equal(id_index_find(&index, pair[0] + alignment), NO_NODE);
        }
        id_index_clear(&index);
    }
}

#define dump_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        dump_test(test_a_long_list_is_one_path),
        dump_test(test_a_recursive_structure_is_one_path),
        dump_test(test_the_commonest_path_comes_first_and_rare_ones_are_counted),
        dump_test(test_a_weak_path_is_none),
        dump_test(test_a_finalizer_holds_only_what_nothing_else_does),
        dump_test(test_names_stay_text),
        dump_test(test_another_traces_dump_is_not_joined),
        dump_test(test_a_bad_file_is_told_apart),
        dump_test(test_a_class_that_extends_itself_is_refused),
        dump_test(test_any_changed_byte_is_survived),
        cmocka_unit_test(test_ids_are_found_however_they_are_spread),
        cmocka_unit_test(test_ids_that_lie_close_together_are_told_from_their_neighbours),
    };

    return cmocka_run_group_tests_name("hprof", tests, NULL, NULL);
}
