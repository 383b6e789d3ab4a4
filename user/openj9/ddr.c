/* A header, then each type with its members and constants, then the strings that they refer to by offset. */
#include "openj9/ddr.h"

#include "base/hash.h"

enum {
    FORMAT_VERSION = 1,
    DEEPEST_HIERARCHY = 32,
    LARGEST_OFFSET = 1 << 20,
};

struct header {
    uint32_t version;
    uint8_t bool_bytes, word_bytes, bit_order, unused;
    uint32_t type_bytes, string_bytes, type_count;
};

struct type {
    uint32_t name, super, bytes, member_count, constant_count;
};

/* A member has its type's name and its offset here, and a constant the two halves of its value. */
struct item {
    uint32_t name, first, second;
};

struct ddr {
    GBytes *bytes;
    const uint8_t *strings;
    uint32_t string_bytes;
    GHashTable *types; /* by name: where each lies in the bytes */
    char *missing;
};

/* Not ended by a NUL. NULL if it lies outside. */
static const char *string_at(const struct ddr *ddr, uint32_t offset, uint16_t *length)
{
    if ((uint64_t)offset + sizeof(*length) > ddr->string_bytes)
        return NULL;
    memcpy(length, ddr->strings + offset, sizeof(*length));
    return offset + sizeof(*length) + *length <= ddr->string_bytes
               ? (const char *)ddr->strings + offset + sizeof(*length)
               : NULL;
}

/* No type has so long a name as to be cut. */
static char *copy_string(const struct ddr *ddr, uint32_t offset)
{
    uint16_t length;
    const char *text = string_at(ddr, offset, &length);

    return text ? g_strndup(text, MIN(length, UINT8_MAX)) : NULL;
}

static bool index_types(struct ddr *ddr, const uint8_t *at, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        struct type type;
        uint64_t bytes;
        char *name;

        if ((size_t)(ddr->strings - at) < sizeof(type))
            return false;
        memcpy(&type, at, sizeof(type));
        bytes = sizeof(type) + ((uint64_t)type.member_count + type.constant_count) * sizeof(struct item);
        name = bytes <= (size_t)(ddr->strings - at) ? copy_string(ddr, type.name) : NULL;
        if (!name)
            return false;
        g_hash_table_insert(ddr->types, name, (gpointer)at);
        at += bytes;
    }
    return true;
}

struct ddr *ddr_parse(GBytes *bytes, GError **error)
{
    gsize size;
    const uint8_t *data = g_bytes_get_data(bytes, &size);
    struct ddr *ddr = g_new0(struct ddr, 1);
    struct header header = {0};

    ddr->bytes = g_bytes_ref(bytes);
    ddr->types = g_hash_table_new_full(hash_text, g_str_equal, g_free, NULL);
    if (size >= sizeof(header))
        memcpy(&header, data, sizeof(header));
    if (header.version == FORMAT_VERSION && header.word_bytes == sizeof(uint64_t) &&
        sizeof(header) + (uint64_t)header.type_bytes + header.string_bytes <= size) {
        ddr->strings = data + sizeof(header) + header.type_bytes;
        ddr->string_bytes = header.string_bytes;
        if (index_types(ddr, data + sizeof(header), header.type_count))
            return ddr;
    }
    ddr_free(ddr);
    fail(error, "its j9ddr.dat is damaged, or of a format that we do not know. Install the JDK again.");
    return NULL;
}

void ddr_free(struct ddr *ddr)
{
    if (!ddr)
        return;
    g_hash_table_unref(ddr->types);
    g_bytes_unref(ddr->bytes);
    g_free(ddr->missing);
    g_free(ddr);
}

static bool find_item(const struct ddr *ddr, const uint8_t *items, uint32_t count, const char *name,
                      struct item *item)
{
    for (uint32_t i = 0; i < count; i++) {
        uint16_t length;
        const char *text;

        memcpy(item, items + i * sizeof(*item), sizeof(*item));
        text = string_at(ddr, item->name, &length);
        if (text && length == strlen(name) && memcmp(text, name, length) == 0)
            return true;
    }
    return false;
}

static bool find(const struct ddr *ddr, const char *name, bool is_constant, uint64_t *value)
{
    const char *dot = strchr(name, '.');
    g_autofree char *owner = dot ? g_strndup(name, dot - name) : g_strdup(name);

    for (int depth = 0; owner && depth < DEEPEST_HIERARCHY; depth++) {
        const uint8_t *at = g_hash_table_lookup(ddr->types, owner);
        struct type type;
        struct item item;

        if (!at)
            return false;
        memcpy(&type, at, sizeof(type));
        at += sizeof(type) + (is_constant ? type.member_count * sizeof(item) : 0);
        if (!dot ||
            find_item(ddr, at, is_constant ? type.constant_count : type.member_count, dot + 1, &item)) {
            *value = !dot ? type.bytes : is_constant ? (uint64_t)item.second << 32 | item.first : item.second;
            return is_constant || *value <= LARGEST_OFFSET;
        }
        g_free(owner);
        owner = copy_string(ddr, type.super);
    }
    return false;
}

bool ddr_has(const struct ddr *ddr, const char *name)
{
    uint64_t value;

    return find(ddr, name, false, &value);
}

static uint64_t require(struct ddr *ddr, const char *name, bool is_constant)
{
    uint64_t value = 0;
    bool is_found = find(ddr, name, is_constant, &value);

    ddr_expect(ddr, is_found, name);
    return is_found ? value : 0;
}

uint32_t ddr_offset(struct ddr *ddr, const char *name)
{
    return require(ddr, name, false);
}

uint64_t ddr_constant(struct ddr *ddr, const char *name)
{
    return require(ddr, name, true);
}

void ddr_expect(struct ddr *ddr, bool holds, const char *what)
{
    if (!holds && !ddr->missing)
        ddr->missing = g_strdup(what);
}

const char *ddr_missing(const struct ddr *ddr)
{
    return ddr->missing;
}

char *ddr_take_missing(struct ddr *ddr)
{
    return g_steal_pointer(&ddr->missing);
}
