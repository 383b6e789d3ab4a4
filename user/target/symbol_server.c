#include "target/symbol_server.h"

#include <elfutils/debuginfod.h>

#include "base/clock.h"
#include "target/library.h"

#define NOTICE_AFTER_S 2.0
#define PATIENCE_S 300.0

struct download {
    double began_s;
    bool is_noticed;
};

/* Nonzero ends the download. */
static int watch(debuginfod_client *client, long bytes, long all_bytes)
{
    struct download *download = debuginfod_get_user_data(client);

    if (!download->is_noticed && now_s() > download->began_s + NOTICE_AFTER_S) {
        download->is_noticed = true;
        g_printerr("Fetching the symbols of libjvm.so. Unset DEBUGINFOD_URLS to go without them.\n");
    }
    return MAX(bytes, all_bytes) > LIBRARY_BYTES_LIMIT || now_s() > download->began_s + PATIENCE_S;
}

int symbol_server_fetch(const char *build_id)
{
    struct download download = {now_s(), false};
    debuginfod_client *client = *(g_getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "") ? debuginfod_begin() : NULL;
    int fd;

    if (!client)
        return -1;
    debuginfod_set_user_data(client, &download);
    debuginfod_set_progressfn(client, watch);
    fd = debuginfod_find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);
    debuginfod_end(client);
    return MAX(fd, -1);
}
