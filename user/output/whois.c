#include "output/whois.h"

#include <inttypes.h>

#include "output/page.h"
#include "output/quantity.h"
#include "output/stack_text.h"

enum {
    SIGHTING_LIMIT = 256 /* of one id or address: each JVM has a few */
};

struct sighting {
    const struct jvm_report *jvm;
    const struct site_report *site;
    const struct tracked_object *object;
    const struct heap_dump *dump; /* NULL at the end of the trace */
};

struct search {
    GHashTable *ids, *addresses; /* number -> GArray of struct sighting */
};

static void note(GHashTable *wanted, uint64_t number, const struct sighting *sighting)
{
    GArray *sightings = g_hash_table_lookup(wanted, GSIZE_TO_POINTER(number));

    if (sightings)
        g_array_append_vals(sightings, sighting, 1);
}

static void search_dump(const struct search *search, struct sighting sighting, GHashTable *sites)
{
    g_autoptr(GHashTable) uncoloured = g_hash_table_new(NULL, NULL);
    GHashTableIter wanted;
    gpointer address, sightings;

    g_hash_table_iter_init(&wanted, search->addresses);
    while (g_hash_table_iter_next(&wanted, &address, &sightings))
        g_hash_table_insert(
            uncoloured, GSIZE_TO_POINTER(GPOINTER_TO_SIZE(address) & sighting.dump->address_mask), sightings);
    for (guint i = 0; i < sighting.dump->objects->len; i++) {
        sighting.object = &g_array_index(sighting.dump->objects, struct tracked_object, i);
        sighting.site = g_hash_table_lookup(sites, GINT_TO_POINTER(sighting.object->site));
        if (sighting.site) {
            note(search->ids, sighting.object->id, &sighting);
            note(uncoloured, sighting.object->address & sighting.dump->address_mask, &sighting);
        }
    }
}

static void search_jvm(const struct search *search, const struct jvm_report *jvm)
{
    g_autoptr(GHashTable) sites = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < jvm->sites->len; i++) {
        struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        g_hash_table_insert(sites, GINT_TO_POINTER(site->index), site);
    }
    for (guint i = jvm->dumps->len; i-- > 0;)
        search_dump(search, (struct sighting){jvm, .dump = &g_array_index(jvm->dumps, struct heap_dump, i)},
                    sites);
    for (guint i = 0; i < jvm->sites->len; i++) {
        const struct site_report *site = &g_array_index(jvm->sites, struct site_report, i);

        for (guint j = 0; site->objects && j < site->objects->len; j++) {
            struct sighting sighting = {jvm, site, &g_array_index(site->objects, struct tracked_object, j),
                                        NULL};

            note(search->ids, sighting.object->id, &sighting);
            note(search->addresses, sighting.object->address, &sighting);
        }
    }
}

static void write_place(FILE *out, const struct sighting *sighting)
{
    if (sighting->dump)
        page_print(out, 2, 2, "lay at 0x%" PRIx64 " in the dump of %s%s", sighting->object->address,
                   time_text(sighting->dump->began_unix_ms).text,
                   !sighting->object->queued        ? ""
                   : sighting->dump->queue_is_exact ? ", queued for finalization"
                                                    : ", queued for finalization at about that time");
    else
        page_print(out, 2, 2, "lay at 0x%" PRIx64 " at the end of the trace, %s", sighting->object->address,
                   sighting->object->queued ? "queued for finalization" : "live");
}

static bool is_same_object(const struct sighting *a, const struct sighting *b)
{
    return a->jvm == b->jvm && a->object->id == b->object->id;
}

