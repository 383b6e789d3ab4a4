#include "accounts/kinds.h"

#include <glib.h>

#include "bpf/contract.h"

#define PATIENCE_S 20.0
#define MEMORY_LIMIT "the limit on memory"

_Static_assert(RESOURCE_COUNT == FIRST_RESOURCE + HANDLE_SPACES, "each space has a resource");

/* clang-format off */
static const struct account_row ACCOUNT_ROWS[ACCOUNTS] = {
    [ACCOUNT_HEAP] = {"heap", "the heap", "its limit", .is_in_bytes = true, .per_class = 4e3},
    [ACCOUNT_FINALIZER_QUEUE] = {"finalizer_queue", "queued objects", NULL, .is_in_bytes = false},
    [ACCOUNT_DIRECT_MEMORY] = {"direct_memory", "direct memory", "MaxDirectMemorySize", 2e6, PATIENCE_S, .is_in_bytes = true,
                               .takes_memory = true, BY_ANY_COLLECTION, WRAPPER_BUFFER},
    [ACCOUNT_ZLIB_STREAMS] = {"zlib_streams", "zlib streams", MEMORY_LIMIT, 8, PATIENCE_S,
                              .takes_memory = true, BY_THE_PROGRAM, WRAPPER_STREAM, 1.0 / 20},
    [ACCOUNT_DESCRIPTORS] = {"descriptors", "descriptors", "the limit on open files", 8, PATIENCE_S,
                             .wrapper = WRAPPER_DESCRIPTOR, 1.0 / 25},
    [ACCOUNT_THREADS] = {"threads", "threads", "the limit on threads", 12, PATIENCE_S,
                         .warms_up = true, .takes_memory = true, .per_class = 1.0 / 150},
    [ACCOUNT_CLASSES] = {"classes", "classes", "MaxMetaspaceSize", 50, 600,
                         .warms_up = true, .takes_memory = true, BY_OLD_COLLECTION, WRAPPER_CLASS},
    [ACCOUNT_MAPPINGS] = {"mappings", "mappings", "vm.max_map_count", 40, PATIENCE_S,
                          .warms_up = true, .releasing = BY_ANY_COLLECTION, WRAPPER_MAPPING, 1.0 / 20},
    [ACCOUNT_NATIVE_MEMORY] = {"native_memory", "native memory", MEMORY_LIMIT, 4e6, 2 * PATIENCE_S, .is_in_bytes = true,
                               .warms_up = true, .takes_memory = true, .per_class = 1e4},
    [ACCOUNT_PROCESS_MEMORY] = {"process_memory", "process memory", MEMORY_LIMIT, 4e6, PATIENCE_S, .is_in_bytes = true,
                                .warms_up = true, .per_class = 2e4},
};

static const struct resource_row RESOURCE_ROWS[RESOURCE_COUNT] = {
    [RESOURCE_MEMORY] = {"memory", "direct memory", "Direct buffers and Unsafe's memory are", ACCOUNT_NATIVE_MEMORY, true, .is_lent = true},
    [RESOURCE_ZLIB] = {"zlib", "zlib streams", "Inflaters and Deflaters are", ACCOUNT_ZLIB_STREAMS, true, .has_close = true, true},
    [RESOURCE_DESCRIPTOR] = {"descriptor", "descriptors", "Descriptors are", ACCOUNT_DESCRIPTORS, .has_close = true, true},
    [RESOURCE_MALLOC] = {"malloc", "malloc", "Calls of malloc are", ACCOUNT_NATIVE_MEMORY, true, .is_lent = true},
    [RESOURCE_MAPPING] = {"mapping", "mappings", "File mappings are", ACCOUNT_MAPPINGS, .has_sizes = false},
    [RESOURCE_THREAD] = {"thread", "threads", "Threads are", ACCOUNT_THREADS, .has_sizes = false},
    [RESOURCE_CLASS] = {"class", "classes", "Classes and their loaders are", ACCOUNT_CLASSES, .has_sizes = false},
};

#define STREAM(name, bytes) {name, "stream", "open", "closed by the program", RESOURCE_ZLIB, ACCOUNT_ZLIB_STREAMS, WRAPPER_STREAM, false, 2 * (bytes)}
#define DESCRIPTOR(name) \
    {name, "descriptor", "open", "closed by the program", RESOURCE_DESCRIPTOR, ACCOUNT_DESCRIPTORS, WRAPPER_DESCRIPTOR, false, 2 * NOMINAL_BYTES}

