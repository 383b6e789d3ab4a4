/* From an address in a running heap to the object's class, size and references. Values of other types are
 * never looked at, but for lengths and the capacities of direct buffers. */
#include "hotspot/classes.h"
#include "hotspot/survey/parts.h"

#define CONSTANTS_NAME "<resolved_references>" /* as heap dumps call it */

enum {
    ADDED_REFERENCES = 4, /* to its class, superclass and constants */
    MOST_STATICS = UINT16_MAX,
    LARGEST_MIRROR = 1 << 20,
};

typedef struct live_heap *heap_handle;
#define OBJECT_LAYOUT(live) ((live)->layout)
#define heap_uint(live, address, size) blocks_uint(&(live)->blocks, address, size)
#include "bpf/hotspot/jvm/references.h"

static inline void make_room(struct live_heap *live, guint count)
{
    if (G_UNLIKELY(count + ADDED_REFERENCES > live->reference_room)) {
        live->reference_room = count + SLICE_ELEMENTS;
        live->references = g_renew(struct reference, live->references, live->reference_room);
    }
}

void live_read_layout(struct live_heap *live)
{
    struct vmstructs *vm = live->jvm->vm;
    uint64_t chunk = live->jvm->threads.holder ? class_find_core(live->jvm, "jdk/internal/vm/StackChunk") : 0;

    make_room(live, 0);
    live->mirror_klass = vm_static(vm, "java_lang_Class::_klass_offset", sizeof(int32_t));
    live->mirror_words = vm_static(vm, "java_lang_Class::_oop_size_offset", sizeof(int32_t));
    live->mirror_statics = vm_static(vm, "java_lang_Class::_static_oop_field_count_offset", sizeof(int32_t));
    live->chunk_words = chunk ? class_require_field(live->jvm, chunk, "size") : 0;
}

static inline bool has_colours(const struct live_heap *live)
{
    return live->layout.barrier >= BARRIER_COLOUR;
}

/* Shenandoah is never read while it has forwarded objects. */
uint64_t live_resolve(struct live_heap *live, uint64_t stored)
{
    const struct plot *plot;
    uint64_t address;

    if (!has_colours(live) || !stored)
        return stored;
    if (live->layout.barrier == BARRIER_COLOUR)
        address = live->layout.heap_low | (stored & live->layout.colours.offset_mask);
    else
        address = stored & Z_REMAPPED_BITS ? stored >> (__builtin_ctzll(stored & Z_REMAPPED_BITS) + 1) : 0;
    plot = terrain_plot(&live->spaces.terrain, address);
    if (plot && plot->is_forwarded)
        return resolve_reference(live, stored);
    return stored >> Z_COLOUR_BITS ? address : 0;
}

static inline uint64_t stored_at(const struct live_heap *live, const uint8_t *bytes)
{
    uint32_t narrow;
    uint64_t wide;

    if (!live->layout.narrow_references) {
        memcpy(&wide, bytes, sizeof(wide));
        return wide;
    }
    memcpy(&narrow, bytes, sizeof(narrow));
    return narrow ? live->layout.reference_base + ((uint64_t)narrow << live->layout.reference_shift) : 0;
}

static inline uint32_t reference_bytes(const struct live_heap *live)
{
    return live->layout.narrow_references ? sizeof(uint32_t) : WORD;
}

uint64_t live_load(struct live_heap *live, uint64_t slot)
{
    const uint8_t *bytes;

    if (!slot)
        return 0;
    if (!terrain_plot(&live->spaces.terrain, slot))
        return live_resolve(live, blocks_uint(&live->blocks, slot, WORD));
    bytes = blocks_view(&live->blocks, slot, reference_bytes(live), true);
    return bytes ? live_resolve(live, stored_at(live, bytes)) : 0;
}

static inline void add(struct live_heap *live, struct object *object, uint64_t target, uint64_t slot,
                       const struct field *field)
{
    live->references[object->count] = (struct reference){target, slot, field};
    object->count += target != 0;
}

/* Only once the view is no longer needed, as a look-up may replace it. */
static inline void resolve_all(struct live_heap *live, struct object *object)
{
    uint32_t count = object->count;

    if (!has_colours(live))
        return;
    object->count = 0;
    for (uint32_t i = 0; i < count; i++)
        add(live, object, live_resolve(live, live->references[i].target), live->references[i].slot,
            live->references[i].field);
}

static inline __attribute__((always_inline)) bool read_fields(struct live_heap *live, uint64_t address,
                                                              const struct klass *klass, bool may_fetch,
                                                              struct object *object)
{
    const uint8_t *bytes = blocks_view(&live->blocks, address, klass->span, may_fetch);