/* Writes the object of the first sighting, with all its places. */
static void write_object(FILE *out, const struct sighting *sightings, guint count)
{
    const struct tracked_object *object = sightings->object;
    const struct stack *stack = &sightings->site->origin->stack;
    struct quantity born =
        time_text(sightings->jvm->identity.attached_unix_ms / 1000 * 1000 +
                  (int64_t)MIN(object->born_s * 1000.0 + sightings->jvm->identity.attached_unix_ms % 1000,
                               G_MAXINT32 * 1000.0));

    page_print(out, 0, 2, "Object %" PRIu64 " of pid %d: %s", object->id, sightings->jvm->identity.pid,
               sightings->site->origin->class_name);
    for (guint i = 0; i < count; i++) {
        if (is_same_object(sightings, &sightings[i]))
            write_place(out, &sightings[i]);
    }
    page_print(out, 2, 2, "born %s, %s after the attach", born.text, duration_text(object->born_s).text);
    page_print(out, 2, 2, object->thread ? "by thread \"%s\"" : "by %s thread",
               object->thread ?: "an unknown");
    for (guint i = 0; i < stack->depth; i++)
        frame_print(out, 4, "at ", stack->frames[i]);
    if (stack->end != STACK_COMPLETE)
        page_print(out, 4, 0, "(the outer frames are missing)");
}

static GHashTable *new_wanted(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
}

static void want(GHashTable *wanted, uint64_t number)
{
    g_hash_table_insert(wanted, GSIZE_TO_POINTER(number), g_array_new(false, false, sizeof(struct sighting)));
}

/* Returns how many sightings there are. `written` counts objects. */
static guint write_found(FILE *out, GHashTable *wanted, uint64_t number, guint *written)
{
    const GArray *found = g_hash_table_lookup(wanted, GSIZE_TO_POINTER(number));
    const struct sighting *sightings = (const struct sighting *)found->data;

    for (guint i = 0; i < MIN(found->len, SIGHTING_LIMIT); i++) {
        if (i && is_same_object(&sightings[i - 1], &sightings[i]))
            continue;
        fputs((*written)++ ? "\n" : "", out);
        write_object(out, sightings + i, MIN(found->len, SIGHTING_LIMIT) - i);
    }
    return found->len;
}

void whois_write(FILE *out, const struct report *report, struct object_query *queries, guint count)
{
    g_autoptr(GHashTable) ids = new_wanted(), addresses = new_wanted();
    guint written = 0;

    for (guint i = 0; i < count; i++)
        want(queries[i].is_address ? addresses : ids, queries[i].number);
    for (guint i = 0; i < report->jvms->len; i++)
        search_jvm(&(struct search){ids, addresses}, &g_array_index(report->jvms, struct jvm_report, i));
    for (guint i = 0; i < count; i++)
        queries[i].matches =
            write_found(out, queries[i].is_address ? addresses : ids, queries[i].number, &written);
}

static void want_queued(GHashTable *ids, const GArray *objects)
{
    for (guint i = 0; objects && i < objects->len; i++) {
        if (g_array_index(objects, struct tracked_object, i).queued)
            want(ids, g_array_index(objects, struct tracked_object, i).id);
    }
}

static int compare_ids(gconstpointer a, gconstpointer b)
{
    return (a > b) - (a < b);
}

guint whois_write_queued(FILE *out, const struct report *report)
{
    guint written = 0;

    for (guint i = 0; i < report->jvms->len; i++) {
        const struct jvm_report *jvm = &g_array_index(report->jvms, struct jvm_report, i);
        g_autoptr(GHashTable) ids = new_wanted(), addresses = new_wanted();
        g_autoptr(GList) in_order = NULL;

        for (guint j = 0; j < jvm->dumps->len; j++)
            want_queued(ids, g_array_index(jvm->dumps, struct heap_dump, j).objects);
        for (guint j = 0; !jvm->dumps->len && j < jvm->sites->len; j++)
            want_queued(ids, g_array_index(jvm->sites, struct site_report, j).objects);
        search_jvm(&(struct search){ids, addresses}, jvm);
        in_order = g_list_sort(g_hash_table_get_keys(ids), compare_ids);
        for (const GList *id = in_order; id; id = id->next)
            write_found(out, ids, GPOINTER_TO_SIZE(id->data), &written);
    }
    return written;
}
