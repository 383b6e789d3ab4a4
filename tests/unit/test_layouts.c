/* Every name that the layout code looks up is in the VMStructs of every build, as tests/harness/vmstructs.py
 * recorded them. This program exports them as a JVM would, and reads itself. Its memory holds no heap, so the
 * linker takes out the checks of what is read there. */
#include <unistd.h>
#include <zlib.h>

#include "hotspot/gc/collector.h"
#include "hotspot/heap.h"
#include "hotspot/layout.h"
#include "hotspot/loaded.h"
#include "hotspot/survey/parts.h"
#include "scene.h"

#define RECORDS "tests/fixtures/vmstructs"

enum {
    MOST_ROWS = 4096,
    FIRST_WITH_CONCURRENT_COLLECTORS = 17,
};

struct row {
    const char *type, *field, *declared;
    uint64_t is_static, value;
};

#define TABLE(kind, name_column, value_column)                                                               \
    struct row kind##_rows[MOST_ROWS], *gHotSpotVM##kind##s = kind##_rows;                                   \
    uint64_t gHotSpotVM##kind##EntryArrayStride = sizeof(struct row);                                        \
    uint64_t gHotSpotVM##kind##Entry##name_column##Offset;                                                   \
    uint64_t gHotSpotVM##kind##Entry##value_column##Offset = offsetof(struct row, value)

TABLE(Struct, TypeName, Address);
TABLE(Type, TypeName, Size);
uint64_t gHotSpotVMStructEntryFieldNameOffset = offsetof(struct row, field);
uint64_t gHotSpotVMStructEntryTypeStringOffset = offsetof(struct row, declared);
uint64_t gHotSpotVMStructEntryIsStaticOffset = offsetof(struct row, is_static);
uint64_t gHotSpotVMStructEntryOffsetOffset = offsetof(struct row, value);

/* Every static field points here, so that a list has one element. */
static int32_t ones[1024];
static const void *const static_field = ones;
static const char *flags_on;

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
bool __wrap_vm_expect(struct vmstructs *vm, bool holds, const char *what);
bool __wrap_vm_expect(G_GNUC_UNUSED struct vmstructs *vm, bool holds, G_GNUC_UNUSED const char *what)
{
    return holds;
}

bool __wrap_vm_forgive(struct vmstructs *vm);
bool __real_vm_forgive(struct vmstructs *vm);
bool __wrap_vm_forgive(struct vmstructs *vm)
{
    return strstr(flags_on, "forgiving") && __real_vm_forgive(vm);
}

