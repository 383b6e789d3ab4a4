#include "hotspot/probing/object.h"

#include "bpf/hotspot/layout.h"

#include "hotspot.skel.h"

struct probe_object hotspot_object_open(const struct settings *settings, const void *layout)
{
    struct hotspot_bpf *object = hotspot_bpf__open();

    if (!object)
        return (struct probe_object){0};
    memcpy((void *)&object->rodata->settings, settings, sizeof(*settings));
    memcpy((void *)&object->rodata->layout, layout, sizeof(struct hotspot_layout));
    return (struct probe_object){object->skeleton, object, &object->bss->state};
}
