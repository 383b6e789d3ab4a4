#include "cli/options.h"

#include <argp.h>

#include "cli/duration.h"
#include "cli/exit_status.h"
#include "cli/paths.h"
#include "formats/formats.h"
#include "output/page.h"
#include "target/placement.h"

enum {
    KEY_TOP = 256,
    KEY_OBJECTS,
    KEY_QUEUED,
    KEY_MAX_OBJECTS,
    KEY_MAX_PAUSE,
    KEY_MAX_CPU,
    KEY_NO_SURVEYS,
    KEY_UNTIL_SURE,
    KEY_EVENTS,
    KEY_CLASS,
    KEY_APP,
    KEY_FAIL_ON_LEAK,
    KEY_FRAMES,
    KEY_SYMBOLS,
    KEY_MATCH,
    KEY_ALL,
    KEY_LISTEN,
    KEY_TOKEN_FILE,
    KEY_DATA_DIR,
    KEY_DATA_LIMIT,
    KEY_INCLUDE, /* plus an enum pod_part */
    KEY_EXCLUDE = KEY_INCLUDE + POD_PARTS,
};

#define LISTEN_DEFAULT "127.0.0.1:9464"
#define DATA_LIMIT_DEFAULT "1G"
#define FLEET_MAX_OBJECTS_DEFAULT 1000000

#define FLEET_KEYS                                                                                           \
    KEY_MATCH, KEY_INCLUDE + PART_NAMESPACE, KEY_INCLUDE + PART_POD, KEY_INCLUDE + PART_CONTAINER,           \
        KEY_EXCLUDE + PART_NAMESPACE, KEY_EXCLUDE + PART_POD, KEY_EXCLUDE + PART_CONTAINER, KEY_TOP,         \
        KEY_MAX_OBJECTS, KEY_MAX_PAUSE, KEY_MAX_CPU, KEY_NO_SURVEYS, KEY_CLASS, KEY_APP, KEY_FRAMES

#define TRACING_KEYS                                                                                         \
    'd', 'i', 'o', KEY_TOP, KEY_OBJECTS, KEY_MAX_OBJECTS, KEY_EVENTS, KEY_CLASS, KEY_APP, KEY_FAIL_ON_LEAK,  \
        KEY_FRAMES, KEY_SYMBOLS, KEY_MAX_PAUSE, KEY_MAX_CPU, KEY_NO_SURVEYS

static const struct {
    const char *word, *usage;
    guint fewest_operands, most_operands;
    int keys[32];
} COMMANDS[COMMAND_COUNT] = {
    [COMMAND_TRACE] = {NULL, "[-p JVM]", 0, 0, {'p', KEY_UNTIL_SURE, TRACING_KEYS}},
    [COMMAND_LAUNCH] = {NULL, "-- COMMAND ...", 0, 0, {TRACING_KEYS}},
    [COMMAND_ALL] = {NULL,
                     "--all [--match REGEX]",
                     0,
                     0,
                     {KEY_ALL, FLEET_KEYS, 'd', 'i', 'o', KEY_OBJECTS, KEY_EVENTS, KEY_FAIL_ON_LEAK}},
    [COMMAND_AGENT] = {"agent",
                       "agent [--listen ADDR:PORT] [--match REGEX] [--data-dir DIR]",
                       0,
                       0,
                       {FLEET_KEYS, KEY_LISTEN, KEY_TOKEN_FILE, KEY_DATA_DIR, KEY_DATA_LIMIT}},
    [COMMAND_LIST] = {"list", "list", 0, 0, {KEY_MATCH}},
    [COMMAND_DOCTOR] = {"doctor", "doctor [-p JVM]", 0, 0, {'p', KEY_SYMBOLS}},
    [COMMAND_HEAP] = {"heap", "heap [-p JVM]", 0, 0, {'p', 'o', KEY_TOP}},
    [COMMAND_REPORT] =
        {"report", "report CAPTURE", 1, 1, {'o', KEY_TOP, KEY_OBJECTS, KEY_CLASS, KEY_APP, KEY_FAIL_ON_LEAK}},
    [COMMAND_DIFF] = {"diff", "diff CAPTURE CAPTURE", 2, 2, {KEY_TOP, KEY_CLASS, KEY_APP}},
    [COMMAND_WHOIS] = {"whois", "whois CAPTURE ID|ADDRESS...|--queued", 1, G_MAXUINT, {KEY_QUEUED}},
    [COMMAND_WHY] = {"why", "why [CAPTURE] DUMP.hprof", 1, 2, {'o', KEY_TOP, KEY_CLASS}},
};

