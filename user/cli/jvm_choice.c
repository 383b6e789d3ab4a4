#include "cli/jvm_choice.h"

#include <unistd.h>

#include "cli/console.h"
#include "runtime/runtime.h"
#include "target/placement.h"
#include "target/process_list.h"

enum {
    SHORTEST_ID = 4,
};

struct candidate {
    pid_t pid;
    const char *main_class; /* or the jar; NULL if unknown */
    struct placement placement;
};

static GArray *find_jvms(struct names *names)
{
    g_autoptr(GArray) processes = process_list();
    GArray *jvms = g_array_new(false, false, sizeof(struct candidate));

    for (guint i = 0; i < processes->len; i++) {
        pid_t pid = g_array_index(processes, struct listed_process, i).pid;
        g_autofree char *main_class = NULL;
        struct runtime *runtime;

        if (!process_runs_jvm(pid))
            continue;
        runtime = runtime_peek(pid, NULL);
        main_class = runtime ? runtime->kind->read_main_class(runtime) : NULL;
        runtime_free(runtime);
        g_array_append_vals(
            jvms, &(struct candidate){pid, names_string(names, main_class), placement_of(pid, names)}, 1);
    }
    return jvms;
}

static bool is_archive(const char *name)
{
    return g_regex_match_simple("\\.[jw]ar$", name, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* A class may go without its package or module, and a jar without its folder, version or ending. */
static bool runs(const struct candidate *jvm, const char *name)
{
    g_autofree char *file = is_archive(name) ? g_path_get_basename(name) : g_strdup(name);
    g_autofree char *literal = g_regex_escape_string(file, -1);
    g_autofree char *pattern = g_strdup_printf(
        is_archive(jvm->main_class ?: "") ? "^%s((-[0-9].*)?\\.[jw]ar)?$" : "(^|[./$])%s$", literal);

    return jvm->main_class &&
           g_regex_match_simple(pattern, jvm->main_class, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* Kubernetes gives an id after its runtime, as in containerd://. */
static bool lies_in(const struct candidate *jvm, const char *name)
{
    const char *id = strstr(name, "://") ? strstr(name, "://") + strlen("://") : name;

    return (jvm->placement.container_id && strlen(id) >= SHORTEST_ID &&
            !g_ascii_strncasecmp(id, jvm->placement.container_id, strlen(id))) ||
           (jvm->placement.pod && !g_ascii_strcasecmp(name, jvm->placement.pod));
}

static void show(const GArray *jvms)
{
    for (const struct candidate *jvm = (void *)jvms->data; jvm < (struct candidate *)jvms->data + jvms->len;
         jvm++)
        console_say("  %-8d %s%s%.*s%s%s", jvm->pid, jvm->main_class ?: "unknown program",
                    jvm->placement.container_id ? ", in container " : "", SHORT_CONTAINER_ID_DIGITS,
                    jvm->placement.container_id ?: "", jvm->placement.pod ? " of pod " : "",
                    jvm->placement.pod ?: "");
}

static enum exit_status explain(const char *name, const GArray *all, const GArray *named)
{
    if (!all->len)
        console_say("jleakbpf: no JVM was found. %s See jleakbpf --help.",
                    geteuid() ? "Run this with sudo to see other users'."
                              : "From inside a container, only its own processes can be seen.");
    else if (!name)
        console_say("jleakbpf: %u JVMs are running. Name one with -p; see jleakbpf --help.", all->len);
    else if (named->len)
        console_say("jleakbpf: '%s' names %u JVMs. Give -p the pid of one; see jleakbpf --help.", name,
                    named->len);
    else
        console_say("jleakbpf: no JVM has the main class, jar, container id or pod '%s'. Give -p one of "
                    "these; see jleakbpf --help.",
                    name);
    show(named->len ? named : all);
    return STATUS_USAGE;
}

enum exit_status jvm_choose(const char *name, pid_t *pid)
{
    struct names *names = names_new();
    g_autoptr(GArray) all = find_jvms(names);
    g_autoptr(GArray) named = g_array_new(false, false, sizeof(struct candidate));
    enum exit_status status;

    for (guint i = 0; i < all->len; i++) {
        const struct candidate *jvm = &g_array_index(all, struct candidate, i);

        if (!name || runs(jvm, name) || lies_in(jvm, name))
            g_array_append_vals(named, jvm, 1);
    }
    status = named->len == 1 ? STATUS_DONE : explain(name, all, named);
    if (status == STATUS_DONE) {
        const struct candidate *jvm = &g_array_index(named, struct candidate, 0);

        *pid = jvm->pid;
        console_say("Chose pid %d, which runs %s.", jvm->pid, jvm->main_class ?: "an unknown program");
    }
    names_free(names);
    return status;
}
