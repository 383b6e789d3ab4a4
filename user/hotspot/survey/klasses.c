#include "hotspot/survey/klasses.h"

#include "base/hash.h"
#include "hotspot/classes.h"
#include "hotspot/methods.h"

#define INJECTED_NAME "<field of the JVM's>"

#define ARCHIVE_BASE "MetaspaceObj::_aot_metaspace_base|MetaspaceObj::_shared_metaspace_base"

enum {
    COPY_BYTES = 2048,
    DEEPEST_HIERARCHY = 1000,
    MOST_REFERENCES = 1 << 16,
    LARGEST_INSTANCE = 1 << 20,
    LAYOUT_TAG_SHIFT = 30,
    OBJECT_ARRAY_TAG = 2,
};

struct klass_offsets {
    uint32_t instance_klass_bytes, vtable_length, itable_length, map_words;
    uint32_t pool_cache, constants;
};

struct named_offset {
    const char *name;
    uint32_t offset;
    bool is_final;
};

struct oop_map {
    uint32_t offset, count;
};

static const struct loader UNLISTED_LOADER;

static bool is_archived(const struct klasses *klasses, uint64_t address)
{
    return address >= klasses->archive_low && address < klasses->archive_high;
}

static const struct jvm *declarations_at(const struct klasses *klasses, uint64_t address)
{
    return is_archived(klasses, address) ? &klasses->archived : &klasses->declared;
}

static void free_klass(gpointer data)
{
    struct klass *klass = data;

    g_free(klass->offsets);
    g_clear_pointer(&klass->statics, g_array_unref);
    g_free(klass);
}

static struct klass_offsets *read_offsets(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct klass_offsets at = {
        .instance_klass_bytes = vm_offset(vm, "InstanceKlass"),
        .vtable_length = vm_offset(vm, "Klass::_vtable_len|InstanceKlass::_vtable_len"),
        .itable_length = vm_offset(vm, "InstanceKlass::_itable_len"),
        .map_words = vm_offset(vm, "InstanceKlass::_nonstatic_oop_map_size"),
        .pool_cache =
            vm_has(vm, "ConstantPoolCache::_resolved_references") ? vm_offset(vm, "ConstantPool::_cache") : 0,
        .constants =
            vm_offset(vm, "ConstantPoolCache::_resolved_references|ConstantPool::_resolved_references"),
    };

    return g_memdup2(&at, sizeof(at));
}

bool klasses_init(struct klasses *klasses, struct jvm *jvm, struct names *names, GError **error)
{
    *klasses = (struct klasses){
        .jvm = jvm,
        .declared = *jvm,
        .archived = jvm_view(jvm),
        .names = names,
        .kinds = kinds_new(),
        .by_address = g_hash_table_new(hash_number, NULL),
        .all = g_ptr_array_new_with_free_func(free_klass),
        .offsets = read_offsets(jvm),
    };
    klasses->declared.copies = copies_new(jvm->process, COPY_BYTES);
    if (vm_has(jvm->vm, ARCHIVE_BASE)) {
        klasses->archive_low = vm_static(jvm->vm, ARCHIVE_BASE, WORD);
        klasses->archive_high =
            vm_static(jvm->vm, "MetaspaceObj::_aot_metaspace_top|MetaspaceObj::_shared_metaspace_top", WORD);
    }
    return class_roll_read(&klasses->roll, jvm, error);
}

void klasses_clear(struct klasses *klasses)
{
    jvm_end_view(&klasses->declared);
    jvm_end_view(&klasses->archived);
    g_clear_pointer(&klasses->kinds, kinds_free);
    g_clear_pointer(&klasses->by_address, g_hash_table_unref);
    class_roll_clear(&klasses->roll);
    g_clear_pointer(&klasses->built_in, g_ptr_array_unref);
    g_clear_pointer(&klasses->all, g_ptr_array_unref);
    g_clear_pointer(&klasses->offsets, g_free);
}

static struct klass *add_klass(struct klasses *klasses, uint64_t address, const uint8_t *head,
                               const struct loader *loader)
{
    const struct jvm *jvm = klasses->jvm;
    uint64_t symbol = head_member(head, jvm->code.klass_name);
    uint64_t newest =
        GPOINTER_TO_SIZE(g_hash_table_lookup(klasses->roll.newest_by_name, GSIZE_TO_POINTER(symbol)));
    g_autofree char *name = class_name_from(declarations_at(klasses, address), symbol);
    struct klass *klass;

    if (!name || klasses->all->len >= MOST_KLASSES)
        return NULL;
    klass = g_new(struct klass, 1);
    *klass = (struct klass){
        .loader = loader ?: &UNLISTED_LOADER,
        .address = address,
        .name_symbol = symbol,
        .super = head_member(head, jvm->code.klass_super),
        .name = names_string(klasses->names, name),
        .mirror_slot = jvm->metadata.mirror_is_handle ? head_member(head, jvm->metadata.klass_mirror)
                                                      : address + jvm->metadata.klass_mirror,
        .is_array = (int32_t)head_member(head, jvm->code.klass_layout_helper) < 0,
        .is_latest_copy = !loader || !newest || newest == address,
    };
    g_ptr_array_add(klasses->all, klass);
    g_hash_table_insert(klasses->by_address, GSIZE_TO_POINTER(address), klass);
    return klass;
}