struct parsing {
    struct options options;
    GArray *keys; /* int: those that were given */
    GPtrArray *class_globs, *app_packages;
};

static const struct argp_option OPTIONS[] = {
    {NULL, 0, NULL, 0, "What to trace:", 1},
    {"pid", 'p', "JVM", 0,
     "The running JVM, by pid, main class, jar, container id or pod (default: the only one)", 0},
    {"duration", 'd', "TIME", 0,
     "Stop after 500ms, 30s, 5m, 2h... (default: at Ctrl-C, or when the JVM ends)", 0},
    {"until-sure", KEY_UNTIL_SURE, NULL, 0,
     "Stop as soon as the verdict is sure: a leak is named, or nothing grew for a minute", 0},
    {"max-objects", KEY_MAX_OBJECTS, "N", 0,
     "Follow at most N objects at once (default: " G_STRINGIFY(MAX_OBJECTS_DEFAULT) ", or " G_STRINGIFY(
         FLEET_MAX_OBJECTS_DEFAULT) " for each of many JVMs)",
     0},
    {"max-pause", KEY_MAX_PAUSE, "TIME", 0,
     "Estimate rather than add more than this to a pause (default: " G_STRINGIFY(
         MAX_PAUSE_MS_DEFAULT) "ms, or a fifth of the pause if that is more)",
     0},
    {"max-cpu", KEY_MAX_CPU, "PERCENT", 0,
     "Estimate rather than spend more of the JVM's CPU time on probes (default: " G_STRINGIFY(
         MAX_CPU_PERCENT_DEFAULT) "); 100 is exact at any price",
     0},
    {"no-surveys", KEY_NO_SURVEYS, NULL, 0,
     "Do not read the heap: there are no holders, and a verdict waits for old collections", 0},
    {"symbols", KEY_SYMBOLS, "FILE", 0, "The debug symbols of a stripped libjvm.so", 0},
    {"all", KEY_ALL, NULL, 0, "Every JVM on this machine, as they come and go", 0},
    {NULL, 0, NULL, 0, "What to report:", 2},
    {"class", KEY_CLASS, "GLOB", 0,
     "Only these classes, such as 'com.acme.*Conn'; dots or slashes, * and ?; repeatable. "
     "Exact on a JVM with -XX:+DTraceAllocProbes",
     0},
    {"app", KEY_APP, "PACKAGE", 0,
     "Your own code, such as com.acme, whose line each finding names; repeatable (default: the main class's, "
     "or all but well-known libraries)",
     0},
    {"frames", KEY_FRAMES, "java|full", 0, "With full, stacks also hold hidden, stub and native frames", 0},
    {"top", KEY_TOP, "N", 0, "Findings or holders in the text report (default: 10); other formats hold more",
     0},
    {"objects", KEY_OBJECTS, NULL, 0, "List each surviving object's id and address in JSON, CSV and HTML", 0},
    {"queued", KEY_QUEUED, NULL, 0, "With whois, every object that a dump holds in the finalizer queue", 0},
    {"interval", 'i', "TIME", 0, "Also report this often, and refresh the -o files", 0},
    {"output", 'o', "FILE", 0,
     "Also write the report to a .txt, .json, .html, .csv, .xml (JUnit), .collapsed or .pb.gz file, or a "
     ".jleak capture; "
     "repeatable",
     0},
    {"events", KEY_EVENTS, "FILE", 0, "Stream each tracked birth as JSON Lines; - is standard output", 0},
    {"fail-on-leak", KEY_FAIL_ON_LEAK, NULL, 0,
     "Exit with status 3 if there is a suspect, or the finalizer queue is stuck or keeps growing; with 1 if "
     "a leak could not have been seen",
     0},
    {NULL, 0, NULL, 0, "Which JVMs, with --all or agent (the globs are repeatable):", 3},
    {"match", KEY_MATCH, "REGEX", 0, "Only those whose command line matches", 0},
    {"namespace", KEY_INCLUDE + PART_NAMESPACE, "GLOB", 0, "Only those in these Kubernetes namespaces", 0},
    {"pod", KEY_INCLUDE + PART_POD, "GLOB", 0, "Only those in these pods", 0},
    {"container", KEY_INCLUDE + PART_CONTAINER, "GLOB", 0, "Only those in these containers of pods", 0},
    {"exclude-namespace", KEY_EXCLUDE + PART_NAMESPACE, "GLOB", 0, "None in these namespaces", 0},
    {"exclude-pod", KEY_EXCLUDE + PART_POD, "GLOB", 0, "None in these pods", 0},
    {"exclude-container", KEY_EXCLUDE + PART_CONTAINER, "GLOB", 0, "None in these containers", 0},
    {NULL, 0, NULL, 0, "The agent:", 4},
    {"listen", KEY_LISTEN, "ADDR:PORT", 0, "Where to serve metrics and reports (default: " LISTEN_DEFAULT ")",
     0},
    {"token-file", KEY_TOKEN_FILE, "FILE", 0, "Ask for this bearer token on all but the health routes", 0},
    {"data-dir", KEY_DATA_DIR, "DIR", 0,
     "Keep there the captures of JVMs that have a suspect when they or the agent end, or that write a heap "
     "dump",
     0},
    {"data-limit", KEY_DATA_LIMIT, "SIZE", 0,
     "The most that they may take, such as 500M (default: " DATA_LIMIT_DEFAULT ")", 0},
    {0},
};

