#include "hotspot/jvm.h"

#include <poll.h>

#include "hotspot/layout.h"
#include "target/debug_symbols.h"
#include "target/process_list.h"

#define SOURCE_LAUNCHER "jdk.compiler/com.sun.tools.javac.launcher."

enum {
    FIRST_MODERN_RELEASE = 11,
    START_UP_POLL_MS = 20,
    START_UP_POLLS = 250,
    VERSION_BYTES = 512,
    MAIN_CLASS_BYTES = 256,
};

static bool open_libjvm(struct jvm *jvm, GError **error)
{
    if (library_is_mapped(jvm->process, "libj9vm29.so"))
        return fail(error, "it runs on OpenJ9, and we can only follow HotSpot. "
                           "Use OpenJ9's own tracing: -Xtrace:methods={com/acme/Class.<init>},"
                           "trigger=method{com/acme/Class.<init>,jstacktrace}");
    if (!library_is_mapped(jvm->process, "libjvm.so"))
        return fail(error, "it is not a JVM (it has not loaded libjvm.so). "
                           "Give the pid of the java process itself: `pgrep -a java` lists them.");
    jvm->libjvm = library_open(jvm->process, "libjvm.so", error);
    return jvm->libjvm;
}

/* The first Java thread to be counted is main; the next ones start once the core classes are ready. */
bool jvm_has_started(struct jvm *jvm)
{
    const unsigned main_and_two_more = 3;

    return vm_static(jvm->vm, "Threads::_number_of_threads", sizeof(int32_t)) >= main_and_two_more;
}

static bool await_start(struct jvm *jvm, GError **error)
{
    struct pollfd end = {.fd = process_exit_fd(jvm->process), .events = POLLIN};

    for (int i = 0; !jvm_has_started(jvm); i++) {
        if (!vm_check(jvm->vm, error))
            return false;
        if (i == START_UP_POLLS || poll(&end, 1, START_UP_POLL_MS) > 0)
            return fail(error,
                        "its JVM has not finished starting, or has shut down. Try again once it runs.");
    }
    return true;
}

static char *find_in_static_string(struct jvm *jvm, const char *field, const char *pattern)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    char text[VERSION_BYTES];

    if (!process_read_string(jvm->process, vm_static(jvm->vm, field, WORD), text, sizeof(text)) ||
        !g_regex_match(regex, text, 0, &match))
        return NULL;
    return g_match_info_fetch(match, 0);
}

static bool read_version(struct jvm *jvm, GError **error)
{
    /* Up to JDK 8, HotSpot had version numbers of its own. */
    if (vm_has(jvm->vm, "Abstract_VM_Version::_vm_security_version")) {
        jvm->release = (int)vm_static(jvm->vm, "Abstract_VM_Version::_vm_major_version", sizeof(int32_t));
        jvm->version =
            find_in_static_string(jvm, "Abstract_VM_Version::_s_vm_release", "^[-+.0-9A-Za-z]{1,60}");
    } else {
        jvm->version = find_in_static_string(jvm, "Abstract_VM_Version::_s_internal_vm_info_string",
                                             "(?<=\\()1\\.[6-8]\\.0[-_0-9A-Za-z]{0,50}");
        jvm->release = jvm->version ? jvm->version[strlen("1.")] - '0' : OLDEST_RELEASE;
    }
    if (!jvm->version)
        jvm->version = g_strdup_printf("%d", jvm->release);
    if (jvm->release == OLDEST_RELEASE || jvm->release >= FIRST_MODERN_RELEASE)
        return true;
    return fail(error, "it runs Java %s, whose collectors we do not know. Use JDK 8, or 11 or later.",
                jvm->version);
}

/* Its path may have spaces, so only the process's own arguments tell where that ends. */
static char *read_jar(struct jvm *jvm, const char *first_word)
{
    g_auto(GStrv) arguments = process_arguments(process_pid(jvm->process));

    for (char **at = arguments; at[0] && at[1]; at++) {
        if (g_str_equal(at[0], "-jar") && g_str_has_prefix(at[1], first_word) && strlen(at[1]) <= PATH_MAX)
            return g_filename_display_basename(at[1]);
    }
    return NULL;
}

/* `java Shop.java` runs the compiler's launcher, which is the same for every such program. */
static char *read_source_file(struct jvm *jvm)
{
    g_auto(GStrv) arguments = process_arguments(process_pid(jvm->process));

    for (char **at = arguments; *at; at++) {
        if (**at != '-' && g_str_has_suffix(*at, ".java") && strlen(*at) <= PATH_MAX) {
            *strrchr(*at, '.') = '\0';
            return g_filename_display_basename(*at);
        }
    }
    return NULL;
}

/* Only the first word of the command: its arguments may hold secrets. */
char *jvm_read_main_class(struct jvm *jvm)
{
    char command[MAIN_CLASS_BYTES + 1] = "";
    uint64_t address = vm_static(jvm->vm, "Arguments::_java_command", WORD);

    for (size_t i = 0; i < MAIN_CLASS_BYTES && jvm_read(jvm, address + i, &command[i], 1) && command[i] &&
                       command[i] != ' ';
         i++)
        continue;
    command[strcspn(command, " ")] = '\0';
    if (!*command)
        return NULL;
    if (g_str_has_suffix(command, ".jar"))
        return g_filename_display_basename(command);
    return (g_str_has_prefix(command, SOURCE_LAUNCHER) ? read_source_file(jvm) : read_jar(jvm, command))
               ?: g_utf8_make_valid(command, -1);
}

static struct jvm *give_up(struct jvm *jvm, GError **error)
{
    if (jvm && jvm->process)
        process_check_still_runs(jvm->process, error);
    jvm_free(jvm);
    return NULL;
}

struct jvm *jvm_peek(pid_t pid, GError **error)
{
    struct jvm *jvm = g_new0(struct jvm, 1);

    jvm->process = process_open(pid, error);
    if (jvm->process && open_libjvm(jvm, error))
        jvm->vm = vmstructs_read(jvm->process, jvm->libjvm, error);
    return jvm->vm ? jvm : give_up(jvm, error);
}

static struct jvm *open_jvm(pid_t pid, bool wants_symbols, const char *symbols_path, GError **error)
{
    struct jvm *jvm = jvm_peek(pid, error);

    if (jvm && await_start(jvm, error) && read_version(jvm, error) &&
        (!wants_symbols || debug_symbols_load(jvm->process, jvm->libjvm, symbols_path, error)) &&
        layout_read(jvm, error)) {
        jvm->main_class = jvm_read_main_class(jvm);
        return jvm;
    }
    return give_up(jvm, error);
}

struct jvm *jvm_open(pid_t pid, const char *symbols_path, GError **error)
{
    return open_jvm(pid, true, symbols_path, error);
}

struct jvm *jvm_open_without_symbols(pid_t pid, GError **error)
{
    return open_jvm(pid, false, NULL, error);
}

void jvm_free(struct jvm *jvm)
{
    if (!jvm)
        return;
    vmstructs_free(jvm->vm);
    library_free(jvm->libjvm);
    process_free(jvm->process);
    g_free(jvm->version);
    g_free(jvm->main_class);
    g_free(jvm);
}
