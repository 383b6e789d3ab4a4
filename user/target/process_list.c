#include "target/process_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "target/library.h"

enum {
    COMMAND_LINE_LIMIT = 1 << 17
};

GArray *process_list(void)
{
    DIR *folder = opendir("/proc");
    GArray *processes = g_array_new(FALSE, FALSE, sizeof(struct listed_process));

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        struct listed_process process = {(pid_t)g_ascii_strtoll(entry->d_name, NULL, 10), entry->d_ino};

        if (process.pid > 0)
            g_array_append_val(processes, process);
    }
    if (folder)
        closedir(folder);
    return processes;
}

bool process_runs_jvm(pid_t pid)
{
    struct process *process = process_open(pid, NULL);
    bool found = process && library_is_mapped(process, "libjvm.so");

    process_free(process);
    return found;
}

char **process_arguments(pid_t pid)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *line = g_malloc(COMMAND_LINE_LIMIT + 1);
    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t length = fd < 0 ? 0 : read(fd, line, COMMAND_LINE_LIMIT);

    if (fd >= 0)
        close(fd);
    line[MAX(length, 0)] = '\0';
    for (const char *at = line; at < line + length; at += strlen(at) + 1)
        g_strv_builder_add(arguments, at);
    return g_strv_builder_end(arguments);
}

bool process_matches(pid_t pid, const GRegex *pattern)
{
    g_auto(GStrv) arguments = pattern ? process_arguments(pid) : NULL;
    g_autofree char *line = pattern ? g_strjoinv(" ", arguments) : NULL;

    return !pattern || (*line && g_regex_match(pattern, line, 0, NULL));
}
