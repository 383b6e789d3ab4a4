#include "output/events.h"

#include <inttypes.h>

#include "base/hash.h"
#include "ledger/history.h"
#include "output/json_values.h"
#include "output/vocabulary.h"

#define CACHE_LIMIT_BYTES (64 << 20)
#define CACHE_ENTRY_BYTES 96

struct event_encoder {
    const struct ledger *ledger;
    const struct class_filter *filter;
    GHashTable *sites;   /* index -> the end of its lines; empty if the filter hides it */
    GHashTable *threads; /* name -> its JSON */
    size_t cached_bytes;
};

struct event_encoder *event_encoder_new(const struct ledger *ledger, const struct class_filter *filter)
{
    struct event_encoder *encoder = g_new0(struct event_encoder, 1);

    encoder->ledger = ledger;
    encoder->filter = filter;
    encoder->sites = g_hash_table_new_full(NULL, NULL, NULL, free);
    encoder->threads = g_hash_table_new_full(hash_text, g_str_equal, g_free, free);
    return encoder;
}

void event_encoder_free(struct event_encoder *encoder)
{
    if (!encoder)
        return;
    g_hash_table_unref(encoder->sites);
    g_hash_table_unref(encoder->threads);
    g_free(encoder);
}

static char *encode(json_t *value, size_t flags)
{
    char *text = json_dumps(value, JSON_STYLE | JSON_COMPACT | flags);

    json_decref(value);
    return text;
}

static const char *remember(struct event_encoder *encoder, GHashTable *cache, void *key, char *text)
{
    g_hash_table_insert(cache, key, text);
    encoder->cached_bytes += strlen(text) + CACHE_ENTRY_BYTES;
    return text;
}

static char *encode_site(const struct event_encoder *encoder, int site)
{
    static const struct origin UNKNOWN = {.class_name = UNKNOWN_NAME, .stack.end = STACK_BROKEN};
    const struct origin *origin = site == NO_SITE ? &UNKNOWN : ledger_origin(encoder->ledger, site);

    if (!class_filter_passes(encoder->filter, origin->class_name))
        return strdup("");
    return encode(json_pack("{so so ss}", "class", json_from_text(origin->class_name), "stack",
                            json_from_stack(&origin->stack), "stack_end", stack_end_word(origin->stack.end)),
                  JSON_EMBED);
}

static const char *site_json(struct event_encoder *encoder, int site)
{
    return g_hash_table_lookup(encoder->sites, GINT_TO_POINTER(site))
               ?: remember(encoder, encoder->sites, GINT_TO_POINTER(site), encode_site(encoder, site));
}

static const char *thread_json(struct event_encoder *encoder, const char *name)
{
    if (!name)
        return "null";
    return g_hash_table_lookup(encoder->threads, name)
               ?: remember(encoder, encoder->threads, g_strdup(name), encode(json_from_text(name), 0));
}

void event_encoder_append(struct event_encoder *encoder, const struct birth *birth, GString *lines)
{
    char start[128];

    if (encoder->cached_bytes > CACHE_LIMIT_BYTES) {
        g_hash_table_remove_all(encoder->sites);
        g_hash_table_remove_all(encoder->threads);
        encoder->cached_bytes = 0;
    }

    const char *site = site_json(encoder, birth->site);

    if (!*site)
        return;
    snprintf(start, sizeof(start),
             "{\"time\":%" PRId64 ".%06" PRId64 ",\"pid\":%d,\"id\":%" PRIu64 ",\"thread\":",
             birth->unix_time_us / G_USEC_PER_SEC, birth->unix_time_us % G_USEC_PER_SEC,
             ledger_history(encoder->ledger)->identity.pid, birth->id);
    g_string_append(lines, start);
    g_string_append(lines, thread_json(encoder, birth->thread));
    g_string_append_c(lines, ',');
    g_string_append(lines, site);
    g_string_append(lines, "}\n");
}
