#include "hotspot/survey/klasses.h"

#include "base/hash.h"
#include "hotspot/classes.h"
#include "hotspot/methods.h"

#define INJECTED_NAME "<field of the JVM's>"

#define ARCHIVE_BASE "MetaspaceObj::_aot_metaspace_base|MetaspaceObj::_shared_metaspace_base"

enum {
    MOST_KLASSES = 1 << 20,
    MOST_VTABLES = 16,
    LISTING_ATTEMPTS = 8,
    COPY_BYTES = 2048,
    KLASS_BYTES_LIMIT = 512,
    DEEPEST_HIERARCHY = 1000,
    MOST_REFERENCES = 1 << 16,
    LARGEST_INSTANCE = 1 << 20,
    LAYOUT_TAG_SHIFT = 30,
    OBJECT_ARRAY_TAG = 2,
};

struct klass_offsets {
    uint32_t loader_data, next, subclass, sibling, head_bytes;
    uint32_t instance_klass_bytes, vtable_length, itable_length, map_words;
    uint32_t data_loader, data_next, data_klasses, data_is_hidden;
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

static const struct loader UNLISTED_LOADER = {.is_known = true};

static uint64_t member(const uint8_t *head, uint32_t offset)
{
    uint64_t value;

    memcpy(&value, head + offset, sizeof(value));
    return value;
}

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

/* A class that only a hidden one's data holds can go while its loader stays. */
static const struct loader *loader_of(struct klasses *klasses, uint64_t data)
{
    const struct klass_offsets *at = klasses->offsets;
    struct loader *loader = g_hash_table_lookup(klasses->loaders, GSIZE_TO_POINTER(data));

    if (loader)
        return loader;
    loader = g_new0(struct loader, 1);
    loader->slot = data + at->data_loader;
    copies_forget(klasses->declared.copies);
    if (klasses->jvm->metadata.mirror_is_handle || !jvm_word(&klasses->declared, loader->slot))
        loader->slot = jvm_word(&klasses->declared, loader->slot);
    if (at->data_is_hidden && jvm_uint(&klasses->declared, data + at->data_is_hidden, sizeof(bool)))
        loader->is_known = true;
    else if (!loader->slot)
        loader->is_known = loader->is_built_in = true;
    g_hash_table_insert(klasses->loaders, GSIZE_TO_POINTER(data), loader);
    return loader;
}

static struct klass *add_klass(struct klasses *klasses, uint64_t address, const uint8_t *head)
{
    const struct jvm *jvm = klasses->jvm;
    g_autofree char *name = NULL;
    struct klass *klass;

