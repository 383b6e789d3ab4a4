#include "scene.h"

#include <sys/wait.h>
#include <unistd.h>

#include "cli/duration.h"
#include "cli/exit_status.h"
#include "cli/options.h"

static void test_durations(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *text;
        double seconds;
    } GOOD[] = {{"30", 30}, {"30S", 30}, {"500Ms", 0.5}, {"1.5m", 90}, {"2H", 7200}, {"1h30m", 5400}};
    static const char *const BAD[] = {"",    "0",    "-1",  "s",     "5x", "1m30",
                                      "inf", "0x10", "1e3", "1.2.3", ".",  "5 s"};
    double seconds;

    for (guint i = 0; i < G_N_ELEMENTS(GOOD); i++) {
        assert_true(duration_parse(GOOD[i].text, &seconds));
        assert_float_equal(seconds, GOOD[i].seconds, 0.0001);
    }
    for (guint i = 0; i < G_N_ELEMENTS(BAD); i++)
        assert_false(duration_parse(BAD[i], &seconds));
}

static void test_options_repeat_and_default(G_GNUC_UNUSED void **state)
{
    g_auto(GStrv) argv =
        g_strsplit("jleakbpf -p 7 -d 5m -o a.TXT -o b.json --class A --class B --events -", " ", -1);
    struct options options = options_parse(g_strv_length(argv), argv);

    assert_int_equal(options.pid, 7);
    assert_int_equal(options.duration_s, 300);
    assert_int_equal(options.command, COMMAND_TRACE);
    assert_int_equal(options.report_paths->len, 2);
    assert_true(class_filter_passes(options.filter, "A") && class_filter_passes(options.filter, "B"));
    assert_false(class_filter_passes(options.filter, "C"));
    assert_string_equal(options.events_path, "/dev/stdout");
    options_clear(&options);
}

/* Spares the child a sanitizer's leak check: a refusal exits in mid-parse. */
static void exit_at_once(int status, G_GNUC_UNUSED void *context)
{
    _exit(status);
}

static void assert_refused(const char *command, const char *phrase)
{
    g_auto(GStrv) argv = g_strsplit(command, " ", -1);
    char message[1024] = "";
    int ends[2], status;

    assert_int_equal(pipe(ends), 0);
    fflush(NULL);

    pid_t child = fork();

    if (!child) {
        on_exit(exit_at_once, NULL);
        dup2(ends[1], STDERR_FILENO);
        options_parse(g_strv_length(argv), argv);
        _exit(0);
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(read(ends[0], message, sizeof(message) - 1) > 0);
    close(ends[0]);
    assert_int_equal(WEXITSTATUS(status), STATUS_USAGE);
    assert_says(message, phrase);
}

static void test_mistakes_are_usage_errors(G_GNUC_UNUSED void **state)
{
    assert_refused("jleakbpf 7", "a JVM goes after -p");
    assert_refused("jleakbpf -p 0", "-p takes a whole number");
    assert_refused("jleakbpf -p 4294967297", "-p takes a whole number");
    assert_refused("jleakbpf -p 7 -p 8", "only once");
    assert_refused("jleakbpf -p 7 -i 0", "-i takes a time");
    assert_refused("jleakbpf -p 7 --max-objects 100000001", "from 1 to 100000000");
    assert_refused("jleakbpf -p 7 -o report.doc", ".txt, .json");
    assert_refused("jleakbpf -p 7 -o a.json --events ./a.json", "cannot both write");
    assert_refused("jleakbpf -p 7 --class=", "empty");
    assert_refused("jleakbpf -p 7 --app com.acme,org.acme", "--app takes one package");
    assert_refused("jleakbpf -p 7 --app *", "--app takes one package");
    assert_refused("jleakbpf -p 7 -- java Main", "--pid does not go with");
    assert_refused("jleakbpf --", "-- COMMAND");
    assert_refused("jleakbpf report", "report CAPTURE");
    assert_refused("jleakbpf Report a.jleak -d 5s", "--duration does not go with");
    assert_refused("jleakbpf list --match (", "regular expression");
    assert_refused("jleakbpf -p 7 --nonsense", "--nonsense");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_durations),
        cmocka_unit_test(test_options_repeat_and_default),
        cmocka_unit_test(test_mistakes_are_usage_errors),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