/* A class is known by the C++ class that it is of. One that can be unloaded may have given its place to
 * another. */
struct klass *klasses_find(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = g_hash_table_lookup(klasses->by_address, GSIZE_TO_POINTER(address));
    const struct loader *loader;
    uint8_t head[HEAD_LIMIT];
    bool is_lasting;

    if (klass || !address)
        return klass;
    loader = class_roll_loader(&klasses->roll, address);
    is_lasting = loader && loader->is_built_in;
    if (!jvm_read(is_lasting ? declarations_at(klasses, address) : klasses->jvm, address, head,
                  klasses->roll.head_bytes) ||
        !g_hash_table_contains(klasses->roll.vtables, GSIZE_TO_POINTER(head_member(head, 0))))
        return NULL;
    if (!is_lasting && !is_archived(klasses, address))
        copies_forget(klasses->declared.copies);
    return add_klass(klasses, address, head, loader);
}

static int compare_klasses(gconstpointer left, gconstpointer right)
{
    return compare_class_names((*(const struct klass *const *)left)->name,
                               (*(const struct klass *const *)right)->name);
}

const GPtrArray *klasses_built_in(struct klasses *klasses)
{
    if (klasses->built_in)
        return klasses->built_in;
    klasses->built_in = g_ptr_array_new();
    for (guint i = 0; i < klasses->roll.classes->len; i++) {
        uint64_t address = g_array_index(klasses->roll.classes, uint64_t, i);
        struct klass *klass =
            class_roll_loader(&klasses->roll, address)->is_built_in ? klasses_find(klasses, address) : NULL;

        if (klass)
            g_ptr_array_add(klasses->built_in, klass);
    }
    g_ptr_array_sort(klasses->built_in, compare_klasses);
    return klasses->built_in;
}

bool klasses_confirm(struct klasses *klasses, struct klass *klass)
{
    if (jvm_word(klasses->jvm, klass->address + klasses->jvm->code.klass_name) == klass->name_symbol)
        return true;
    g_hash_table_remove(klasses->by_address, GSIZE_TO_POINTER(klass->address));
    memset(klasses->at_hand, 0, sizeof(klasses->at_hand));
    klass->mirror_slot = 0;
    return false;
}

static uint32_t reference_bytes(const struct klasses *klasses)
{
    return klasses->jvm->objects.narrow_references ? sizeof(uint32_t) : WORD;
}

static int compare_offsets(gconstpointer left, gconstpointer right)
{
    return (*(const uint32_t *)left > *(const uint32_t *)right) -
           (*(const uint32_t *)left < *(const uint32_t *)right);
}

/* The oop maps follow the class's tables of methods. They cover the inherited fields too. */
static bool read_offsets_of(const struct klasses *klasses, const struct klass *klass, GArray *offsets)
{
    const struct klass_offsets *at = klasses->offsets;
    const struct jvm *jvm = declarations_at(klasses, klass->address);
    uint64_t tables = jvm_uint(jvm, klass->address + at->vtable_length, sizeof(int32_t)) +
                      jvm_uint(jvm, klass->address + at->itable_length, sizeof(int32_t));
    uint64_t count = MIN(jvm_uint(jvm, klass->address + at->map_words, sizeof(int32_t)), MOST_REFERENCES);
    g_autofree struct oop_map *maps = g_new(struct oop_map, count);

    if (count && !jvm_read(jvm, klass->address + at->instance_klass_bytes + tables * WORD, maps,
                           count * sizeof(*maps)))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        if (maps[i].offset + (uint64_t)maps[i].count * reference_bytes(klasses) > klass->bytes ||
            offsets->len + maps[i].count > MOST_REFERENCES)
            return false;
        for (uint32_t j = 0; j < maps[i].count; j++)
            g_array_append_vals(offsets, &(uint32_t){maps[i].offset + j * reference_bytes(klasses)}, 1);
    }
    /* They leave a referent to the collector's own code. */
    if (g_str_equal(klass->name, "java.lang.ref.Reference"))
        g_array_append_vals(offsets, &(uint32_t){class_field(jvm, klass->address, "referent")}, 1);
    g_array_sort(offsets, compare_offsets);
    return !offsets->len ||
           g_array_index(offsets, uint32_t, offsets->len - 1) + reference_bytes(klasses) <= klass->bytes;
}