    if (!is_archived(klasses, address))
        copies_forget(klasses->declared.copies);
    name = class_name_from(declarations_at(klasses, address), member(head, jvm->code.klass_name));
    if (!name || klasses->all->len >= MOST_KLASSES)
        return NULL;
    klass = g_new(struct klass, 1);
    *klass = (struct klass){
        .loader = &UNLISTED_LOADER,
        .address = address,
        .name_symbol = member(head, jvm->code.klass_name),
        .super = member(head, jvm->code.klass_super),
        .name = names_string(klasses->names, name),
        .mirror_slot = jvm->metadata.mirror_is_handle ? member(head, jvm->metadata.klass_mirror)
                                                      : address + jvm->metadata.klass_mirror,
        .is_array = (int32_t)member(head, jvm->code.klass_layout_helper) < 0,
        .is_latest_copy = true,
    };
    g_ptr_array_add(klasses->all, klass);
    g_hash_table_insert(klasses->by_address, GSIZE_TO_POINTER(address), klass);
    return klass;
}

/* False if it is unreadable, or was listed before. */
static bool list_klass(struct klasses *klasses, uint64_t address, uint8_t head[KLASS_BYTES_LIMIT])
{
    struct klass *klass;

    if (!address || g_hash_table_contains(klasses->by_address, GSIZE_TO_POINTER(address)) ||
        !jvm_read(klasses->jvm, address, head, klasses->offsets->head_bytes))
        return false;
    klass = add_klass(klasses, address, head);
    if (!klass)
        return false;
    klass->loader = loader_of(klasses, member(head, klasses->offsets->loader_data));
    if (g_hash_table_size(klasses->vtables) < MOST_VTABLES)
        g_hash_table_add(klasses->vtables, GSIZE_TO_POINTER(member(head, 0)));
    return true;
}

static void list_by_loader(struct klasses *klasses)
{
    const struct klass_offsets *at = klasses->offsets;
    uint64_t data = vm_static(klasses->jvm->vm, "ClassLoaderDataGraph::_head", WORD);
    uint8_t head[KLASS_BYTES_LIMIT];

    for (guint i = 0; data && i < MOST_KLASSES; i++) {
        uint64_t address;

        if (g_hash_table_contains(klasses->loaders, GSIZE_TO_POINTER(data)))
            return;
        loader_of(klasses, data);
        address = jvm_word(&klasses->declared, data + at->data_klasses);
        data = jvm_word(&klasses->declared, data + at->data_next);
        while (list_klass(klasses, address, head))
            address = member(head, at->next);
    }
}

/* JDK 8 does not export a loader's list. */
static void list_by_superclass(struct klasses *klasses)
{
    g_autoptr(GArray) waiting = g_array_new(false, false, sizeof(uint64_t));
    uint8_t head[KLASS_BYTES_LIMIT];

    g_array_append_vals(waiting, &(uint64_t){class_find_core(klasses->jvm, "java/lang/Object")}, 1);
    while (waiting->len) {
        uint64_t address = g_array_index(waiting, uint64_t, waiting->len - 1);

        g_array_set_size(waiting, waiting->len - 1);
        if (list_klass(klasses, address, head))
            g_array_append_vals(waiting,
                                (uint64_t[]){member(head, klasses->offsets->sibling),
                                             member(head, klasses->offsets->subclass)},
                                2);
    }
}

static int compare_klasses(gconstpointer left, gconstpointer right)
{
    return compare_class_names((*(const struct klass *const *)left)->name,
                               (*(const struct klass *const *)right)->name);
}

/* Both lists have the newest first, and the sort is stable. */
static void sort_listed(struct klasses *klasses)
{
    struct klass **all = (struct klass **)klasses->all->pdata;

    g_ptr_array_sort(klasses->all, compare_klasses);
    klasses->listed = klasses->all->len;
    for (guint i = 1; i < klasses->listed; i++)
        all[i]->is_latest_copy = all[i]->name != all[i - 1]->name;
}

static bool list_afresh(struct klasses *klasses)
{
    g_hash_table_remove_all(klasses->by_address);
    g_hash_table_remove_all(klasses->loaders);
    g_hash_table_remove_all(klasses->vtables);
    g_ptr_array_set_size(klasses->all, 0);
    (klasses->offsets->data_klasses && klasses->offsets->next ? list_by_loader : list_by_superclass)(klasses);
    sort_listed(klasses);
    return classes_are_all_listed(klasses->jvm, klasses->by_address);
}

static uint32_t optional_offset(struct vmstructs *vm, const char *names)
{
    return vm_has(vm, names) ? vm_offset(vm, names) : 0;
}

static struct klass_offsets *read_offsets(struct jvm *jvm)
{
    struct vmstructs *vm = jvm->vm;
    struct klass_offsets at = {
        .loader_data = vm_offset(vm, KLASS_LOADER),
        .next = optional_offset(vm, "Klass::_next_link"),
        .subclass = vm_offset(vm, "Klass::_subklass"),
        .sibling = vm_offset(vm, "Klass::_next_sibling"),
        .instance_klass_bytes = vm_offset(vm, "InstanceKlass"),
        .vtable_length = vm_offset(vm, "Klass::_vtable_len|InstanceKlass::_vtable_len"),
        .itable_length = vm_offset(vm, "InstanceKlass::_itable_len"),
        .map_words = vm_offset(vm, "InstanceKlass::_nonstatic_oop_map_size"),
        .data_loader = vm_offset(vm, "ClassLoaderData::_class_loader"),
        .data_next = vm_offset(vm, "ClassLoaderData::_next"),
        .data_klasses = optional_offset(vm, "ClassLoaderData::_klasses"),
        .data_is_hidden =
            optional_offset(vm, "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_anonymous"),
        .pool_cache =
            vm_has(vm, "ConstantPoolCache::_resolved_references") ? vm_offset(vm, "ConstantPool::_cache") : 0,
        .constants =
            vm_offset(vm, "ConstantPoolCache::_resolved_references|ConstantPool::_resolved_references"),
    };
    const uint32_t in_head[] = {at.loader_data,
                                at.next,
                                at.subclass,
                                at.sibling,
                                jvm->code.klass_name,
                                jvm->code.klass_super,
                                jvm->code.klass_layout_helper,
                                jvm->metadata.klass_mirror};