static const char HELP[] =
    "Names the lines of code that created a running JVM's leaking objects. The JVM needs "
    "no restart, flag or agent.\v"
    "After --, a command such as `mvn test` is started, and every JVM that it starts is traced. "
    "list shows the JVMs, and doctor checks this machine and a JVM. heap shows who holds a running JVM's "
    "objects, with no pause, and why does so from a heap dump. The last four commands only read files, "
    "and need no privileges.\n\n"
    "Example: sudo jleakbpf -p 4242 -d 5m -o incident.jleak\n\n"
    "Reports go to standard output, progress to standard error.\n"
    "Exit status: 0 done, 1 could not, 2 wrong usage, 3 suspect (--fail-on-leak).";

void options_refuse(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    char *safe = page_escape(message);

    fprintf(stderr, "jleakbpf: %s. See jleakbpf --help.\n", safe);
    g_free(safe);
    g_free(message);
    exit(STATUS_USAGE);
}

static guint64 parse_number(const char *option, const char *text, guint64 most)
{
    guint64 number;

    if (!g_ascii_string_to_unsigned(text, 10, 1, most, &number, NULL))
        options_refuse("%s takes a whole number from 1 to %" G_GUINT64_FORMAT ", not '%s'", option, most,
                       text);
    return number;
}

static double parse_time(const char *option, const char *text)
{
    double seconds;

    if (!duration_parse(text, &seconds))
        options_refuse("%s takes a time above zero, such as 500ms, 30s, 5m or 2h, not '%s'", option, text);
    return seconds;
}

static double parse_percent(const char *option, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);

    if (!(percent > 0 && percent <= 100) || (*end && !g_str_equal(end, "%")))
        options_refuse("%s takes a percentage above 0 and up to 100, such as 2.5, not '%s'", option, text);
    return percent / 100;
}