static int compare_names(gconstpointer left, gconstpointer right)
{
    return strcmp(((const struct named_offset *)left)->name, ((const struct named_offset *)right)->name);
}

static bool is_own_type(const struct jvm *jvm, const struct klass *klass, uint64_t pool,
                        uint32_t signature_index)
{
    uint64_t signature = jvm_word(jvm, pool + jvm->code.pool_bytes + (uint64_t)signature_index * WORD);
    g_autofree char *text = NULL, *name = NULL;

    if (jvm_uint(jvm, signature + jvm->code.symbol_length, sizeof(uint16_t)) !=
        strlen(klass->name) + strlen("L;"))
        return false;
    text = symbol_text(jvm, signature);
    name = text && *text ? g_strdelimit(g_strdup(text + 1), "/", '.') : NULL;
    return name && g_str_has_prefix(name, klass->name);
}

/* From offsets in ascending order to struct named_offset in that of their names. */
static GArray *name_fields(struct klasses *klasses, struct klass *klass, const GArray *offsets,
                           bool are_static)
{
    GArray *named = g_array_new(false, false, sizeof(struct named_offset));
    const struct jvm *jvm = declarations_at(klasses, klass->address);
    g_autoptr(GArray) fields = offsets->len ? class_fields(jvm, klass->address) : NULL;
    uint64_t pool = fields ? jvm_word(jvm, klass->address + jvm->metadata.klass_pool) : 0;
    const char *injected = names_string(klasses->names, INJECTED_NAME);
    const uint32_t *first = (const uint32_t *)offsets->data;

    for (guint i = 0; i < offsets->len; i++)
        g_array_append_vals(named, &(struct named_offset){injected, first[i], false}, 1);
    for (guint i = 0; fields && i < fields->len; i++) {
        const struct declared_field *field = &g_array_index(fields, struct declared_field, i);
        const uint32_t *found = bsearch(&field->offset, first, offsets->len, sizeof(*first), compare_offsets);
        g_autofree char *name =
            found && field->is_static == are_static ? pool_text(jvm, pool, field->name_index) : NULL;

        if (name)
            g_array_index(named, struct named_offset, found - first) =
                (struct named_offset){names_string(klasses->names, name), *found, field->is_final};
        if (name && !are_static && !klass->may_chain)
            klass->may_chain = is_own_type(jvm, klass, pool, field->signature_index);
    }
    g_array_sort(named, compare_names);
    return named;
}

static void drop_inherited(GArray *offsets, const struct klass *super)
{
    guint inherited = super ? super->kind->field_count : 0, kept = 0;
    g_autofree uint32_t *sorted = inherited ? g_memdup2(super->offsets, inherited * sizeof(uint32_t)) : NULL;

    if (!inherited)
        return;
    qsort(sorted, inherited, sizeof(*sorted), compare_offsets);
    for (guint i = 0; i < offsets->len; i++) {
        if (!bsearch(&g_array_index(offsets, uint32_t, i), sorted, inherited, sizeof(*sorted),
                     compare_offsets))
            g_array_index(offsets, uint32_t, kept++) = g_array_index(offsets, uint32_t, i);
    }
    g_array_set_size(offsets, kept);
}

static bool drops_eldest(const struct klasses *klasses, const struct klass *klass)
{
    return kind_is_below(klass->kind, "java.util.LinkedHashMap") &&
           method_is_declared(declarations_at(klasses, klass->address), klass->address, "removeEldestEntry");
}

static void read_form(struct klasses *klasses, struct klass *klass, guint depth);

static enum klass_form read_instance(struct klasses *klasses, struct klass *klass, guint depth)
{
    struct klass *super = klasses_find(klasses, klass->super);
    g_autoptr(GArray) offsets = g_array_new(false, false, sizeof(uint32_t));
    g_autoptr(GArray) named = NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    if (super && depth < DEEPEST_HIERARCHY)
        read_form(klasses, super, depth + 1);
    if ((klass->super &&
         (!super || super->form < FORM_INSTANCE || super->is_array || super->bytes > klass->bytes)) ||
        klass->bytes < WORD || klass->bytes > LARGEST_INSTANCE || !read_offsets_of(klasses, klass, offsets))
        return FORM_DAMAGED;
    drop_inherited(offsets, super);
    named = name_fields(klasses, klass, offsets, false);
    for (guint i = 0; i < named->len; i++) {
        g_ptr_array_add(names, (gpointer)g_array_index(named, struct named_offset, i).name);
        g_array_index(offsets, uint32_t, i) = g_array_index(named, struct named_offset, i).offset;
        klass->span = MAX(klass->span, g_array_index(offsets, uint32_t, i) + reference_bytes(klasses));
    }
    klass->kind = kinds_add(klasses->kinds, klass->name, super ? super->kind : NULL,
                            (const char *const *)names->pdata, names->len);
    if (!klass->kind || klass->kind->field_count > MOST_REFERENCES)
        return FORM_DAMAGED;
    for (guint i = 0, inherited = klass->kind->field_count - named->len; i < named->len; i++)
        field_note_final(&klass->kind->fields[inherited + i],
                         g_array_index(named, struct named_offset, i).is_final);
    if (klass->kind->wrapper == WRAPPER_BUFFER)
        klass->capacity = class_field(&klasses->declared, klass->address, "capacity");
    if (drops_eldest(klasses, klass))
        kinds_note_drops_eldest(klasses->kinds, klass->kind);
    if (super) {
        klass->span = MAX(klass->span, super->span);
        klass->may_chain |= super->may_chain;
        g_array_prepend_vals(offsets, super->offsets, super->kind->field_count);
    }
    klass->offsets = g_memdup2(offsets->data, offsets->len * sizeof(uint32_t));
    if (g_str_equal(klass->name, "java.lang.Class"))
        return FORM_MIRROR;
    return g_str_equal(klass->name, "jdk.internal.vm.StackChunk") ? FORM_CHUNK : FORM_INSTANCE;
}

