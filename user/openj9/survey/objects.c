/* From an address in a running heap to the object's class, size and references. Values of other types are
 * never looked at, but for lengths. */
#include "openj9/classes.h"
#include "openj9/survey/parts.h"

enum {
    HEADER_BYTES = 16, /* with an array's length, and as many as the smallest object has */
};

/* An array may be split into leaves, or have its elements outside the heap. */
struct array {
    uint64_t address;
    uint32_t length;
    bool is_split;
};

static inline uint32_t reference_bytes(const struct live_heap *live)
{
    return live->jvm->layout.objects.reference_bytes;
}

static inline uint64_t stored_at(const struct live_heap *live, const uint8_t *bytes)
{
    uint32_t narrow;
    uint64_t wide;

    if (is_compressed(live->jvm)) {
        memcpy(&narrow, bytes, sizeof(narrow));
        return widen_reference(live->jvm, narrow);
    }
    memcpy(&wide, bytes, sizeof(wide));
    return wide;
}

uint64_t j9_live_load(struct live_heap *live, uint64_t slot)
{
    if (!terrain_plot(&live->generations.terrain, slot))
        return slot ? blocks_uint(&live->blocks, slot, WORD) : 0;
    return widen_reference(live->jvm, blocks_uint(&live->blocks, slot, reference_bytes(live)));
}

static inline void add(struct live_heap *live, struct object *object, uint64_t target, uint64_t slot,
                       const struct field *field)
{
    if (!target)
        return;
    if (G_UNLIKELY(object->count == live->references->len))
        g_array_set_size(live->references, 2 * object->count + SLICE_ELEMENTS);
    g_array_index(live->references, struct reference, object->count++) =
        (struct reference){target, slot, field};
}

static uint64_t mirror_slot(const struct live_heap *live, const struct klass *klass)
{
    return klass->address + live->jvm->at.class_object;
}

uint64_t j9_live_mirror(struct live_heap *live, struct klass *klass)
{
    if (klass->mirror_epoch != live->epoch) {
        klass->mirror = j9_live_load(live, mirror_slot(live, klass));
        klass->mirror_epoch = live->epoch;
    }
    return klass->mirror;
}

static void add_class(struct live_heap *live, struct object *object, struct klass *klass,
                      const struct field *field)
{
    if (klass && !klass->loader->is_built_in)
        add(live, object, j9_live_mirror(live, klass), mirror_slot(live, klass), field);
}

static inline __attribute__((always_inline)) bool read_fields(struct live_heap *live, uint64_t address,
                                                              const struct klass *klass, bool may_fetch,
                                                              struct object *object)
{
    const uint8_t *bytes = blocks_view(&live->blocks, address, klass->span, may_fetch);

    for (uint32_t i = 0; bytes && i < klass->kind->field_count; i++) {
        if (klass->offsets[i])
            add(live, object, stored_at(live, bytes + klass->offsets[i]), address + klass->offsets[i],
                &klass->kind->fields[i]);
    }
    return bytes;
}

/* Its statics lie outside the heap. */
static void add_statics(struct live_heap *live, uint64_t mirror, struct object *object)
{
    struct klass *of = j9_klasses_find(
        &live->klasses, blocks_uint(&live->blocks, mirror + live->jvm->fields.class_pointer, WORD));
    const GArray *statics = of ? j9_klasses_statics(&live->klasses, of) : NULL;

    for (guint i = 0; statics && i < statics->len; i++) {
        const struct static_run *run = &g_array_index(statics, struct static_run, i);

        for (uint64_t slot = run->first; slot < run->first + (uint64_t)run->count * WORD; slot += WORD)
            add(live, object, j9_live_load(live, slot), slot, run->field);
    }
    object->has_root_statics = of && of->is_latest_copy;
    if (of && !of->loader->is_built_in)
        add_class(live, object,
                  j9_klasses_find(&live->klasses, j9_superclass(&live->klasses.declared, of->address)),
                  &CLASS_OF_OBJECT);
}

/* Only the JVM knows which classes a loader has. */
static void add_loaded(struct live_heap *live, uint64_t address, const struct klass *klass,
                       struct object *object)
{
    uint64_t pointer = blocks_uint(&live->blocks, address + live->jvm->fields.loader_pointer, WORD);
    const struct loader *loader = g_hash_table_lookup(live->klasses.loaders, GSIZE_TO_POINTER(pointer));
    uint32_t field = 0;

    while (field < klass->kind->field_count && klass->offsets[field])
        field++;
    for (guint i = 0; loader && field < klass->kind->field_count && i < loader->klasses->len; i++)
        add_class(live, object, loader->klasses->pdata[i], &klass->kind->fields[field]);
}

/* A split array has 0 for its length, and then the true one. */
static inline struct array array_at(const struct live_heap *live, uint64_t address, const uint8_t *header)
{
    uint32_t lengths[2];

    memcpy(lengths, header + reference_bytes(live), sizeof(lengths));
    return (struct array){address, lengths[0] ?: lengths[1], !lengths[0]};
}

