/* What libFuzzer calls. run.py tells each program about its seeds through the environment. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline const char *fuzzer_setting(const char *name)
{
    const char *value = g_getenv(name);

    if (!value)
        g_error("%s is not set. Start this program with tests/fuzz/run.py.", name);
    return value;
}
