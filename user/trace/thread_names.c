#include "trace/thread_names.h"

#include "runtime/text.h"

/* A program can number its threads without end. At this many names, the older half is forgotten. */
enum {
    NAME_LIMIT = 1 << 16
};

struct thread_names {
    struct probes *probes;
    GHashTable *recent, *older; /* key -> {name, group}, or NULL if two threads have that key */
};

static GHashTable *new_table(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev);
}

struct thread_names *thread_names_new(struct probes *probes)
{
    struct thread_names *names = g_new(struct thread_names, 1);

    *names = (struct thread_names){probes, new_table(), new_table()};
    return names;
}

void thread_names_free(struct thread_names *names)
{
    if (!names)
        return;
    g_hash_table_unref(names->recent);
    g_hash_table_unref(names->older);
    g_free(names);
}

/* Takes over the texts. */
static void learn(struct thread_names *names, uint32_t number, char **texts)
{
    gpointer key = GUINT_TO_POINTER(number), known;

    if (g_hash_table_size(names->recent) >= NAME_LIMIT / 2) {
        g_hash_table_unref(names->older);
        names->older = g_steal_pointer(&names->recent);
        names->recent = new_table();
        names->probes->state->thread_generation++;
    }
    if (g_hash_table_lookup_extended(names->recent, key, NULL, &known) &&
        (!known || !g_strv_equal(known, (const char *const *)texts)))
        g_clear_pointer(&texts, g_strfreev);
    g_hash_table_insert(names->recent, key, texts);
}

void thread_names_learn(struct thread_names *names, const struct thread_record *record)
{
    char **texts = g_new0(char *, 3);

    texts[0] = text_from_java(&record->name);
    texts[1] = record->group.bytes ? text_from_java(&record->group) : NULL;
    learn(names, record->key, texts);
}

uint32_t thread_names_key(struct thread_names *names, struct thread_name name)
{
    uint32_t key = mix(GPOINTER_TO_SIZE(name.name), GPOINTER_TO_SIZE(name.group)) ?: 1;

    if (!g_hash_table_contains(names->recent, GUINT_TO_POINTER(key)))
        learn(names, key, g_strdupv((char *[]){(char *)name.name, (char *)name.group, NULL}));
    return key;
}

struct thread_name thread_names_find(const struct thread_names *names, uint32_t key)
{
    gpointer texts;

    if (!g_hash_table_lookup_extended(names->recent, GUINT_TO_POINTER(key), NULL, &texts))
        texts = g_hash_table_lookup(names->older, GUINT_TO_POINTER(key));
    return texts ? (struct thread_name){((char **)texts)[0], ((char **)texts)[1]} : (struct thread_name){0};
}
