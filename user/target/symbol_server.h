/* The debuginfod servers that the user has named in DEBUGINFOD_URLS. */
#pragma once

/* The descriptor of the debug file with this build id, or -1. Asks nobody if no server is named. */
int symbol_server_fetch(const char *build_id);
