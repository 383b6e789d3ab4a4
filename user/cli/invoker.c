#include "cli/invoker.h"

#include <errno.h>
#include <glib.h>
#include <unistd.h>

struct invoker invoker_find(void)
{
    guint64 uid, gid;

    if (geteuid() == 0 &&
        g_ascii_string_to_unsigned(g_getenv("SUDO_UID") ?: "", 10, 1, G_MAXUINT32 - 1, &uid, NULL) &&
        g_ascii_string_to_unsigned(g_getenv("SUDO_GID") ?: "", 10, 0, G_MAXUINT32 - 1, &gid, NULL))
        return (struct invoker){uid, gid};
    return (struct invoker){0};
}

int invoker_give(int fd)
{
    if (fd < 0)
        return fd; /* with the errno of the open(), which parsing would clear */

    struct invoker invoker = invoker_find();

    /* On a file system that has no owners, it stays as it is. */
    if (invoker.uid && fchown(fd, invoker.uid, invoker.gid) != 0)
        errno = 0;
    return fd;
}