static const struct handle_row HANDLE_ROWS[] = {
    [HANDLE_MEMORY] = {"<native memory>", "block", "held", "freed by the program", RESOURCE_MEMORY, ACCOUNT_NATIVE_MEMORY, WRAPPER_NONE, true, 1e5},
    [HANDLE_INFLATER] = STREAM("java.util.zip.Inflater", INFLATER_BYTES),
    [HANDLE_DEFLATER] = STREAM("java.util.zip.Deflater", INFLATER_BYTES),
    [HANDLE_FILE] = DESCRIPTOR("<file>"),
    [HANDLE_SOCKET] = DESCRIPTOR("<socket>"),
    [HANDLE_PIPE] = DESCRIPTOR("<pipe>"),
    [HANDLE_SELECTOR] = DESCRIPTOR("<selector>"),
    [HANDLE_EVENT] = DESCRIPTOR("<event descriptor>"),
    [HANDLE_DUPLICATE] = DESCRIPTOR("<duplicate descriptor>"),
    [HANDLE_MALLOC] = {"<malloc>", "block", "held", "freed by the program", RESOURCE_MALLOC, ACCOUNT_NATIVE_MEMORY, WRAPPER_NONE, true, 1e6},
    [HANDLE_MAPPING] = {"<mapping>", "mapping", "held", "unmapped by the program", RESOURCE_MAPPING, ACCOUNT_MAPPINGS, WRAPPER_MAPPING, true, 0},
    [HANDLE_THREAD] = {"<thread>", "thread", "alive", "ended", RESOURCE_THREAD, ACCOUNT_THREADS, WRAPPER_NONE, false, 0},
    [HANDLE_LOADER] = {"<class loader>", "class loader", "loaded", "unloaded", RESOURCE_CLASS, ACCOUNT_CLASSES, WRAPPER_LOADER, false, 0},
    [HANDLE_CLASS] = {"<class>", "class", "loaded", "unloaded", RESOURCE_CLASS, ACCOUNT_CLASSES, WRAPPER_CLASS, false, 100 * NOMINAL_BYTES},
    [HANDLE_RELEASER] = {NULL, "object", "live", "freed", RESOURCE_NONE, ACCOUNT_HEAP, WRAPPER_NONE, true, 0},
    {DIRECT_BUFFER_CLASS, "block", "held", "freed by the program", RESOURCE_MEMORY, ACCOUNT_DIRECT_MEMORY, WRAPPER_BUFFER, true, 1e5},
};

/* Each is held by one buffer or stream, and by none of its views. Those with no FileDescriptor stand for themselves. */
static const struct {
    const char *class_name;
    enum wrapper wrapper;
} WRAPPER_CLASSES[] = {
    {"java.nio.DirectByteBuffer$Deallocator", WRAPPER_BUFFER},
    {"java.util.zip.ZStreamRef", WRAPPER_STREAM},
    {"java.util.zip.Inflater$InflaterZStreamRef", WRAPPER_STREAM},
    {"java.util.zip.Deflater$DeflaterZStreamRef", WRAPPER_STREAM},
    {"java.io.FileDescriptor", WRAPPER_DESCRIPTOR},
    {"sun.nio.ch.EPollSelectorImpl", WRAPPER_DESCRIPTOR},
    {"sun.nio.fs.LinuxWatchService", WRAPPER_DESCRIPTOR},
    {"sun.nio.fs.UnixDirectoryStream", WRAPPER_DESCRIPTOR},
    {"sun.nio.ch.FileChannelImpl$Unmapper", WRAPPER_MAPPING},
    {"java.lang.ClassLoader", WRAPPER_LOADER},
    {"java.lang.Class", WRAPPER_CLASS},
};
/* clang-format on */

const struct account_row *account_row(enum account_kind kind)
{
    return &ACCOUNT_ROWS[kind];
}

const struct resource_row *resource_row(enum resource resource)
{
    return &RESOURCE_ROWS[resource];
}

const char *wrapper_word(enum wrapper wrapper)
{
    return (const char *[WRAPPERS]){
        NULL, "buffer", "stream", "descriptor", "mapping", "loader", "class"}[wrapper];
}

const char *memory_part_word(enum memory_part part)
{
    return (const char *[MEMORY_PARTS]){"heap",           "metaspace",    "code", "thread stacks",
                                        "direct buffers", "mapped files", "rest"}[part];
}

const struct handle_row *handle_row(unsigned index)
{
    return index < G_N_ELEMENTS(HANDLE_ROWS) ? &HANDLE_ROWS[index] : NULL;
}

const struct handle_row *handle_row_of(enum resource resource, const char *class_name)
{
    const struct handle_row *found = NULL;

    for (const struct handle_row *row = HANDLE_ROWS; row < HANDLE_ROWS + G_N_ELEMENTS(HANDLE_ROWS); row++) {
        if (row->resource == resource && (!found || g_strcmp0(row->class_name, class_name) == 0))
            found = row;
    }
    return found;
}

bool handle_rows_are_alike(const struct handle_row *a, const struct handle_row *b)
{
    return a->resource == b->resource && a->wrapper == b->wrapper;
}

enum wrapper wrapper_named(const char *class_name)
{
    for (guint i = 0; i < G_N_ELEMENTS(WRAPPER_CLASSES); i++) {
        if (g_str_equal(WRAPPER_CLASSES[i].class_name, class_name))
            return WRAPPER_CLASSES[i].wrapper;
    }
    return WRAPPER_NONE;
}
