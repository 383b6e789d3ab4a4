#include "trace/survey/keepings.h"

#include <math.h>

#include "base/hash.h"
#include "ledger/history.h"

struct keepings keepings_new(void)
{
    return (struct keepings){g_array_new(false, false, sizeof(struct keeping)),
                             g_hash_table_new(hash_number, NULL)};
}

void keepings_clear(struct keepings *keepings)
{
    g_clear_pointer(&keepings->all, g_array_unref);
    g_clear_pointer(&keepings->places, g_hash_table_unref);
}

static void thin(double *size, double *variance, double factor)
{
    *variance = factor * *variance + factor * (factor - 1) * *size * *size;
    *size *= factor;
}

void keepings_add(struct keepings *keepings, int site, const struct sighting *sighting, struct estimate one,
                  double born_s)
{
    struct keeping wanted = {site, sighting->holder, sighting->grip != GRIP_STRONG, .first_born_s = born_s};
    gpointer key = GSIZE_TO_POINTER((uint64_t)site << 16 | wanted.holder << 1 | wanted.is_loose);
    guint place = GPOINTER_TO_UINT(g_hash_table_lookup(keepings->places, key)); /* counted from 1 */
    struct keeping *keeping;

    if (!place) {
        place = g_array_append_val(keepings->all, wanted)->len;
        g_hash_table_insert(keepings->places, key, GUINT_TO_POINTER(place));
    }
    keeping = &g_array_index(keepings->all, struct keeping, place - 1);
    thin(&one.objects, &one.objects_variance, ldexp(1, sighting->thinning));
    thin(&one.bytes, &one.bytes_variance, ldexp(1, sighting->thinning));
    estimate_add(&keeping->held, &one);
    keeping->first_born_s = MIN(keeping->first_born_s, born_s);
    keeping->last_born_s = MAX(keeping->last_born_s, born_s);
}
