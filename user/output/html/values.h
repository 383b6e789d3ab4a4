/* The values of the page's data. A name is an index into its `names`. What is zero or NULL is left out. */
#pragma once

#include <jansson.h>
#include <math.h>

#include "ledger/report.h"
#include "output/name_table.h"

static inline void put(json_t *object, const char *key, json_t *value)
{
    json_object_set_new(object, key, value);
}

static inline void put_count(json_t *object, const char *key, json_int_t count)
{
    if (count)
        put(object, key, json_integer(count));
}

static inline json_t *name_json(struct name_table *names, const char *name)
{
    return json_integer(name_table_add(names, name));
}

static inline void put_name(json_t *object, const char *key, struct name_table *names, const char *name)
{
    if (name)
        put(object, key, name_json(names, name));
}

/* To three decimals. */
static inline json_t *real_json(double value)
{
    return json_real(round(value * 1000) / 1000) ?: json_real(0);
}

/* Of a finding's leading site, counted from 1. */
static inline guint leading_site_rank(const struct jvm_report *jvm, const struct site_report *sum)
{
    const struct finding *finding = &g_array_index(jvm->findings, struct finding, sum->finding - 1);

    return (guint)((struct site_report *)finding->sites->pdata[0] - report_site(jvm, 0)) + 1;
}
