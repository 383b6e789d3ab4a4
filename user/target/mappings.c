#include "target/mappings.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define DELETED_SUFFIX " (deleted)"

enum {
    MAX_LINE_BYTES = PATH_MAX + 128,
    MAX_LINES = 32 << 20, /* of smaps, at the vm.max_map_count of the most generous distributions */
    MAX_MATCHES = 8,
};

static void fail_to_open(const char *what, int cause, GError **error)
{
    if (cause == EPERM || cause == EACCES)
        fail(error,
             "no privilege to open %s. Run jleakbpf as root with sudo, or grant it CAP_SYS_ADMIN, "
             "CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH.",
             what);
    else
        fail(error, "cannot open %s (%s). Check that the process is still running, and try again.", what,
             g_strerror(cause));
}

static void mapping_clear(void *mapping)
{
    g_free(((struct mapping *)mapping)->path);
}

/* By name, or else by address. */
struct query {
    const char *file_name;
    uint64_t address;
    GArray *found;
};

static bool parse_code_mapping(char *line, struct query query, struct mapping *mapping)
{
    char *path = strchr(line, '/');
    if (!path)
        return false;
    if (g_str_has_suffix(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    if (query.file_name && !g_pattern_match_simple(query.file_name, strrchr(path, '/') + 1))
        return false;

    char permissions[5];
    int path_column = 0;
    sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n", &mapping->start, &mapping->end,
           permissions, &mapping->file_offset, &mapping->inode, &path_column);
    if (line + path_column != path || permissions[2] != 'x' ||
        (!query.file_name && query.address - mapping->start >= mapping->end - mapping->start))
        return false;

    /* The process chose the path, and it ends up on a terminal. */
    mapping->path = g_utf8_make_valid(path, -1);
    for (char *c = mapping->path; *c; c++)
        if (g_ascii_iscntrl(*c))
            *c = '?';
    return true;
}

/* Stops when `visit` returns false. */
static bool each_line(const struct process *process, const char *file,
                      bool (*visit)(void *context, char *line), void *context, GError **error)
{
    g_autofree char *maps_path = g_strdup_printf("/proc/%d/%s", process_pid(process), file);
    FILE *maps = fopen(maps_path, "re");
    if (!maps) {
        fail_to_open("the process's memory map", errno, error);
        return false;
    }

    char line[MAX_LINE_BYTES];
    bool at_line_start = true; /* the rest of an overlong path must not pass for a line */
    bool goes_on = true;
    for (int i = 0; i < MAX_LINES && goes_on && fgets(line, sizeof(line), maps); i++) {
        char *newline = strchr(line, '\n');
        if (newline && at_line_start) {
            *newline = '\0';
            goes_on = visit(context, line);
        }
        at_line_start = newline != NULL;
    }
    fclose(maps);
    return true;
}

static bool add_if_wanted(void *context, char *line)
{
    struct query *query = context;
    struct mapping mapping;

    if (parse_code_mapping(line, *query, &mapping))
        g_array_append_val(query->found, mapping);
    return query->found->len < MAX_MATCHES;
}

static GArray *find_code(const struct process *process, struct query query, GError **error)
{
    query.found = g_array_new(false, false, sizeof(struct mapping));
    g_array_set_clear_func(query.found, mapping_clear);
    if (!each_line(process, "maps", add_if_wanted, &query, error))
        g_clear_pointer(&query.found, g_array_unref);
    return query.found;
}

struct data_count {
    uint64_t skipped_low, skipped_high, bytes;
};

static bool add_if_data(void *context, char *line)
{
    struct data_count *count = context;
    uint64_t start, end, inode;
    char permissions[5];

    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %*x %*s %" SCNu64, &start, &end, permissions, &inode) ==
            4 &&
        !inode && g_str_equal(permissions, "rw-p"))
        count->bytes +=
            end - start - (CLAMP(count->skipped_high, start, end) - CLAMP(count->skipped_low, start, end));
    return true;
}

uint64_t mappings_data_bytes(const struct process *process, uint64_t skipped_low, uint64_t skipped_high)
{
    struct data_count count = {skipped_low, skipped_high, 0};

    each_line(process, "maps", add_if_data, &count, NULL);
    return count.bytes;
}

struct region_reading {
    void (*take)(void *context, const struct region *region);
    void *context;
    struct region region;
    uint64_t taken_to;
};