    make_room(live, klass->kind->field_count);
    for (uint32_t i = 0; bytes && i < klass->kind->field_count; i++)
        add(live, object, stored_at(live, bytes + klass->offsets[i]), address + klass->offsets[i],
            &klass->kind->fields[i]);
    return bytes;
}

static inline __attribute__((always_inline)) bool read_elements(struct live_heap *live, uint64_t first_slot,
                                                                uint32_t count, bool may_fetch,
                                                                struct object *object)
{
    uint32_t size = reference_bytes(live);
    const uint8_t *bytes =
        count ? blocks_view(&live->blocks, first_slot, (size_t)count * size, may_fetch) : NULL;

    make_room(live, object->count + count);
    for (uint64_t i = 0; bytes && i < count; i++)
        add(live, object, stored_at(live, bytes + i * size), first_slot + i * size, NULL);
    return bytes || !count;
}

static uint64_t mirror_of(struct live_heap *live, struct klass *klass)
{
    if (klass->mirror_epoch != live->epoch) {
        klass->mirror = klasses_confirm(&live->klasses, klass) ? live_load(live, klass->mirror_slot) : 0;
        klass->mirror_epoch = live->epoch;
    }
    return klass->mirror;
}

static uint64_t constants_slot_of(struct live_heap *live, struct klass *klass)
{
    if (klass->constants_epoch != live->epoch) {
        klass->constants_slot = klasses_constants_slot(&live->klasses, klass);
        klass->constants_epoch = live->epoch;
    }
    return klass->constants_slot;
}

static bool read_statics(struct live_heap *live, uint64_t mirror, uint32_t first_offset, struct klass *of,
                         uint32_t count, struct object *object)
{
    const uint8_t *bytes = blocks_view(&live->blocks, mirror, object->bytes, true);
    const GArray *statics = count ? klasses_statics(&live->klasses, of, first_offset, count) : NULL;

    for (guint i = 0; bytes && statics && i < statics->len; i++) {
        const struct static_field *one = &g_array_index(statics, struct static_field, i);

        make_room(live, object->count + 1);
        if (one->offset + reference_bytes(live) <= object->bytes)
            add(live, object, stored_at(live, bytes + one->offset), mirror + one->offset, one->field);
    }
    return bytes;
}

static bool read_mirror(struct live_heap *live, uint64_t address, const struct klass *klass,
                        struct object *object)
{
    struct klass *of = klasses_find(&live->klasses, heap_uint(live, address + live->mirror_klass, WORD)),
                 *super;
    uint64_t statics = heap_uint(live, address + live->mirror_statics, sizeof(int32_t)), slot;

    object->bytes = heap_uint(live, address + live->mirror_words, sizeof(int32_t)) * WORD;
    if (statics > MOST_STATICS || object->bytes > LARGEST_MIRROR ||
        object->bytes < klass->bytes + statics * reference_bytes(live) ||
        !read_fields(live, address, klass, true, object) ||
        (of && !read_statics(live, address, klass->bytes, of, statics, object)))
        return false;
    resolve_all(live, object);
    if (!of)
        return true;
    object->has_root_statics = of->is_latest_copy;
    slot = constants_slot_of(live, of);
    if (slot) {
        const struct field *field =
            kinds_add_static(live->klasses.kinds, of->name, names_string(live->feeder.names, CONSTANTS_NAME));

        add(live, object, field ? live_load(live, slot) : 0, slot, field);
    }
    super = of->loader->is_built_in ? NULL : klasses_find(&live->klasses, of->super);
    if (super && !super->loader->is_built_in)
        add(live, object, mirror_of(live, super), super->mirror_slot, &CLASS_OF_OBJECT);
    return true;
}

/* After its frames comes a bit for each place of a reference. */
static uint64_t chunk_bytes(struct live_heap *live, uint64_t address, const struct klass *klass)
{
    uint64_t words = heap_uint(live, address + live->chunk_words, sizeof(int32_t));

    return klass->bytes + (words + (words * WORD / reference_bytes(live) + 63) / 64) * WORD;
}

static inline __attribute__((always_inline)) struct klass *klass_at(struct live_heap *live, uint64_t address,
                                                                    bool may_fetch, bool *is_viewed)
{
    const struct object_layout *layout = &live->layout;
    const uint8_t *bytes = blocks_view(&live->blocks, address, HEADER_BYTES(*layout), may_fetch);
    struct object_header header = {0};

    *is_viewed = bytes;
    if (!bytes)
        return NULL;
    memcpy(&header.mark, bytes, WORD);
    if (layout->klass_encoding != KLASS_IN_MARK)
        memcpy(&header.klass, bytes + WORD, WORD);
    return klasses_of_object(&live->klasses, header_klass(layout, header));
}

