/* The layout, and what reads the JVM's objects by it. */
#pragma once

#include "bpf/globals.bpf.h"
#include "bpf/hotspot/layout.h"

const volatile struct hotspot_layout layout;

#define CODE_LAYOUT(jvm) (layout.code)

#include "bpf/hotspot/jvm/frames.h"
#include "bpf/hotspot/jvm/objects.h"

typedef jvm_handle heap_handle;
#define OBJECT_LAYOUT(heap) (layout.objects)
#define heap_uint jvm_uint

#include "bpf/hotspot/jvm/references.h"

static __always_inline __u64 read_reference(__u64 address)
{
    return load_reference(THIS_JVM, address);
}

static __always_inline __u64 read_klass(__u64 object)
{
    struct object_header header = {0};

    jvm_read(THIS_JVM, object, &header, HEADER_BYTES(layout.objects));
    return header_klass(&layout.objects, header);
}

/* The java.lang.Thread that a JavaThread is running: the virtual one, if one is mounted. */
static __always_inline __u64 mounted_thread_object(__u64 thread)
{
    return load_root(THIS_JVM, thread + layout.threads.mounted_object, layout.threads.java_object_is_handle);
}
