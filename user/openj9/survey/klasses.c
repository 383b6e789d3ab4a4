#include "openj9/survey/klasses.h"

#include "base/hash.h"
#include "openj9/classes.h"
#include "openj9/methods.h"

#define INJECTED_NAME "<injected>"
#define CONSTANTS_NAME "<resolved_references>"
#define CLASSES_NAME "classes" /* as HotSpot's loaders have it */

enum {
    DEEPEST_HIERARCHY = 256,
    MOST_KLASSES = 1 << 21,
    MOST_CONSTANTS = UINT16_MAX,
};

struct named_offset {
    const char *name;
    uint32_t offset;
    bool is_final;
};

static void free_klass(gpointer data)
{
    struct klass *klass = data;

    g_clear_pointer(&klass->statics, g_array_unref);
    g_free(klass->offsets);
    g_free(klass);
}

static void free_loader(gpointer loader)
{
    g_ptr_array_unref(((struct loader *)loader)->klasses);
    g_free(loader);
}

void j9_klasses_init(struct klasses *klasses, const struct j9 *jvm, struct names *names)
{
    *klasses = (struct klasses){
        .jvm = jvm,
        .declared = j9_view(jvm),
        .names = names,
        .kinds = kinds_new(),
        .by_address = g_hash_table_new(hash_number, NULL),
        .loaders = g_hash_table_new_full(hash_number, NULL, NULL, free_loader),
        .all = g_ptr_array_new_with_free_func(free_klass),
    };
}

void j9_klasses_clear(struct klasses *klasses)
{
    j9_end_view(&klasses->declared);
    kinds_free(klasses->kinds);
    g_hash_table_unref(klasses->by_address);
    g_hash_table_unref(klasses->loaders);
    g_ptr_array_unref(klasses->all);
}

static struct loader *loader_at(struct klasses *klasses, uint64_t address)
{
    const struct j9 *jvm = &klasses->declared;
    const uint32_t built_in[] = {jvm->at.vm_boot_loader, jvm->at.vm_platform_loader,
                                 jvm->at.vm_application_loader};
    struct loader *loader = g_hash_table_lookup(klasses->loaders, GSIZE_TO_POINTER(address));

    if (loader)
        return loader;
    loader = g_memdup2(&(struct loader){false, g_ptr_array_new()}, sizeof(*loader));
    for (size_t i = 0; i < G_N_ELEMENTS(built_in); i++)
        loader->is_built_in |= jvm_word(jvm, jvm->layout.vm + built_in[i]) == address;
    g_hash_table_insert(klasses->loaders, GSIZE_TO_POINTER(address), loader);
    return loader;
}

static struct klass *add_klass(struct klasses *klasses, uint64_t address, uint64_t loader)
{
    g_autofree char *name =
        klasses->all->len < MOST_KLASSES ? j9_class_name(&klasses->declared, address) : NULL;
    struct klass *klass = name ? g_new(struct klass, 1) : NULL;

    if (!klass)
        return NULL;
    *klass = (struct klass){.loader = loader_at(klasses, loader),
                            .is_latest_copy = true,
                            .address = address,
                            .name = names_string(klasses->names, name)};
    g_ptr_array_add(klasses->all, klass);
    g_ptr_array_add(klass->loader->klasses, klass);
    g_hash_table_insert(klasses->by_address, GSIZE_TO_POINTER(address), klass);
    return klass;
}

static int compare_klasses(gconstpointer left, gconstpointer right)
{
    return compare_class_names((*(const struct klass *const *)left)->name,
                               (*(const struct klass *const *)right)->name);
}

/* The JVM's list has a class's newest subclass first, and the sort is stable. */
bool j9_klasses_list(struct klasses *klasses)
{
    g_autoptr(GArray) listed = j9_list_classes(klasses->jvm);
    struct klass **all;

    memset(klasses->at_hand, 0, sizeof(klasses->at_hand));
    g_hash_table_remove_all(klasses->by_address);
    g_hash_table_remove_all(klasses->loaders);
    g_ptr_array_set_size(klasses->all, 0);
    copies_forget(klasses->declared.copies);
    for (guint i = 0; listed && i < listed->len; i++)
        add_klass(klasses, g_array_index(listed, struct listed_class, i).address,
                  g_array_index(listed, struct listed_class, i).loader);
    g_ptr_array_sort(klasses->all, compare_klasses);
    klasses->listed = klasses->all->len;
    all = (struct klass **)klasses->all->pdata;
    for (guint i = 1; i < klasses->listed; i++)
        all[i]->is_latest_copy = all[i]->name != all[i - 1]->name;
    return listed;
}

