#include "hotspot/loader_data.h"

#include "hotspot/classes.h"

struct loader_layout loader_layout_read(struct vmstructs *vm)
{
    struct loader_layout at = {
        .next = vm_offset(vm, "ClassLoaderData::_next"),
        .object = vm_offset(vm, "ClassLoaderData::_class_loader"),
        .klasses = vm_optional_offset(vm, "ClassLoaderData::_klasses"),
        .is_hidden = vm_optional_offset(
            vm, "ClassLoaderData::_has_class_mirror_holder|ClassLoaderData::_is_anonymous"),
    };
    uint32_t last = MAX(MAX(at.next, at.object), MAX(at.klasses, at.is_hidden));

    if (vm_expect(vm, last <= HEAD_LIMIT - WORD, "the layout of a class loader's data"))
        at.bytes = last + WORD;
    return at;
}

uint64_t loader_data_first(struct vmstructs *vm)
{
    return vm_static(vm, "ClassLoaderDataGraph::_head", WORD);
}

bool loader_data_read(const struct jvm *jvm, const struct loader_layout *at, uint64_t address,
                      struct loader_data *data)
{
    uint8_t head[HEAD_LIMIT];

    if (!at->bytes || !jvm_read(jvm, address, head, at->bytes))
        return false;
    *data = (struct loader_data){head_member(head, at->next), head_member(head, at->object),
                                 head_member(head, at->klasses), at->is_hidden && head[at->is_hidden]};
    return true;
}