/* Sets how many elements lie together from there. */
static uint64_t find_element(struct live_heap *live, const struct array *array, uint32_t index, uint32_t *run)
{
    const struct object_shape *shape = &live->jvm->layout.objects;
    uint64_t offset = (uint64_t)index * shape->reference_bytes, leaf_bytes = live->jvm->leaf_bytes;

    if (!array->is_split)
        return offset + (shape->array_data
                             ? blocks_uint(&live->blocks, array->address + shape->array_data, WORD)
                             : array->address + shape->array_header);
    *run = MIN(*run, MAX((leaf_bytes - offset % leaf_bytes) / shape->reference_bytes, 1));
    return offset % leaf_bytes + j9_live_load(live, array->address + shape->split_array_header +
                                                        offset / leaf_bytes * shape->reference_bytes);
}

static bool read_elements(struct live_heap *live, const struct array *array, uint32_t first, uint32_t count,
                          bool may_fetch, struct object *object)
{
    uint64_t size = reference_bytes(live);

    for (uint32_t run; count; first += run, count -= run) {
        uint64_t slot = find_element(live, array, first, (run = count, &run));
        bool is_in_heap = terrain_plot(&live->generations.terrain, slot);
        const uint8_t *bytes;

        if (array->length > SHORT_ARRAY)
            blocks_drop(&live->blocks, slot, run * size);
        bytes = blocks_view(&live->blocks, slot, run * size, may_fetch);
        if (!bytes)
            return false;
        for (uint64_t i = 0; i < run; i++)
            add(live, object, stored_at(live, bytes + i * size), is_in_heap ? slot + i * size : 0, NULL);
    }
    return true;
}

static inline __attribute__((always_inline)) struct klass *
read_object(struct live_heap *live, uint64_t address, bool may_fetch, struct object *object)
{
    const uint8_t *bytes = blocks_view(&live->blocks, address, HEADER_BYTES, may_fetch);
    struct klass *klass;
    struct array array;
    uint64_t header;

    if (!bytes)
        return NULL;
    memcpy(&header, bytes, sizeof(header));
    array = array_at(live, address, bytes);
    klass = header & (HEADER_IS_HOLE | HEADER_IS_FORWARDED)
                ? NULL
                : j9_klasses_of_object(&live->klasses, header_class(live->jvm, header));
    if (!klass || (!may_fetch && (klass->form == FORM_MIRROR || klass->form == FORM_LOADER)))
        return NULL;
    *object = (struct object){klass->kind, object_bytes(live->jvm, klass->shape, header, array.length),
                              .may_chain = klass->may_chain && klass->form != FORM_MIRROR};
    if (klass->form == FORM_OBJECT_ARRAY && array.length > SHORT_ARRAY)
        object->length = array.length;
    else if (klass->form == FORM_OBJECT_ARRAY
                 ? !read_elements(live, &array, 0, array.length, may_fetch, object)
                 : klass->span && !read_fields(live, address, klass, may_fetch, object))
        return NULL;
    if (G_UNLIKELY(klass->form == FORM_MIRROR))
        add_statics(live, address, object);
    if (G_UNLIKELY(klass->form == FORM_LOADER))
        add_loaded(live, address, klass, object);
    add_class(live, object, klass, &CLASS_OF_OBJECT);
    object->references = (const struct reference *)live->references->data;
    return object->bytes <= live->feeder.areas.bytes && (klass->shape > 0 || array.length <= INT32_MAX)
               ? klass
               : NULL;
}

enum opening j9_live_open(struct feeder *feeder, uint64_t address, bool may_fetch, struct object *object)
{
    struct live_heap *live = live_heap_of(feeder);
    bool is_read = read_object(live, address, may_fetch, object);

    if (G_UNLIKELY(!is_read && may_fetch)) {
        /* It may have filled a hole since we copied that. */
        blocks_drop(&live->blocks, address, HEADER_BYTES + BLOCK_BYTES);
        is_read = read_object(live, address, true, object);
    }
    if (is_read && !live->blocks.is_disturbed && address % WORD == 0)
        return OPENED;
    if (!may_fetch && !live->blocks.is_disturbed)
        return NOT_AT_HAND;
    return blocks_are_undisturbed(&live->blocks) ? UNREADABLE : DISTURBED;
}

enum opening j9_live_open_slice(struct feeder *feeder, uint64_t address, uint32_t first, uint32_t count,
                                struct object *slice)
{
    struct live_heap *live = live_heap_of(feeder);
    const uint8_t *header = blocks_view(&live->blocks, address, HEADER_BYTES, true);
    struct array array = header ? array_at(live, address, header) : (struct array){0};

    *slice = (struct object){0};
    if (!header || !read_elements(live, &array, first, count, true, slice))
        return blocks_are_undisturbed(&live->blocks) ? UNREADABLE : DISTURBED;
    slice->references = (const struct reference *)live->references->data;
    return live->blocks.is_disturbed ? DISTURBED : OPENED;
}

const struct klass *j9_live_identify(struct live_heap *live, uint64_t address)
{
    struct object object;

    return j9_heap_contains(live->jvm, address) ? read_object(live, address, true, &object) : NULL;
}
