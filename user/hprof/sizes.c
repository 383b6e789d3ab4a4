#include "hprof/sizes.h"

enum {
    OBJECTS_TRIED = 4096,
    LEAST_ALIGNMENT = 8,
    MOST_ALIGNMENT = 256,
    CLASS_REFERENCES = 14, /* about what a class object has, besides two pointers and its statics */
    CLASS_OTHER_BYTES = 32,
};

static uint64_t round_up(uint64_t bytes, uint64_t alignment)
{
    return (bytes + alignment - 1) & -alignment;
}

static uint64_t array_bytes(const struct sizing *sizing, uint64_t length, uint32_t element_bytes)
{
    return round_up(sizing->header + sizeof(int32_t), sizing->header == 16 ? 8 : MAX(element_bytes, 1)) +
           length * element_bytes;
}

uint64_t sizing_of(const struct sizing *sizing, const struct dump_objects *objects, uint32_t node)
{
    const struct dump_class *class = objects_class(objects, node);
    uint32_t first_edge = objects->nodes[node].first_edge;
    uint64_t bytes = sizing->header;

    switch (objects->nodes[node].kind) {
    case NODE_INSTANCE:
        bytes += class->size - class->slots->len * objects->catalog->input->id_size +
                 (uint64_t) class->slots->len * sizing->reference;
        break;
    case NODE_ARRAY:
        bytes = array_bytes(sizing, g_array_index(objects->edges, uint32_t, first_edge), sizing->reference);
        break;
    case NODE_CLASS:
        bytes += CLASS_OTHER_BYTES + class->static_bytes +
                 (CLASS_REFERENCES + class->static_references) * sizing->reference;
        break;
    default:
        bytes = array_bytes(sizing, first_edge, class->element_bytes);
    }
    return round_up(bytes, sizing->alignment);
}

/* The first of a size of id is taken where nothing fits, as the HPROF agent's ids are no addresses. */
struct sizing sizing_infer(const struct dump_objects *objects)
{
    static const struct sizing OF_64_BITS[] = {{12, 4, 0}, {12, 8, 0}, {16, 8, 0},
                                               {16, 4, 0}, {8, 4, 0},  {8, 8, 0}};
    uint32_t stride = objects->count / OBJECTS_TRIED + 1, most_fits = OBJECTS_TRIED / 64;
    struct sizing best = OF_64_BITS[0];
    uint64_t id_bits = MOST_ALIGNMENT;

    for (uint32_t node = 0; node < objects->count; node += stride)
        id_bits |= objects_id(objects, node);
    best.alignment =
        objects->count < OBJECTS_TRIED ? LEAST_ALIGNMENT : MAX(id_bits & -id_bits, LEAST_ALIGNMENT);
    if (objects->catalog->input->id_size == 4)
        return (struct sizing){8, 4, LEAST_ALIGNMENT};
    for (guint i = 0; i < G_N_ELEMENTS(OF_64_BITS); i++) {
        struct sizing sizing = {OF_64_BITS[i].header, OF_64_BITS[i].reference, best.alignment};
        uint32_t fits = 0;

        for (uint32_t node = 0; node + 1 < objects->count; node += stride)
            fits += objects_id(objects, node + 1) - objects_id(objects, node) ==
                    sizing_of(&sizing, objects, node);
        if (fits > most_fits) {
            most_fits = fits;
            best = sizing;
        }
    }
    return best;
}