    for (guint i = 0; i < G_N_ELEMENTS(in_head); i++)
        at.head_bytes = MAX(at.head_bytes, in_head[i] + WORD);
    vm_expect(vm, at.head_bytes <= KLASS_BYTES_LIMIT, "the layout of a class");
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
        .loaders = g_hash_table_new_full(hash_number, NULL, NULL, g_free),
        .vtables = g_hash_table_new(NULL, NULL),
        .all = g_ptr_array_new_with_free_func(free_klass),
        .offsets = read_offsets(jvm),
    };
    klasses->declared.copies = copies_new(jvm->process, COPY_BYTES);
    if (vm_has(jvm->vm, ARCHIVE_BASE)) {
        klasses->archive_low = vm_static(jvm->vm, ARCHIVE_BASE, WORD);
        klasses->archive_high =
            vm_static(jvm->vm, "MetaspaceObj::_aot_metaspace_top|MetaspaceObj::_shared_metaspace_top", WORD);
    }
    if (!vm_check(jvm->vm, error))
        return false;
    for (int i = 0; i < LISTING_ATTEMPTS; i++) {
        if (list_afresh(klasses))
            return vm_check(jvm->vm, error);
    }
    return fail(error, "its classes kept changing while they were listed, or are damaged. Try again later.");
}

void klasses_clear(struct klasses *klasses)
{
    jvm_end_view(&klasses->declared);
    jvm_end_view(&klasses->archived);
    g_clear_pointer(&klasses->kinds, kinds_free);
    g_clear_pointer(&klasses->by_address, g_hash_table_unref);
    g_clear_pointer(&klasses->loaders, g_hash_table_unref);
    g_clear_pointer(&klasses->vtables, g_hash_table_unref);
    g_clear_pointer(&klasses->all, g_ptr_array_unref);
    g_clear_pointer(&klasses->offsets, g_free);
}

/* One that was loaded after the listing is known by the C++ class that it is of. */
struct klass *klasses_find(struct klasses *klasses, uint64_t address)
{
    struct klass *klass = g_hash_table_lookup(klasses->by_address, GSIZE_TO_POINTER(address));
    uint8_t head[KLASS_BYTES_LIMIT];

    if (klass || !address || !jvm_read(klasses->jvm, address, head, klasses->offsets->head_bytes) ||
        !g_hash_table_contains(klasses->vtables, GSIZE_TO_POINTER(member(head, 0))))
        return klass;
    return add_klass(klasses, address, head);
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

/* Of a member that is set once, perhaps only when its class is linked. */
static uint64_t word_once_set(const struct klasses *klasses, uint64_t address)
{
    return jvm_word(declarations_at(klasses, address), address) ?: jvm_word(klasses->jvm, address);
}

uint64_t klasses_constants_slot(const struct klasses *klasses, const struct klass *klass)
{
    const struct klass_offsets *at = klasses->offsets;
    uint64_t holder =
        klass->is_array ? 0 : word_once_set(klasses, klass->address + klasses->jvm->metadata.klass_pool);

    if (holder && at->pool_cache)
        holder = word_once_set(klasses, holder + at->pool_cache);
    return holder ? word_once_set(klasses, holder + at->constants) : 0;
}