static inline __attribute__((always_inline)) bool read_array(struct live_heap *live, uint64_t address,
                                                             const struct klass *klass, bool may_fetch,
                                                             struct object *object)
{
    const uint8_t *bytes =
        blocks_view(&live->blocks, address + live->layout.array_length, sizeof(int32_t), may_fetch);
    uint32_t length;

    if (!bytes)
        return false;
    memcpy(&length, bytes, sizeof(length));
    object->bytes = klass->bytes + ((uint64_t)length << klass->element_shift);
    if (klass->form == FORM_PRIMITIVE_ARRAY)
        return length <= INT32_MAX;
    object->length = length > SHORT_ARRAY ? length : 0;
    return length <= INT32_MAX &&
           (object->length || read_elements(live, address + klass->bytes, length, may_fetch, object));
}

static inline __attribute__((always_inline)) bool read_object(struct live_heap *live, uint64_t address,
                                                              struct klass *klass, bool may_fetch,
                                                              struct object *object)
{
    uint64_t alignment = UINT64_C(1) << live->layout.alignment_shift;
    bool is_read;

    *object = (struct object){klass->kind, .bytes = klass->bytes,
                              .may_chain = klass->may_chain && klass->form != FORM_MIRROR};
    if (klass->form == FORM_MIRROR)
        is_read = may_fetch && read_mirror(live, address, klass, object);
    else if (klass->is_array)
        is_read = read_array(live, address, klass, may_fetch, object);
    else
        is_read = !klass->span || read_fields(live, address, klass, may_fetch, object);
    if (G_UNLIKELY(klass->capacity))
        object->capacity = heap_uint(live, address + klass->capacity, sizeof(int32_t));
    if (G_UNLIKELY(klass->form == FORM_CHUNK))
        object->bytes = chunk_bytes(live, address, klass);
    if (is_read && klass->form != FORM_MIRROR)
        resolve_all(live, object);
    if (is_read && !klass->loader->is_built_in)
        add(live, object, mirror_of(live, klass), klass->mirror_slot, &CLASS_OF_OBJECT);
    object->references = live->references;
    object->bytes = (object->bytes + alignment - 1) & -alignment;
    return is_read && object->bytes <= live->feeder.areas.low + live->feeder.areas.bytes - address;
}

enum opening live_open(struct feeder *feeder, uint64_t address, bool may_fetch, struct object *object)
{
    struct live_heap *live = live_heap_of(feeder);
    bool is_viewed;
    struct klass *klass = klass_at(live, address, may_fetch, &is_viewed);

    if (G_UNLIKELY(!klass && is_viewed && may_fetch)) {
        /* A large array's memory is taken some time before it gets its header. */
        blocks_drop(&live->blocks, address, HEADER_BYTES(live->layout));
        klass = klass_at(live, address, true, &is_viewed);
    }
    if (klass && read_object(live, address, klass, may_fetch, object) && !live->blocks.is_disturbed &&
        address % WORD == 0)
        return OPENED;
    if (!may_fetch && !live->blocks.is_disturbed)
        return NOT_AT_HAND;
    return blocks_are_undisturbed(&live->blocks) ? UNREADABLE : DISTURBED;
}

enum opening live_open_slice(struct feeder *feeder, uint64_t array, uint32_t first, uint32_t count,
                             struct object *slice)
{
    struct live_heap *live = live_heap_of(feeder);
    bool is_viewed;
    const struct klass *klass = klass_at(live, array, true, &is_viewed);
    uint64_t slot = klass ? array + klass->bytes + (uint64_t)first * reference_bytes(live) : 0;

    *slice = (struct object){0};
    if (klass)
        blocks_drop(&live->blocks, slot, (size_t)count * reference_bytes(live));
    if (!klass || !read_elements(live, slot, count, true, slice))
        return blocks_are_undisturbed(&live->blocks) ? UNREADABLE : DISTURBED;
    resolve_all(live, slice);
    slice->references = live->references;
    return live->blocks.is_disturbed ? DISTURBED : OPENED;
}

const struct klass *live_identify(struct live_heap *live, uint64_t address)
{
    const struct plot *plot = terrain_plot(&live->spaces.terrain, address);
    struct object object;
    struct klass *klass;
    bool is_viewed;

    if (!plot || address >= plot->top || address % (UINT64_C(1) << live->layout.alignment_shift) ||
        is_forwarded(heap_uint(live, address, WORD)))
        return NULL;
    klass = klass_at(live, address, true, &is_viewed);
    if (!klass || !read_object(live, address, klass, true, &object))
        return NULL;
    plot = terrain_plot(&live->spaces.terrain, address + object.bytes - 1);
    return plot && address + object.bytes <= plot->top ? klass : NULL;
}
