#include "openj9/probing/object.h"

#include "bpf/openj9/layout.h"

#include "openj9.skel.h"

struct probe_object openj9_object_open(const struct settings *settings, const void *layout)
{
    struct openj9_bpf *object = openj9_bpf__open();

    if (!object)
        return (struct probe_object){0};
    memcpy((void *)&object->rodata->settings, settings, sizeof(*settings));
    memcpy((void *)&object->rodata->layout, layout, sizeof(struct openj9_layout));
    return (struct probe_object){object->skeleton, object, &object->bss->state};
}
