#include "base/names.h"

#include <stdint.h>

#include "base/hash.h"

#define HASH_SLOT_BYTES 32

enum {
    SHORTEST_HEX_ID = 4
};

struct names {
    GMutex lock;
    GHashTable *strings;
    GHashTable *frames;
    size_t bytes, limit;
    const struct frame *unknown;
};

static guint hash_frame(gconstpointer key)
{
    const struct frame *frame = key;
    const uintptr_t parts[] = {(uintptr_t)frame->class_name, (uintptr_t)frame->method, (uintptr_t)frame->file,
                               frame->line, frame->kind};

    return hash_bytes(parts, sizeof(parts));
}

static gboolean frames_equal(gconstpointer left, gconstpointer right)
{
    const struct frame *a = left, *b = right;

    return a->class_name == b->class_name && a->method == b->method && a->file == b->file &&
           a->line == b->line && a->kind == b->kind;
}

struct names *names_new(void)
{
    struct names *names = g_new0(struct names, 1);

    g_mutex_init(&names->lock);
    names->limit = G_MAXSIZE;
    names->strings = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    names->frames = g_hash_table_new_full(hash_frame, frames_equal, g_free, NULL);
    names->unknown =
        names_frame(names, (struct frame){UNKNOWN_NAME, UNKNOWN_NAME, NULL, LINE_UNKNOWN, FRAME_UNKNOWN});
    return names;
}

void names_free(struct names *names)
{
    if (!names)
        return;
    g_hash_table_unref(names->frames);
    g_hash_table_unref(names->strings);
    g_mutex_clear(&names->lock);
    g_free(names);
}

void names_limit(struct names *names, size_t bytes)
{
    names->limit = bytes;
}

bool names_are_full(struct names *names)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&names->lock);

    return names->bytes > names->limit;
}

static const void *intern(struct names *names, GHashTable *table, const void *value, size_t size)
{
    void *kept;

    g_mutex_lock(&names->lock);
    kept = g_hash_table_lookup(table, value);
    if (!kept && names->bytes <= names->limit) {
        kept = g_memdup2(value, size);
        g_hash_table_add(table, kept);
        names->bytes += size + HASH_SLOT_BYTES;
    }
    g_mutex_unlock(&names->lock);
    return kept;
}

const char *names_string(struct names *names, const char *text)
{
    if (!text)
        return NULL;
    return intern(names, names->strings, text, strlen(text) + 1) ?: UNKNOWN_NAME;
}

const struct frame *names_frame(struct names *names, struct frame frame)
{
    frame.class_name = names_string(names, frame.class_name);
    frame.method = names_string(names, frame.method);
    frame.file = names_string(names, frame.file);
    return intern(names, names->frames, &frame, sizeof(frame)) ?: names->unknown;
}

const struct frame *names_unknown_frame(struct names *names)
{
    return names->unknown;
}

bool is_jdk_class(const char *class_name)
{
    static const char *const JDK_PACKAGES[] = {"java.", "javax.", "jdk.", "sun.", "com.sun."};

    for (guint i = 0; i < G_N_ELEMENTS(JDK_PACKAGES); i++)
        if (g_str_has_prefix(class_name, JDK_PACKAGES[i]))
            return true;
    return false;
}

const char *names_pattern(struct names *names, const char *name)
{
    g_autoptr(GString) pattern = g_string_new(NULL);

    for (const char *c = name; c && *c;) {
        size_t hex = c == name || !g_ascii_isalnum(c[-1]) ? strspn(c, "0123456789abcdefABCDEF") : 0;
        size_t digits = hex >= SHORTEST_HEX_ID && !g_ascii_isalnum(c[hex]) &&
                                (strcspn(c, "0123456789") < hex || g_str_has_suffix(pattern->str, "*-"))
                            ? hex
                            : strspn(c, "0123456789");

        g_string_append_c(pattern, digits ? '*' : *c);
        c += MAX(digits, 1);
    }
    return pattern->len ? names_string(names, pattern->str) : NULL;
}
