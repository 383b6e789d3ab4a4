#include "cli/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <unistd.h>

enum {
    LINK_LIMIT = 40 /* the kernel's */
};

char *path_resolve(const char *path)
{
    g_autofree char *next = g_strdup(path);

    for (int i = 0; i <= LINK_LIMIT; i++) {
        g_autofree char *given_directory = g_path_get_dirname(next), *name = g_path_get_basename(next);
        g_autofree char *target = g_file_read_link(next, NULL), *directory = realpath(given_directory, NULL);

        if (!directory)
            return NULL;
        if (!target)
            return g_build_filename(directory, name, NULL);
        g_free(next);
        next = g_path_is_absolute(target) ? g_strdup(target) : g_build_filename(directory, target, NULL);
    }
    errno = ELOOP;
    return NULL;
}

static bool is_same(const struct stat *first, const struct stat *second)
{
    return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

bool is_open_for_writing(const struct stat *file, int fd)
{
    struct stat opened;

    return !fstat(fd, &opened) && is_same(file, &opened) && (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

bool paths_name_one_file(const char *first, const char *second)
{
    g_autofree char *one = path_resolve(first), *other = path_resolve(second);
    struct stat file, other_file;

    if (stat(first, &file) || stat(second, &other_file))
        return one && !g_strcmp0(one, other);
    return is_same(&file, &other_file) && S_ISREG(file.st_mode) &&
           !is_open_for_writing(&file, STDOUT_FILENO) && !is_open_for_writing(&file, STDERR_FILENO);
}
