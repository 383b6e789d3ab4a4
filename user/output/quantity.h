/* Numbers for people. Results are values, so `count_text(n).text` can go straight into a printf call. */
#pragma once

#include <stdint.h>

struct quantity {
    char text[64];
};

struct quantity count_text(uint64_t count);                     /* 12,345 */
struct quantity counted_text(uint64_t count, const char *noun); /* 1 site, 2 sites */
struct quantity rough_text(double count);                       /* 0.25, 12,300 */
struct quantity bytes_text(uint64_t bytes);                     /* 1.2 MB */
struct quantity per_minute_text(double bytes_per_s);            /* the bytes of one minute */
struct quantity duration_text(double seconds);                  /* 4.2s, 5m 03s */
struct quantity time_text(int64_t unix_ms);                     /* 2024-05-01 12:30:00 UTC */
struct quantity rate_text(double per_second);                   /* 0.4/s, 30/h; without its sign */
struct quantity share_text(double share);                       /* 42%, <1% */

const char *plural_ending(const char *noun);
