#include "hotspot/oop_maps.h"

#include "hotspot/nmethods.h"
#include "hotspot/varint.h"

enum {
    MOST_MAPS = 1 << 18,
    MOST_VALUES = 1 << 10,
    MOST_VALUE_BYTES = 6, /* two integers of 16 bits */
    SLOTS_IN_WORD = 2,
};

void oop_maps_read_layout(struct vmstructs *vm, struct oop_map_layout *layout)
{
    bool is_packed = vm_has(vm, "ImmutableOopMapSet");

    *layout = (struct oop_map_layout){
        .is_packed = is_packed,
        .set = vm_offset(vm, "CodeBlob::_oop_maps"),
        .set_count = vm_offset(vm, "ImmutableOopMapSet::_count|OopMapSet::_om_count"),
        .set_entries = vm_offset(vm, is_packed ? "ImmutableOopMapSet" : "OopMapSet::_om_data"),
        .entry_bytes = is_packed ? vm_offset(vm, "ImmutableOopMapPair") : WORD,
        .entry_pc = vm_offset(vm, "ImmutableOopMapPair::_pc_offset|OopMap::_pc_offset"),
        .entry_map = is_packed ? vm_offset(vm, "ImmutableOopMapPair::_oopmap_offset") : 0,
        .map_count = vm_offset(vm, "ImmutableOopMap::_count|OopMap::_omv_count"),
        .map_values = vm_offset(vm, is_packed ? "ImmutableOopMap" : "OopMap::_omv_data"),
        .type_mask = vm_constant(vm, "OopMapValue::type_mask"),
        .register_mask = vm_constant(vm, "OopMapValue::register_mask_in_place"),
        .saved_type = vm_constant(vm, "OopMapValue::callee_saved_value"),
        .derived_type = vm_constant(vm, "OopMapValue::derived_oop_value"),
        .first_slot = (uint32_t)vm_static(vm, "VMRegImpl::stack0", WORD),
    };
    if (vm_forgive(vm))
        *layout = (struct oop_map_layout){0};
}

/* The entries are in the order of their pcs. 0 if none has this one. */
static uint64_t find_map(const struct jvm *jvm, uint64_t set, uint64_t pc_offset)
{
    const struct oop_map_layout *layout = &jvm->oop_maps;
    uint64_t count = jvm_uint(jvm, set + layout->set_count, sizeof(int32_t));
    uint64_t entries =
        layout->is_packed ? set + layout->set_entries : jvm_word(jvm, set + layout->set_entries);

    for (uint64_t low = 0, high = count <= MOST_MAPS ? count : 0; low < high;) {
        uint64_t middle = (low + high) / 2, place = entries + middle * layout->entry_bytes;
        uint64_t entry = layout->is_packed ? place : jvm_word(jvm, place);
        uint64_t offset = jvm_uint(jvm, entry + layout->entry_pc, sizeof(int32_t));

        if (offset == pc_offset)
            return layout->is_packed ? entries + count * layout->entry_bytes +
                                           jvm_uint(jvm, entry + layout->entry_map, sizeof(int32_t))
                                     : entry;
        if (offset < pc_offset)
            low = middle + 1;
        else
            high = middle;
    }
    return 0;
}

/* Registers and then stack slots share one numbering. */
static bool list_place(const struct oop_map_layout *layout, struct oop_map *map, uint32_t place)
{
    uint32_t word = (place - layout->first_slot) / SLOTS_IN_WORD;

    if (place < layout->first_slot)
        map->has_registers = true;
    else if (word < OOP_MAP_WORDS)
        map->words[word / 8] |= 1 << word % 8;
    else
        return false;
    return true;
}

bool oop_map_read(const struct jvm *jvm, uint64_t pc, struct oop_map *map)
{
    const struct oop_map_layout *layout = &jvm->oop_maps;
    uint64_t blob = find_blob(jvm, pc),
             set = blob && layout->register_mask ? jvm_word(jvm, blob + layout->set) : 0;
    uint64_t found = set ? find_map(jvm, set, pc - nmethod_code(jvm, blob)) : 0;
    uint8_t bytes[MOST_VALUES * MOST_VALUE_BYTES];
    struct varints values = {bytes, bytes, jvm->metadata.varint_excluded, false};
    uint32_t count;

    *map = (struct oop_map){0};
    if (!found || !jvm_read(jvm, found + layout->map_count, &count, sizeof(count)) || count > MOST_VALUES)
        return false;
    values.end += (size_t)count * MOST_VALUE_BYTES;
    if (count &&
        !jvm_read(jvm,
                  layout->is_packed ? found + layout->map_values : jvm_word(jvm, found + layout->map_values),
                  bytes, values.end - bytes))
        return false;
    while (count--) {
        uint32_t value = varint_unsigned(&values), type = value & layout->type_mask;
        uint32_t place = (value & layout->register_mask) >> __builtin_ctz(layout->register_mask);

        /* These two go on with the register that was saved, or with the object that the word points into. */
        if (type == layout->saved_type)
            varint_unsigned(&values);
        if (!list_place(layout, map, type == layout->derived_type ? varint_unsigned(&values) : place))
            return false;
    }
    return !values.overrun;
}