static char *not_empty(const char *option, char *text)
{
    if (!*text)
        options_refuse("%s was given an empty value", option);
    return text;
}

/* A container's short id can be all digits, but is too long for a pid. */
static void parse_jvm(struct options *options, const char *text)
{
    g_autofree char *word = g_strstrip(g_strdup(text));
    size_t digits = strspn(word, "-" G_CSET_DIGITS);

    if (options->pid || options->jvm_name)
        options_refuse("-p can be given only once");
    if (word[digits] || digits == SHORT_CONTAINER_ID_DIGITS)
        options->jvm_name = g_steal_pointer(&word);
    else
        options->pid = parse_number("-p", word, G_MAXINT);
}

static void add_operand(struct options *options, char *text)
{
    if (COMMANDS[options->command].word) {
        g_ptr_array_add(options->operands, text);
        return;
    }
    for (enum command command = 0; command < COMMAND_COUNT && !options->program; command++) {
        if (COMMANDS[command].word && g_ascii_strcasecmp(text, COMMANDS[command].word) == 0) {
            options->command = command;
            return;
        }
    }
    options_refuse(
        "unexpected argument '%s': a JVM goes after -p, a program after --, and a glob needs quotes", text);
}

static void check_keys(const struct parsing *parsing)
{
    for (const struct argp_option *option = OPTIONS; option->name || option->doc; option++) {
        const int *allowed = COMMANDS[parsing->options.command].keys;

        while (*allowed && *allowed != option->key)
            allowed++;
        for (guint i = 0; i < parsing->keys->len && option->name && !*allowed; i++) {
            if (g_array_index(parsing->keys, int, i) == option->key)
                options_refuse("--%s does not go with `jleakbpf %s`", option->name,
                               COMMANDS[parsing->options.command].usage);
        }
    }
}

static void add_glob(GPtrArray **globs, char *glob)
{
    *globs = *globs ?: g_ptr_array_new();
    g_ptr_array_add(*globs, not_empty("a namespace, pod or container option", glob));
}

