#include "output/quantity.h"

#include <glib.h>
#include <inttypes.h>
#include <math.h>

static G_GNUC_PRINTF(1, 2) struct quantity quantity(const char *format, ...)
{
    struct quantity result;
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof(result.text), format, arguments);
    va_end(arguments);
    return result;
}

struct quantity count_text(uint64_t count)
{
    if (count < 1000)
        return quantity("%" PRIu64, count);
    return quantity("%s,%03" PRIu64, count_text(count / 1000).text, count % 1000);
}

const char *plural_ending(const char *noun)
{
    return g_str_has_suffix(noun, "ss") ? "es" : "s";
}

struct quantity counted_text(uint64_t count, const char *noun)
{
    return quantity("%s %s%s", count_text(count).text, noun, count == 1 ? "" : plural_ending(noun));
}

struct quantity rough_text(double count)
{
    if (count < 9.95)
        return quantity("%.2g", MAX(count, 0));

    double unit = pow(10, MAX(floor(log10(count)) - 2, 0));

    return count_text(llround(round(count / unit) * unit));
}

struct quantity bytes_text(uint64_t bytes)
{
    static const char *const UNITS[] = {"kB", "MB", "GB", "TB"};
    double size = bytes / 1000.0;
    guint unit = 0;

    if (bytes < 1000)
        return quantity("%" PRIu64 " B", bytes);
    for (; size >= 999.95 && unit + 1 < G_N_ELEMENTS(UNITS); unit++)
        size /= 1000;
    return quantity("%.1f %s", size, UNITS[unit]);
}

/* A capture may hold a rate that no integer can. */
struct quantity per_minute_text(double bytes_per_s)
{
    return bytes_text(llround(CLAMP(bytes_per_s * 60, 0, 1e18)));
}

struct quantity duration_text(double seconds)
{
    long whole = lround(seconds);

    if (seconds < 9.95)
        return quantity("%.1fs", MAX(seconds, 0));
    if (whole < 60)
        return quantity("%lds", whole);
    if (whole < 3600)
        return quantity("%ldm %02lds", whole / 60, whole % 60);
    if (whole < 86400)
        return quantity("%ldh %02ldm", whole / 3600, whole / 60 % 60);
    return quantity("%ldd %02ldh", whole / 86400, whole / 3600 % 24);
}

struct quantity time_text(int64_t unix_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(unix_ms / 1000);
    g_autofree char *text = time ? g_date_time_format(time, "%F %T UTC") : NULL;

    return quantity("%s", text ?: "an impossible time");
}

struct quantity rate_text(double per_second)
{
    double rate = fabs(per_second);

    if (rate >= 9.95)
        return quantity("%s/s", count_text(llround(rate)).text);
    return rate >= 0.1 ? quantity("%.1f/s", rate) : quantity("%.3g/h", rate * 3600);
}

struct quantity share_text(double share)
{
    return share > 0 && share < 0.005 ? quantity("<1%%") : quantity("%.0f%%", share * 100);
}