/* One that was loaded after the listing is known by its first word. */
struct klass *j9_klasses_find(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = g_hash_table_lookup(klasses->by_address, GSIZE_TO_POINTER(address));

    if (klass || !address || jvm_word(klasses->jvm, address) != CLASS_EYECATCHER)
        return klass;
    copies_forget(klasses->declared.copies);
    return add_klass(klasses, address, jvm_word(&klasses->declared, address + klasses->jvm->at.class_loader));
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    return strcmp(((const struct named_offset *)left)->name, ((const struct named_offset *)right)->name);
}

static bool is_own_type(const struct j9 *jvm, const struct klass *klass, uint64_t signature)
{
    g_autofree char *text = jvm_uint(jvm, signature, sizeof(uint16_t)) == strlen(klass->name) + strlen("L;")
                                ? j9_text(jvm, signature)
                                : NULL;

    return text && *text && g_str_has_prefix(g_strdelimit(text + 1, "/", '.'), klass->name);
}

/* Its own references, as struct named_offset in the order of their names; or NULL. */
static GArray *name_fields(struct klasses *klasses, struct klass *klass, bool are_static)
{
    const struct j9 *jvm = &klasses->declared;
    g_autoptr(GArray) fields = j9_fields(jvm, klass->address);
    GArray *named = fields ? g_array_new(false, false, sizeof(struct named_offset)) : NULL;

    for (guint i = 0; fields && i < fields->len; i++) {
        const struct declared_field *field = &g_array_index(fields, struct declared_field, i);
        g_autofree char *name = NULL;

        if (!(field->modifiers & FIELD_IS_REFERENCE) || !(field->modifiers & FIELD_IS_STATIC) == are_static)
            continue;
        name = field->name ? j9_text(jvm, field->name) : NULL;
        g_array_append_vals(named,
                            &(struct named_offset){names_string(klasses->names, name ?: INJECTED_NAME),
                                                   field->offset, field->modifiers & FIELD_IS_FINAL},
                            1);
        klass->may_chain |= name && !are_static && is_own_type(jvm, klass, field->signature);
    }
    if (named && !are_static && g_str_equal(klass->name, "java.lang.ClassLoader"))
        g_array_append_vals(named,
                            &(struct named_offset){names_string(klasses->names, CLASSES_NAME), 0, true}, 1);
    if (named)
        g_array_sort(named, compare_names);
    return named;
}

static bool drops_eldest(const struct klasses *klasses, const struct klass *klass)
{
    return kind_is_below(klass->kind, "java.util.LinkedHashMap") &&
           j9_declares_method(&klasses->declared, klass->address, "removeEldestEntry");
}

static void read_form(struct klasses *klasses, struct klass *klass, guint depth);

static bool take_fields(struct klasses *klasses, struct klass *klass, const struct klass *super,
                        const GArray *named)
{
    const struct named_offset *own = (const struct named_offset *)named->data;
    guint inherited = super ? super->kind->field_count : 0;
    g_autofree const char **names = g_new(const char *, named->len);

    for (guint i = 0; i < named->len; i++)
        names[i] = own[i].name;
    klass->kind = kinds_add(klasses->kinds, klass->name, super ? super->kind : NULL, names, named->len);
    if (!klass->kind)
        return false;
    klass->offsets = g_new(uint32_t, klass->kind->field_count);
    for (guint i = 0; i < klass->kind->field_count; i++) {
        klass->offsets[i] = i < inherited ? super->offsets[i] : own[i - inherited].offset;
        klass->span = MAX(klass->span, klass->offsets[i] + klasses->jvm->layout.objects.reference_bytes);
        if (i >= inherited)
            field_note_final(&klass->kind->fields[i], own[i - inherited].is_final);
    }
    return klass->span <= (uint32_t)klass->shape;
}

static enum klass_form read_instance(struct klasses *klasses, struct klass *klass, guint depth)
{
    uint64_t super_address = j9_superclass(&klasses->declared, klass->address);
    struct klass *super = j9_klasses_find(klasses, super_address);
    g_autoptr(GArray) named = NULL;

    if (super && depth < DEEPEST_HIERARCHY)
        read_form(klasses, super, depth + 1);
    if (super_address && (!super || super->form < FORM_INSTANCE || super->form >= FORM_OBJECT_ARRAY))
        return FORM_DAMAGED;
    named = name_fields(klasses, klass, false);
    if (!named || !take_fields(klasses, klass, super, named))
        return FORM_DAMAGED;
    klass->may_chain |= super && super->may_chain;
    if (drops_eldest(klasses, klass))
        kinds_note_drops_eldest(klasses->kinds, klass->kind);
    if (g_str_equal(klass->name, "java.lang.Class"))
        return FORM_MIRROR;
    return g_str_equal(klass->name, "java.lang.ClassLoader") || (super && super->form == FORM_LOADER)
               ? FORM_LOADER
               : FORM_INSTANCE;
}