/* As Kubernetes or as people write it: 500M, 2Gi, 1gb. Every unit counts in 1024s. */
static uint64_t parse_size(const char *text)
{
    static const char UNITS[] = "kmgt";
    g_autoptr(GRegex) form =
        g_regex_new("^([1-9][0-9]{0,5}) ?([kmgt])i?b?$", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    int unit_at;

    if (!g_regex_match(form, text, 0, &match) || !g_match_info_fetch_pos(match, 2, &unit_at, NULL))
        options_refuse("--data-limit takes a whole number and a unit, such as 500M or 2G, not '%s'", text);
    return g_ascii_strtoull(text, NULL, 10)
           << 10 * (strchr(UNITS, g_ascii_tolower(text[unit_at])) - UNITS + 1);
}

static GRegex *parse_regex(const char *text)
{
    g_autoptr(GError) error = NULL;
    GRegex *regex = g_regex_new(text, G_REGEX_RAW | G_REGEX_DOTALL, 0, &error);

    if (!regex)
        options_refuse("--match takes a regular expression: %s", error->message);
    return regex;
}

static void check_is_no_input(const struct options *options, const char *path)
{
    if (options->symbols_path && paths_name_one_file(path, options->symbols_path))
        options_refuse("'%s' is the --symbols file, so it cannot be written", path);
}

static void check_outputs(const struct options *options)
{
    const char *const *paths = (const char *const *)options->report_paths->pdata;
    const char *events = options->events_path;

    if (events)
        check_is_no_input(options, events);
    for (guint i = 0; i < options->report_paths->len; i++) {
        if (!format_for_path(paths[i]))
            options_refuse("-o takes a file that ends in one of %s, not '%s'", format_endings(), paths[i]);
        if ((format_for_path(paths[i]) == format_for_path(".csv") ||
             format_for_path(paths[i]) == format_for_path(".xml")) &&
            (options->command == COMMAND_HEAP || options->command == COMMAND_WHY))
            options_refuse(".csv and .xml files need a trace, so write a survey's holders to a .json file");
        check_is_no_input(options, paths[i]);
        if (events && (g_str_equal(paths[i], events) || paths_name_one_file(paths[i], events)))
            options_refuse("-o and --events cannot both write to '%s'", paths[i]);
        for (guint j = 0; j < i; j++) {
            if (format_for_path(paths[j]) != format_for_path(paths[i]) &&
                paths_name_one_file(paths[j], paths[i]))
                options_refuse("'%s' and '%s' are one file, which cannot hold two formats", paths[j],
                               paths[i]);
        }
    }
}

static void check_whole(const struct options *options)
{
    if (options->operands->len < COMMANDS[options->command].fewest_operands ||
        options->operands->len > COMMANDS[options->command].most_operands ||
        (options->command == COMMAND_WHOIS && options->list_queued != (options->operands->len == 1)) ||
        (options->program && !*options->program))
        options_refuse("the form is `jleakbpf %s`", COMMANDS[options->command].usage);
    check_outputs(options);
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct parsing *parsing = state->input;
    struct options *options = &parsing->options;

    g_array_append_val(parsing->keys, key);
    switch (key) {
    case 'p':
        parse_jvm(options, value);
        return 0;
    case 'd':
        options->duration_s = parse_time("-d", value);
        return 0;
    case 'i':
        options->interval_s = parse_time("-i", value);
        return 0;
    case 'o':
        g_ptr_array_add(options->report_paths, value);
        return 0;
    case KEY_TOP:
        options->top = parse_number("--top", value, G_MAXINT);
        return 0;
    case KEY_OBJECTS:
        options->list_objects = true;
        return 0;
    case KEY_QUEUED:
        options->list_queued = true;
        return 0;
    case KEY_MAX_OBJECTS:
        options->max_objects = parse_number("--max-objects", value, MAX_OBJECTS_LIMIT);
        return 0;
    case KEY_MAX_PAUSE:
        options->max_pause_s = MIN(parse_time("--max-pause", value), MAX_PAUSE_LIMIT_S);
        return 0;
    case KEY_MAX_CPU:
        options->max_cpu_share = parse_percent("--max-cpu", value);
        return 0;
    case KEY_EVENTS:
        options->events_path = strcmp(value, "-") ? not_empty("--events", value) : "/dev/stdout";
        return 0;
    case KEY_CLASS:
        g_ptr_array_add(parsing->class_globs, not_empty("--class", value));
        return 0;
    case KEY_APP:
        g_ptr_array_add(parsing->app_packages, value);
        return 0;
    case KEY_FRAMES:
        options->full_frames = g_ascii_strcasecmp(value, "full") == 0;
        if (!options->full_frames && g_ascii_strcasecmp(value, "java") != 0)
            options_refuse("--frames takes java or full, not '%s'", value);
        return 0;
    case KEY_NO_SURVEYS:
        options->no_surveys = true;
        return 0;
    case KEY_UNTIL_SURE:
        options->until_sure = true;
        return 0;
    case KEY_FAIL_ON_LEAK:
        options->fail_on_leak = true;
        return 0;
    case KEY_ALL:
        if (options->command == COMMAND_TRACE)
            options->command = COMMAND_ALL;
        return 0;
    case KEY_LISTEN:
        options->listen_address = value;
        return 0;
    case KEY_TOKEN_FILE:
        options->token_path = not_empty("--token-file", value);
        return 0;
    case KEY_DATA_DIR:
        options->data_folder = not_empty("--data-dir", value);
        return 0;
    case KEY_DATA_LIMIT:
        options->data_limit_bytes = parse_size(value);
        return 0;
    case KEY_INCLUDE ... KEY_INCLUDE + POD_PARTS - 1:
        add_glob(&options->selection.included[key - KEY_INCLUDE], value);
        return 0;
    case KEY_EXCLUDE ... KEY_EXCLUDE + POD_PARTS - 1:
        add_glob(&options->selection.excluded[key - KEY_EXCLUDE], value);
        return 0;
    case KEY_SYMBOLS:
        options->symbols_path = not_empty("--symbols", value);
        return 0;
    case KEY_MATCH:
        if (options->selection.match)
            options_refuse("--match can be given only once: join patterns with |");
        options->selection.match = parse_regex(not_empty("--match", value));
        return 0;
    case ARGP_KEY_ARG:
        add_operand(options, value);
        return 0;
    case ARGP_KEY_END:
        check_keys(parsing);
        check_whole(options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static char *list_usages(void)
{
    GString *usages = g_string_new(NULL);

    for (enum command command = 0; command < COMMAND_COUNT; command++)
        g_string_append_printf(usages, "%s%s", command ? "\n" : "", COMMANDS[command].usage);
    return g_string_free(usages, false);
}

struct options options_parse(int argc, char **argv)
{
    g_autofree char *usages = list_usages();
    g_autoptr(GArray) keys = g_array_new(false, false, sizeof(int));
    g_autoptr(GPtrArray) class_globs = g_ptr_array_new(), app_packages = g_ptr_array_new();
    struct argp parser = {.options = OPTIONS, .parser = parse_option, .args_doc = usages, .doc = HELP};
    struct parsing parsing = {.keys = keys,
                              .class_globs = class_globs,
                              .app_packages = app_packages,
                              .options = {
                                  .operands = g_ptr_array_new(),
                                  .listen_address = LISTEN_DEFAULT,
                                  .data_limit_bytes = parse_size(DATA_LIMIT_DEFAULT),
                                  .report_paths = g_ptr_array_new(),
                              }};
    int ours = 0;

    while (ours < argc && !g_str_equal(argv[ours], "--"))
        ours++;
    if (ours < argc) {
        parsing.options.command = COMMAND_LAUNCH;
        parsing.options.program = argv + ours + 1;
    }
    argp_program_version = "jleakbpf " JLEAKBPF_VERSION;
    argp_err_exit_status = STATUS_USAGE;
    argp_parse(&parser, ours, argv, 0, NULL, &parsing);
    g_ptr_array_add(class_globs, NULL);
    parsing.options.filter = class_filter_new((const char *const *)class_globs->pdata);
    for (guint i = 0; i < app_packages->len; i++) {
        if (!class_filter_add_app_package(parsing.options.filter, app_packages->pdata[i]))
            options_refuse("--app takes one package, such as com.acme, not '%s'",
                           (char *)app_packages->pdata[i]);
    }
    return parsing.options;
}

void options_clear(struct options *options)
{
    g_clear_pointer(&options->operands, g_ptr_array_unref);
    g_clear_pointer(&options->jvm_name, g_free);
    selection_clear(&options->selection);
    g_clear_pointer(&options->report_paths, g_ptr_array_unref);
    g_clear_pointer(&options->filter, class_filter_free);
}

struct tracer_options options_for_tracer(const struct options *options)
{
    bool is_fleet = options->command == COMMAND_ALL || options->command == COMMAND_AGENT;

    return (struct tracer_options){
        .max_objects = options->max_objects
                           ?: is_fleet ? FLEET_MAX_OBJECTS_DEFAULT
                                       : MAX_OBJECTS_DEFAULT,
        .max_pause_s = options->max_pause_s,
        .max_cpu_share = options->max_cpu_share,
        .chosen_classes = class_filter_is_set(options->filter) ? options->filter : NULL,
        .surveys = options->no_surveys                 ? SURVEYS_OFF
                   : options->command == COMMAND_AGENT ? SURVEYS_RARE
                   : options->program                  ? SURVEYS_BRISK
                                                       : SURVEYS_EAGER,
        .is_started = options->program,
        .full_frames = options->full_frames,
        .symbols_path = options->symbols_path,
    };
}

struct format_options options_for_formats(const struct options *options)
{
    return (struct format_options){.top = options->top ?: TOP_DEFAULT, .list_objects = options->list_objects};
}
