#include "hprof/match.h"

#include "output/quantity.h"

enum {
    FEW_OBJECTS = 16 /* may all have been garbage, which some dumps leave out */
};

static uint32_t locate(struct match *match, const struct dump_objects *objects,
                       const struct site_report *site, uint64_t address)
{
    uint32_t node = id_index_find(&objects->catalog->index, address & objects->catalog->address_mask);

    if (node == NO_NODE) {
        match->absent++;
    } else if (site->folded || !g_strcmp0(site->origin->class_name, objects_class_name(objects, node))) {
        match->found++;
    } else {
        match->mistaken++;
        return NO_NODE;
    }
    return node;
}

static bool locate_all(struct match *match, const struct dump_objects *objects, const struct heap_dump *dump)
{
    g_autoptr(GHashTable) sites = id_table_new(NULL);
    g_autoptr(GHashTable) lists = id_table_new(NULL);

    match->nodes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (guint i = 0; i < match->jvm->findings->len; i++) {
        const GPtrArray *members = g_array_index(match->jvm->findings, struct finding, i).sites;

        g_ptr_array_add(match->nodes, g_array_new(false, false, sizeof(uint32_t)));
        for (guint j = 0; j < members->len; j++) {
            const struct site_report *site = members->pdata[j];

            id_table_set(sites, site->index, site);
            id_table_set(lists, site->index, match->nodes->pdata[i]);
        }
    }
    for (guint i = 0; i < dump->objects->len; i++) {
        const struct tracked_object *object = &g_array_index(dump->objects, struct tracked_object, i);
        const struct site_report *site = id_table_get(sites, object->site);

        if (site) {
            uint32_t node = locate(match, objects, site, object->address);

            g_array_append_val(id_table_get(lists, object->site), node);
        }
    }
    return match->mistaken <= match->found && (match->found || match->absent < FEW_OBJECTS);
}

/* NULL unless the trace may have seen a dump at that time, without keeping its addresses. */
static char *explain_loss(int64_t unix_ms, const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        double time_s = ((double)unix_ms - (double)jvm->identity.attached_unix_ms) / 1000;

        if (time_s < 0)
            continue;
        if (jvm->lost[LOSS_DUMP_FORGOTTEN] && jvm->dumps && jvm->dumps->len &&
            unix_ms < g_array_index(jvm->dumps, struct heap_dump, 0).began_unix_ms)
            return g_strdup_printf(
                "This heap dump is too early: the trace kept the addresses of its latest %u dumps, "
                "and forgot %s before them. Use a later dump.",
                jvm->dumps->len, count_text(jvm->lost[LOSS_DUMP_FORGOTTEN]).text);
        if (jvm->lost[LOSS_DUMP_MISSED] && time_s <= jvm->duration_s)
            return g_strdup_printf(
                "The trace has no addresses for this heap dump: it missed %s, as objects were "
                "moving. Take another dump.",
                counted_text(jvm->lost[LOSS_DUMP_MISSED], "dump").text);
    }
    return NULL;
}

static char *explain_time(int64_t unix_ms, const struct heap_dump *latest)
{
    return g_strdup_printf(
        "This heap dump is not from this trace: it was written at %s, and the trace saw %s%s. "
        "Take the dump while jleakbpf is tracing.",
        time_text(unix_ms).text, latest ? "none then; its last was at " : "no dump being written",
        latest ? time_text(latest->began_unix_ms).text : "");
}

static bool was_written(const struct heap_dump *dump, int64_t unix_ms)
{
    return unix_ms >= dump->began_unix_ms && unix_ms <= dump->ended_unix_ms;
}

uint64_t match_address_mask(const struct report *report, int64_t unix_ms)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const GArray *dumps = g_array_index(report->jvms, struct jvm_report, i).dumps;

        for (guint j = 0; dumps && j < dumps->len; j++) {
            if (was_written(&g_array_index(dumps, struct heap_dump, j), unix_ms))
                return g_array_index(dumps, struct heap_dump, j).address_mask;
        }
    }
    return UINT64_MAX;
}

void match_init(struct match *match, const struct report *report, const struct dump_objects *objects,
                int64_t unix_ms)
{
    const struct heap_dump *latest = NULL;

    *match = (struct match){0};
    /* Several JVMs may have been dumping at that time. */
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        for (guint j = 0; jvm->dumps && j < jvm->dumps->len; j++) {
            const struct heap_dump *dump = &g_array_index(jvm->dumps, struct heap_dump, j);

            if (!latest || dump->began_unix_ms > latest->began_unix_ms)
                latest = dump;
            if (!was_written(dump, unix_ms))
                continue;
            match_clear(match);
            *match = (struct match){.jvm = jvm};
            if (locate_all(match, objects, dump))
                return;
        }
    }
    if (match->jvm)
        match->unmatched_because = g_strdup_printf(
            "This heap dump is not from this trace: its time fits, but %s of %s are not at their addresses. "
            "Is "
            "it another JVM's?",
            count_text(match->absent + match->mistaken).text,
            counted_text(match->found + match->absent + match->mistaken, "tracked object").text);
    else
        match->unmatched_because = explain_loss(unix_ms, report) ?: explain_time(unix_ms, latest);
    match->jvm = NULL;
}

void match_clear(struct match *match)
{
    g_clear_pointer(&match->unmatched_because, g_free);
    g_clear_pointer(&match->nodes, g_ptr_array_unref);
}
