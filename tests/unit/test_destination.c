#include "scene.h"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/destination.h"
#include "cli/event_log.h"

static int enter_empty_directory(void **state)
{
    g_autofree char *directory = g_dir_make_tmp("jleakbpf-XXXXXX", NULL);

    console_init();
    return !directory || chdir(directory) || scene_setup(state);
}

/* Fails if a temporary file was left behind. */
static int remove_directory(void **state)
{
    g_autofree char *directory = g_get_current_dir();

    unlink("file");
    unlink("link");
    return scene_teardown(state) || chdir("..") || rmdir(directory);
}

#define directory_test(test) cmocka_unit_test_setup_teardown(test, enter_empty_directory, remove_directory)

static void assert_file_holds(const char *expected)
{
    g_autofree char *content = NULL;

    assert_true(g_file_get_contents("file", &content, NULL, NULL));
    assert_string_equal(content, expected);
}

static void write_text(FILE *out, const void *text)
{
    fputs(text, out);
}

static void write_while_old_is_visible(FILE *out, const void *text)
{
    fputs(text, out);
    fflush(out);
    assert_file_holds("old");
}

static void test_opening_changes_nothing(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;

    destination_free(destination_open("file", &error));
    assert_int_not_equal(access("file", F_OK), 0);
    assert_true(g_file_set_contents("file", "old", -1, NULL));
    event_log_free(event_log_open("file", NULL, &error));
    assert_file_holds("old");
    assert_null(error);
    assert_null(destination_open(".", NULL));
    assert_null(destination_open("missing/file", &error));
    assert_says(error->message, "missing/file: No such file or directory. Create the directory");
}

static void test_replacing_is_atomic_and_keeps_links_and_modes(G_GNUC_UNUSED void **state)
{
    struct stat status;

    assert_true(g_file_set_contents("file", "old", -1, NULL));
    assert_int_equal(chmod("file", 0600) || symlink("file", "link"), 0);

    struct destination *destination = destination_open("link", NULL);

    assert_true(destination_replace(destination, write_while_old_is_visible, "new", NULL));
    destination_free(destination);
    assert_file_holds("new");
    assert_int_equal(stat("file", &status), 0);
    assert_int_equal(status.st_mode & 0777, 0600);
}

static void test_a_failed_write_keeps_the_old_report(G_GNUC_UNUSED void **state)
{
    g_autoptr(GError) error = NULL;
    struct rlimit usual;

    assert_true(g_file_set_contents("file", "old", -1, NULL));

    struct destination *destination = destination_open("file", NULL);

    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    destination_replace(destination, write_text, "too long", &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    destination_free(destination);
    assert_non_null(error);
    assert_says(error->message, "File too large");
    assert_file_holds("old");
}

static void test_the_first_flush_empties_an_old_event_file(void **state)
{
    struct scene *scene = *state;

    assert_true(g_file_set_contents("file", "old", -1, NULL));

    struct event_log *log = event_log_open("file", NULL, NULL);
    struct event_source *source = event_source_new(log, scene->ledger);

    assert_true(event_log_flush(log, NULL));
    assert_file_holds("");
    event_source_add(source, &(struct birth){1000000, 5, scene_site(scene, "A", ""), "main"});
    assert_true(event_log_flush(log, NULL));
    assert_file_holds(
        "{\"time\":1.000000,\"pid\":4242,\"id\":5,\"thread\":\"main\",\"class\":\"A\",\"stack\":[],"
        "\"stack_end\":\"complete\"}\n");
    event_source_free(source);
    event_log_free(log);
}

static void test_events_wait_for_a_slow_reader_and_fail_with_a_closed_one(void **state)
{
    struct scene *scene = *state;
    struct birth birth = {.site = scene_site(scene, "A", "a.B.make:1")};
    g_autoptr(GError) error = NULL;
    guint lines = 0;
    char bytes[65536];

    assert_int_equal(mkfifo("file", 0600), 0);

    int reader = open("file", O_RDONLY | O_NONBLOCK);
    struct event_log *log = event_log_open("file", NULL, NULL);
    struct event_source *source = event_source_new(log, scene->ledger);

    for (birth.id = 0; birth.id < 2000; birth.id++)
        event_source_add(source, &birth);
    for (ssize_t size; event_log_flush(log, NULL) && (size = read(reader, bytes, sizeof(bytes))) > 0;)
        while (size--)
            lines += bytes[size] == '\n';
    assert_int_equal(lines, 2000);

    close(reader);
    event_source_add(source, &birth);
    assert_false(event_log_flush(log, &error));
    assert_says(error->message, "Broken pipe");
    assert_true(event_log_drain(log, NULL));
    event_source_free(source);
    event_log_free(log);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        directory_test(test_opening_changes_nothing),
        directory_test(test_replacing_is_atomic_and_keeps_links_and_modes),
        directory_test(test_a_failed_write_keeps_the_old_report),
        directory_test(test_the_first_flush_empties_an_old_event_file),
        directory_test(test_events_wait_for_a_slow_reader_and_fail_with_a_closed_one),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
