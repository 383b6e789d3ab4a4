#include "cli/invoker.h"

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
