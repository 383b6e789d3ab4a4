/* Linked into the static binary in place of user/target/symbol_server.c: libdebuginfod has no static build.
 */
#include "target/symbol_server.h"

#include <glib.h>

int symbol_server_fetch(G_GNUC_UNUSED const char *build_id)
{
    if (*(g_getenv("DEBUGINFOD_URLS") ?: ""))
        g_printerr("The static jleakbpf cannot ask DEBUGINFOD_URLS. Give --symbols the file that "
                   "`debuginfod-find debuginfo` fetches.\n");
    return -1;
}