static enum klass_form read_array(struct klasses *klasses, struct klass *klass)
{
    klass->kind = kinds_add(klasses->kinds, klass->name, NULL, NULL, 0);
    if (!klass->kind || klass->shape < -WORD)
        return FORM_DAMAGED;
    if (!kind_has_elements(klass->kind))
        return FORM_PRIMITIVE_ARRAY;
    return (uint32_t)-klass->shape == klasses->jvm->layout.objects.reference_bytes ? FORM_OBJECT_ARRAY
                                                                                   : FORM_DAMAGED;
}

static void read_form(struct klasses *klasses, struct klass *klass, guint depth)
{
    const struct j9 *jvm = &klasses->declared;

    if (klass->form != FORM_UNREAD)
        return;
    klass->form = FORM_DAMAGED; /* should it be its own superclass */
    klass->shape = class_shape(jvm, klass->address,
                               jvm_word(jvm, klass->address + jvm->layout.at.class_depth_and_flags));
    if (klass->shape)
        klass->form = klass->shape < 0 ? read_array(klasses, klass) : read_instance(klasses, klass, depth);
}

struct klass *j9_klasses_find_and_read(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = j9_klasses_find(klasses, address);

    if (klass)
        read_form(klasses, klass, 0);
    if (!klass || klass->form == FORM_DAMAGED)
        return NULL;
    return klasses->at_hand[address / (HEADER_FLAGS + 1) % KLASSES_AT_HAND] = klass;
}

static void add_run(struct klasses *klasses, struct klass *klass, struct named_offset named, uint64_t base,
                    uint64_t count)
{
    struct static_run run = {kinds_add_static(klasses->kinds, klass->name, named.name), base + named.offset,
                             MIN(count, MOST_CONSTANTS)};

    if (!run.field || !base || !count)
        return;
    field_note_final(run.field, named.is_final);
    g_array_append_val(klass->statics, run);
}

static void add_constants(struct klasses *klasses, struct klass *klass)
{
    const struct j9 *jvm = &klasses->declared;
    const struct reader_offsets *at = &jvm->at;
    uint64_t rom = jvm_word(jvm, klass->address + jvm->layout.at.class_rom);
    uint64_t pool = jvm_word(jvm, klass->address + at->class_pool),
             types = jvm_relative(jvm, rom + at->rom_class_pool_types);
    uint64_t length = MIN(jvm_uint(jvm, rom + at->rom_class_pool_length, sizeof(uint32_t)), MOST_CONSTANTS);
    struct named_offset named = {names_string(klasses->names, CONSTANTS_NAME), 0, false};

    for (uint64_t i = 1; i < length; i++) {
        enum constant_type type = jvm_uint(jvm, types + i, 1);

        if (type == CONSTANT_STRING || type == CONSTANT_METHOD_TYPE || type == CONSTANT_METHOD_HANDLE ||
            type == CONSTANT_DYNAMIC)
            add_run(klasses, klass, named, pool + i * CONSTANT_BYTES, 1);
    }
    add_run(klasses, klass, named, jvm_word(jvm, klass->address + at->class_call_sites),
            jvm_uint(jvm, rom + at->rom_class_call_site_count, sizeof(uint32_t)));
    if (at->class_invokers)
        add_run(klasses, klass, named, jvm_word(jvm, klass->address + at->class_invokers),
                jvm_uint(jvm, rom + at->rom_class_invoker_count, sizeof(uint32_t)));
}

const GArray *j9_klasses_statics(struct klasses *klasses, struct klass *klass)
{
    const struct j9 *jvm = &klasses->declared;
    g_autoptr(GArray) named = NULL;

    if (klass->statics)
        return klass->statics;
    klass->statics = g_array_new(false, false, sizeof(struct static_run));
    if (jvm_word(jvm, klass->address + jvm->layout.at.class_depth_and_flags) & CLASS_IS_ARRAY)
        return klass->statics;
    named = name_fields(klasses, klass, true);
    for (guint i = 0; named && i < named->len; i++)
        add_run(klasses, klass, g_array_index(named, struct named_offset, i),
                jvm_word(jvm, klass->address + jvm->at.class_statics), 1);
    add_constants(klasses, klass);
    return klass->statics;
}