uint64_t __wrap_vm_flag(const struct vmstructs *vm, const char *name, size_t size);
uint64_t __wrap_vm_flag(G_GNUC_UNUSED const struct vmstructs *vm, const char *name, G_GNUC_UNUSED size_t size)
{
    return g_str_equal(name, "ObjectAlignmentInBytes") ? WORD : strstr(flags_on, name) != NULL;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void export_build(const char *file, const char *left_out, GStringChunk *texts)
{
    g_autofree char *path = g_build_filename(RECORDS, file, NULL);
    struct row *field = Struct_rows, *value = Type_rows;
    gzFile record = gzopen(path, "rb");
    char line[512];

    while (gzgets(record, line, sizeof(line))) {
        g_auto(GStrv) cells = g_strsplit(g_strchomp(line), "\t", 3);
        char *name = g_string_chunk_insert(texts, cells[0]), *member = g_strrstr(name, "::");
        bool is_static = g_str_equal(cells[1], "static");
        uint64_t number = is_static ? (uintptr_t)&static_field : g_ascii_strtoull(cells[1], NULL, 10);

        if (!g_strcmp0(name, left_out))
            continue;
        if (member)
            *member = '\0';
        *(member ? field++ : value++) =
            (struct row){name, member ? member + 2 : NULL, cells[2] ? "OopHandle" : "", is_static, number};
        assert_true(field < Struct_rows + MOST_ROWS && value < Type_rows + MOST_ROWS);
    }
    *field = *value = (struct row){0};
    gzclose(record);
}

static struct jvm *open_build(const char *file, const char *flags, const char *left_out)
{
    static struct process *self;
    g_autoptr(GStringChunk) texts = g_string_chunk_new(1 << 16);
    struct jvm *jvm = g_new0(struct jvm, 1);

    for (size_t i = 0; i < G_N_ELEMENTS(ones); i++)
        ones[i] = 1;
    flags_on = flags;
    export_build(file, left_out, texts);
    jvm->release = (int)g_ascii_strtoll(file, NULL, 10);
    jvm->process = self = self ?: process_open(getpid(), NULL);
    jvm->libjvm = library_open(jvm->process, "test_layouts", NULL);
    jvm->vm = vmstructs_read(jvm->process, jvm->libjvm, NULL);
    assert_non_null(jvm->vm);
    return jvm;
}

static char *first_absent(struct jvm *jvm)
{
    struct names *names = names_new();
    struct live_heap live = {.jvm = jvm, .spaces = {.jvm = jvm, .terrain.areas = &live.feeder.areas}};
    struct collector_facts collector;
    struct loaded loaded = {0};
    char *absent = NULL;

    if (layout_read(jvm, NULL)) {
        heap_free(heap_new(jvm));
        loaded_read(jvm, &loaded);
        loaded_clear(&loaded);
        live_read_layout(&live);
        g_free(live.references);
        klasses_init(&live.klasses, jvm, names, NULL);
        klasses_clear(&live.klasses);
        live.spaces.gc = collector_read_spaces(jvm).layout;
        plots_read_layout(&live.spaces, jvm);
    }
    absent = vm_take_missing(jvm->vm);
    collector = absent ? (struct collector_facts){0} : collector_read(jvm);
    names_free(names);
    return absent ?: *collector.unfollowed_because ? g_strdup(collector.unfollowed_because) : NULL;
}

static void test_every_build_has_every_name(G_GNUC_UNUSED void **state)
{
    static const char *const FLAGS[] = {"UseSerialGC", "UseParallelGC",        "UseG1GC",
                                        "UseZGC",      "UseZGC ZGenerational", "UseShenandoahGC"};
    g_autoptr(GDir) folder = g_dir_open(RECORDS, 0, NULL);
    guint builds = 0, failures = 0;

    for (const char *file; (file = g_dir_read_name(folder)); builds++) {
        bool is_old = g_ascii_strtoll(file, NULL, 10) < FIRST_WITH_CONCURRENT_COLLECTORS;

        for (size_t i = 0; i < (is_old ? 3 : G_N_ELEMENTS(FLAGS)); i++) {
            struct jvm *jvm = open_build(file, FLAGS[i], NULL);
            g_autofree char *absent = first_absent(jvm);

            if (absent)
                print_error("%s with %s lacks %s\n", file, FLAGS[i], absent);
            failures += absent != NULL;
            jvm_free(jvm);
        }
    }
    assert_true(builds > 50);
    assert_int_equal(failures, 0);
}

static void test_a_missing_field_is_named(G_GNUC_UNUSED void **state)
{
    static const char *const NAMES[] = {"CodeHeap::_segmap", "CodeBlob::_data_offset", "Klass::_subklass",
                                        "G1HeapRegion::_top"};

    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
        struct jvm *jvm = open_build("23.0.1.gz", "UseG1GC", NAMES[i]);
        g_autofree char *absent = first_absent(jvm);

        assert_non_null(strstr(absent ?: "", NAMES[i]));
        jvm_free(jvm);
    }
}

static void test_a_missing_optional_field_costs_only_its_feature(G_GNUC_UNUSED void **state)
{
    struct jvm *jvm = open_build("21.0.10.gz", "UseG1GC forgiving", "Thread::_allocated_bytes");

    assert_null(first_absent(jvm));
    assert_int_equal(jvm->threads.buffer_top, 0);
    assert_int_not_equal(jvm->threads.stack_base, 0);
    jvm_free(jvm);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_build_has_every_name),
        cmocka_unit_test(test_a_missing_field_is_named),
        cmocka_unit_test(test_a_missing_optional_field_costs_only_its_feature),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
