#pragma once

#include <glib.h>
#include <stdint.h>
#include <time.h>

/* CLOCK_MONOTONIC, as the probes read it. */
static inline double now_s(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static inline uint64_t in_ns(double seconds)
{
    return (uint64_t)(seconds * 1e9);
}

static inline double in_seconds(uint64_t ns)
{
    return (double)ns / 1e9;
}

static inline uint64_t now_ns(void)
{
    return in_ns(now_s());
}

static inline double thread_cpu_s(void)
{
    struct timespec time;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (double)time.tv_sec + in_seconds(time.tv_nsec);
}
