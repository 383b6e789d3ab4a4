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

bool process_matches(pid_t pid, const GRegex *pattern)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    g_autofree char *line = pattern ? g_malloc(COMMAND_LINE_LIMIT) : NULL;
    int fd = pattern ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    ssize_t length;

    if (fd < 0)
        return !pattern;
    length = read(fd, line, COMMAND_LINE_LIMIT);
    close(fd);
    for (ssize_t i = 0; i < length; i++)
        line[i] = line[i] ?: ' ';
    return length > 0 && g_regex_match_full(pattern, line, length - 1, 0, 0, NULL, NULL);
}