/* A mapping that grows between two reads of the file is listed again. */
static void take_unless_repeated(struct region_reading *reading)
{
    if (reading->region.start < reading->taken_to)
        return;
    reading->taken_to = reading->region.end;
    reading->take(reading->context, &reading->region);
}

/* Each mapping's line is followed by its figures, whose labels begin with a capital. */
static bool read_region(void *context, char *line)
{
    struct region_reading *reading = context;
    struct region *region = &reading->region;
    uint64_t inode = 0;

    if (!g_ascii_isupper(*line)) {
        sscanf(line, "%" SCNx64 "-%" SCNx64 " %*s %*x %*s %" SCNu64, &region->start, &region->end, &inode);
        region->is_file = inode;
        region->is_java_heap = inode && strstr(line, "/memfd:java_heap");
    } else if (g_str_has_prefix(line, "Rss:")) {
        region->resident_bytes = g_ascii_strtoull(line + strlen("Rss:"), NULL, 10) << 10;
    } else if (g_str_has_prefix(line, "Pss:")) {
        region->own_bytes = g_ascii_strtoull(line + strlen("Pss:"), NULL, 10) << 10;
        take_unless_repeated(reading);
    }
    return true;
}

void mappings_each_region(const struct process *process,
                          void (*take)(void *context, const struct region *region), void *context)
{
    each_line(process, "smaps", read_region, &(struct region_reading){.take = take, .context = context},
              NULL);
}

guint mapping_mark(const struct process *process, uint64_t start, uint64_t bytes)
{
    g_autofree char *link =
        g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process_pid(process), start,
                        start + (bytes + getpagesize() - 1) / getpagesize() * getpagesize());
    g_autofree char *target = g_file_read_link(link, NULL);

    return target ? g_str_hash(target) | 1 : 0;
}

struct extent {
    uint64_t low, high, end;
};

static bool extend(void *context, char *line)
{
    struct extent *extent = context;
    uint64_t start, end;

    if (sscanf(line, "%" SCNx64 "-%" SCNx64, &start, &end) != 2)
        return true;
    if (start >= extent->low && start < extent->high)
        extent->end = MIN(end, extent->high);
    return start < extent->high;
}

uint64_t mappings_end_in(const struct process *process, uint64_t low, uint64_t high)
{
    struct extent extent = {low, high, low};

    each_line(process, "maps", extend, &extent, NULL);
    return extent.end;
}

GArray *mappings_find_code(const struct process *process, const char *file_name, GError **error)
{
    return find_code(process, (struct query){.file_name = file_name}, error);
}

GArray *mappings_find_code_at(const struct process *process, uint64_t address)
{
    return find_code(process, (struct query){.address = address}, NULL);
}

static int reopen_if_regular(int handle, const char *name, GError **error)
{
    struct stat status;
    if (fstat(handle, &status) != 0 || !S_ISREG(status.st_mode)) {
        fail(error, "%s is not a regular file. Check that the process is a JVM.", name);
        return -1;
    }

    /* Without O_NONBLOCK, the file's owner could stall us with a lease. */
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", handle);
    int fd = open(link, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        fail_to_open(name, errno, error);
    return fd;
}

/* The links in map_files take a capability, even to one's own process. */
static int open_by_path(const struct process *process, const struct mapping *mapping, GError **error)
{
    int fd = process_open_file(process, mapping->path, NULL);
    struct stat status;

    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == mapping->inode)
        return fd;
    if (fd >= 0)
        close(fd);
    fail_to_open(mapping->path, EPERM, error);
    return -1;
}

int mapping_open(const struct process *process, const struct mapping *mapping, GError **error)
{
    g_autofree char *link = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, process_pid(process),
                                            mapping->start, mapping->end);
    /* O_PATH first, because merely opening a device can have effects. */
    int handle = open(link, O_PATH | O_CLOEXEC);
    if (handle < 0 && errno == EPERM)
        return open_by_path(process, mapping, error);
    if (handle < 0) {
        fail_to_open(mapping->path, errno, error);
        return -1;
    }
    int fd = reopen_if_regular(handle, mapping->path, error);
    close(handle);
    return fd;
}

int process_open_file(const struct process *process, const char *path, GError **error)
{
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", process_pid(process));
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int root = open(root_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    int handle = root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
    int fd = -1;

    if (handle < 0) {
        fail_to_open(path, errno, error);
    } else {
        fd = reopen_if_regular(handle, path, error);
        close(handle);
    }
    if (root >= 0)
        close(root);
    return fd;
}