static enum klass_form read_array(struct klasses *klasses, struct klass *klass, uint32_t layout)
{
    bool has_references = layout >> LAYOUT_TAG_SHIFT == OBJECT_ARRAY_TAG;

    klass->bytes = layout >> LAYOUT_HEADER_SIZE_SHIFT & LAYOUT_FIELD_MASK;
    klass->element_shift = layout & LAYOUT_FIELD_MASK;
    klass->kind = kinds_add(klasses->kinds, klass->name, NULL, NULL, 0);
    if (!klass->kind || klass->element_shift > 3 || klass->bytes < WORD ||
        (has_references && 1U << klass->element_shift != reference_bytes(klasses)))
        return FORM_DAMAGED;
    return has_references ? FORM_OBJECT_ARRAY : FORM_PRIMITIVE_ARRAY;
}

static void read_form(struct klasses *klasses, struct klass *klass, guint depth)
{
    uint32_t layout;

    if (klass->form != FORM_UNREAD)
        return;
    klass->form = FORM_DAMAGED; /* should it be its own superclass */
    layout = jvm_uint(declarations_at(klasses, klass->address),
                      klass->address + klasses->jvm->code.klass_layout_helper, sizeof(layout));
    klass->bytes = layout / WORD * WORD;
    klass->form = klass->is_array ? read_array(klasses, klass, layout) : read_instance(klasses, klass, depth);
}

struct klass *klasses_find_and_read(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = klasses_find(klasses, address);

    if (klass)
        read_form(klasses, klass, 0);
    if (!klass || klass->form == FORM_DAMAGED)
        return NULL;
    return klasses->at_hand[(address ^ address >> 10) / 8 % KLASSES_AT_HAND] = klass;
}

const GArray *klasses_statics(struct klasses *klasses, struct klass *klass, uint32_t first_offset,
                              uint32_t count)
{
    g_autoptr(GArray) offsets = NULL, named = NULL;

    if (klass->statics)
        return klass->statics;
    offsets = g_array_new(false, false, sizeof(uint32_t));
    for (uint32_t i = 0; i < count; i++)
        g_array_append_vals(offsets, &(uint32_t){first_offset + i * reference_bytes(klasses)}, 1);
    named = name_fields(klasses, klass, offsets, true);
    klass->statics = g_array_sized_new(false, false, sizeof(struct static_field), count);
    for (uint32_t i = 0; i < count; i++) {
        const struct named_offset *one = &g_array_index(named, struct named_offset, i);
        struct static_field field = {kinds_add_static(klasses->kinds, klass->name, one->name), one->offset};

        if (!field.field)
            continue;
        field_note_final(field.field, one->is_final);
        g_array_append_val(klass->statics, field);
    }
    return klass->statics;
}

/* Of a member that is set once, perhaps only when its class is linked. Copies of an unloadable class would
 * be forgotten before they served another. */
static uint64_t word_once_set(const struct klasses *klasses, const struct klass *klass, uint64_t address)
{
    uint64_t copied = klass->loader->is_built_in ? jvm_word(declarations_at(klasses, address), address) : 0;

    return copied ?: jvm_word(klasses->jvm, address);
}

uint64_t klasses_constants_slot(const struct klasses *klasses, const struct klass *klass)
{
    const struct klass_offsets *at = klasses->offsets;
    uint64_t holder = klass->is_array
                          ? 0
                          : word_once_set(klasses, klass, klass->address + klasses->jvm->metadata.klass_pool);

    if (holder && at->pool_cache)
        holder = word_once_set(klasses, klass, holder + at->pool_cache);
    return holder ? word_once_set(klasses, klass, holder + at->constants) : 0;
}
