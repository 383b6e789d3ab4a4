#pragma once

#include <glib.h>

/* CLOCK_MONOTONIC, as the probes read it. */
static inline double now_s(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}
