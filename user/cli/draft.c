#include "cli/draft.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/invoker.h"

static char *passing_path(const char *file)
{
    g_autofree char *directory = g_path_get_dirname(file), *unique = g_uuid_string_random();

    return g_strdup_printf("%s/jleakbpf-unfinished-%s", directory, unique);
}

static void inherit_access(int fd, const char *file)
{
    struct stat old;

    if (lstat(file, &old) || !S_ISREG(old.st_mode)) {
        invoker_give(fd);
        return;
    }
    /* If the group cannot be kept, its permissions must not pass to ours. */
    fchmod(fd, old.st_mode & (fchown(fd, old.st_uid, old.st_gid) ? 0707 : 0777));
}

int draft_open(struct draft *draft, const char *file)
{
    g_autofree char *directory = g_path_get_dirname(file);

    *draft = (struct draft){.fd = open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666)};
    /* NFS and FAT have no unnamed files. */
    if (draft->fd < 0 && errno == EOPNOTSUPP) {
        draft->path = passing_path(file);
        draft->fd = open(draft->path, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
    }
    if (draft->fd < 0)
        return errno;
    inherit_access(draft->fd, file);
    return 0;
}

void draft_clear(struct draft *draft)
{
    if (draft->fd >= 0)
        close(draft->fd);
    if (draft->fd >= 0 && draft->path)
        unlink(draft->path);
    g_free(draft->path);
}

static int link_as(const struct draft *draft, const char *path)
{
    g_autofree char *opened = g_strdup_printf("/proc/self/fd/%d", draft->fd);

    return linkat(AT_FDCWD, opened, AT_FDCWD, path, AT_SYMLINK_FOLLOW) ? errno : 0;
}

int draft_publish_new(struct draft *draft, const char *file)
{
    struct stat status;

    if (!draft->path)
        return link_as(draft, file);
    return lstat(file, &status) ? draft_publish_over(draft, file) : EEXIST;
}

/* No call links over a name, so the draft has one of its own between these two. */
int draft_publish_over(struct draft *draft, const char *file)
{
    if (!draft->path) {
        g_autofree char *path = passing_path(file);
        int cause = link_as(draft, path);

        if (cause)
            return cause;
        draft->path = g_steal_pointer(&path);
    }
    if (rename(draft->path, file))
        return errno;
    g_clear_pointer(&draft->path, g_free);
    return 0;
}
