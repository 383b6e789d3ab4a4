#include "heapdump/match.h"

#include "output/quantity.h"

enum {
    FEW_OBJECTS = 16 /* may all have been garbage, which some dumps leave out */
};

static uint32_t locate(struct match *match, const struct site_report *site, uint64_t address)
{
    struct catalog *catalog = match->graph->catalog;
    uint32_t node = id_index_find(&catalog->index, address & catalog->address_mask);

    if (node == NO_NODE) {
        match->absent++;
    } else if (site->folded || !g_strcmp0(site->origin->class_name, graph_class_name(match->graph, node))) {
        match->found++;
    } else {
        match->mistaken++;
        return NO_NODE;
    }
    return node;
}

static bool locate_all(struct match *match, const struct heap_dump *dump)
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
            uint32_t node = locate(match, site, object->address);

            g_array_append_val(id_table_get(lists, object->site), node);
        }
    }
    return match->mistaken <= match->found && (match->found || match->absent < FEW_OBJECTS);
}

static void refuse_by_time(struct input *input, int64_t unix_ms, const struct heap_dump *latest)
{
    input_fail(
        input,
        "this heap dump is not from this trace: it was written at %s, and the trace saw %s%s. Take the "
        "dump while jleakbpf is tracing.",
        time_text(unix_ms).text, latest ? "none then; its last was at " : "no dump being written",
        latest ? time_text(latest->began_unix_ms).text : "");
}

/* Returns whether the trace may have seen a dump at that time, without keeping its addresses. */
static bool refuse_as_lost(struct input *input, int64_t unix_ms, const struct report *report)
{
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        double time_s = ((double)unix_ms - (double)jvm->identity.attached_unix_ms) / 1000;

        if (time_s < 0)
            continue;
        if (jvm->lost[LOSS_DUMP_FORGOTTEN] && jvm->dumps && jvm->dumps->len &&
            unix_ms < g_array_index(jvm->dumps, struct heap_dump, 0).began_unix_ms) {
            input_fail(input,
                       "this heap dump is too early: the trace kept the addresses of its latest %u dumps, "
                       "and forgot %s before them. Use a later dump.",
                       jvm->dumps->len, count_text(jvm->lost[LOSS_DUMP_FORGOTTEN]).text);
            return true;
        }
        if (jvm->lost[LOSS_DUMP_MISSED] && time_s <= jvm->duration_s) {
            input_fail(input,
                       "the trace has no addresses for this heap dump: it missed %s, as objects were moving. "
                       "Take another dump.",
                       counted_text(jvm->lost[LOSS_DUMP_MISSED], "dump").text);
            return true;
        }
    }
    return false;
}

bool match_init(struct match *match, const struct report *report, struct input *input)
{
    const struct heap_dump *latest = NULL;
    int64_t unix_ms;

    *match = (struct match){0};
    if (!hprof_read_time(input, &unix_ms))
        return false;
    /* Several JVMs may have been dumping at that time. */
    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);

        for (guint j = 0; jvm->dumps && j < jvm->dumps->len; j++) {
            const struct heap_dump *dump = &g_array_index(jvm->dumps, struct heap_dump, j);

            if (!latest || dump->began_unix_ms > latest->began_unix_ms)
                latest = dump;
            if (unix_ms < dump->began_unix_ms || unix_ms > dump->ended_unix_ms)
                continue;
            match_clear(match);
            *match = (struct match){.jvm = jvm, .graph = graph_read(input, dump->address_mask)};
            if (!match->graph)
                return false;
            if (locate_all(match, dump))
                return true;
        }
    }
    if (match->graph)
        input_fail(input,
                   "this heap dump is not from this trace: its time fits, but %s of %s are not at their "
                   "addresses. Is it another JVM's?",
                   count_text(match->absent + match->mistaken).text,
                   counted_text(match->found + match->absent + match->mistaken, "tracked object").text);
    else if (!refuse_as_lost(input, unix_ms, report))
        refuse_by_time(input, unix_ms, latest);
    return false;
}

void match_clear(struct match *match)
{
    g_clear_pointer(&match->graph, graph_free);
    g_clear_pointer(&match->nodes, g_ptr_array_unref);
}
