#include "hotspot/vmstructs.h"

#include "target/copies.h"

#define COPY_BYTES 4096 /* no page is smaller */

/* Several times what any JDK has. */
enum {
    ROW_LIMIT = 16384,
    NAME_BYTES = 192,
    OFFSET_LIMIT = 1 << 20,
};

struct fact {
    uint64_t value;
    bool is_handle;
};

struct vmstructs {
    const struct process *process;
    const struct library *libjvm;
    struct copies *tables; /* while they are being read */
    /* Name -> struct fact; a flag's name starts with '-'. A tree, as the process could choose names whose
     * hashes collide. */
    GTree *facts;
    char *missing;
};

static uint64_t read_word(const struct vmstructs *vm, uint64_t address)
{
    return copies_uint(vm->tables, address, sizeof(uint64_t));
}

static bool read_name(const struct vmstructs *vm, uint64_t pointer, char name[NAME_BYTES])
{
    uint64_t address = read_word(vm, pointer);

    if (copies_read(vm->tables, address, name, NAME_BYTES))
        return memchr(name, 0, NAME_BYTES);
    return process_read_string(vm->process, address, name, NAME_BYTES);
}

static uint64_t exported(const struct vmstructs *vm, const char *table, const char *suffix)
{
    g_autofree char *symbol = g_strconcat("gHotSpotVM", table, suffix, NULL);

    return read_word(vm, library_address(vm->libjvm, symbol));
}

static int compare_names(gconstpointer left, gconstpointer right, G_GNUC_UNUSED gpointer unused)
{
    return strcmp(left, right);
}

static void add_fact(struct vmstructs *vm, char *name, struct fact fact)
{
    g_tree_replace(vm->facts, name, g_memdup2(&fact, sizeof(fact)));
}

static void read_fields(struct vmstructs *vm, uint64_t row)
{
    uint64_t stride = exported(vm, "Struct", "EntryArrayStride");
    uint64_t type_at = exported(vm, "Struct", "EntryTypeNameOffset");
    uint64_t field_at = exported(vm, "Struct", "EntryFieldNameOffset");
    uint64_t declared_at = exported(vm, "Struct", "EntryTypeStringOffset");
    uint64_t is_static_at = exported(vm, "Struct", "EntryIsStaticOffset");
    uint64_t offset_at = exported(vm, "Struct", "EntryOffsetOffset");
    uint64_t address_at = exported(vm, "Struct", "EntryAddressOffset");
    char type[NAME_BYTES], field[NAME_BYTES], declared[NAME_BYTES];

    for (int i = 0; i < ROW_LIMIT && read_word(vm, row + type_at); i++, row += stride) {
        bool is_static = copies_uint(vm->tables, row + is_static_at, sizeof(int32_t));
        struct fact fact = {
            .value = read_word(vm, row + (is_static ? address_at : offset_at)),
            .is_handle = read_name(vm, row + declared_at, declared) && g_str_equal(declared, "OopHandle"),
        };

        if (read_name(vm, row + type_at, type) && read_name(vm, row + field_at, field))
            add_fact(vm, g_strconcat(type, "::", field, NULL), fact);
    }
}

static void read_values(struct vmstructs *vm, uint64_t row, const char *table, const char *name_column,
                        const char *value_column)
{
    uint64_t stride = exported(vm, table, "EntryArrayStride");
    uint64_t name_at = exported(vm, table, name_column), value_at = exported(vm, table, value_column);
    char name[NAME_BYTES];

    for (int i = 0; i < ROW_LIMIT && read_word(vm, row + name_at); i++, row += stride) {
        struct fact fact = {.value = copies_uint(vm->tables, row + value_at, sizeof(uint32_t))};

        if (read_name(vm, row + name_at, name))
            add_fact(vm, g_strdup(name), fact);
    }
}

static void read_flags(struct vmstructs *vm)
{
    uint64_t row = vm_static(vm, "JVMFlag::flags|Flag::flags", sizeof(uint64_t));
    uint64_t count = vm_static(vm, "JVMFlag::numFlags|Flag::numFlags", sizeof(uint64_t));
    uint32_t stride = vm_offset(vm, "JVMFlag|Flag"), name_at = vm_offset(vm, "JVMFlag::_name|Flag::_name");
    uint32_t address_at = vm_offset(vm, "JVMFlag::_addr|Flag::_addr");
    char name[NAME_BYTES];

    for (uint64_t i = 0; i < MIN(count, ROW_LIMIT); i++, row += stride) {
        if (read_name(vm, row + name_at, name))
            add_fact(vm, g_strconcat("-", name, NULL),
                     (struct fact){.value = read_word(vm, row + address_at)});
    }
}

struct vmstructs *vmstructs_read(const struct process *process, const struct library *libjvm, GError **error)
{
    struct vmstructs *vm = g_new0(struct vmstructs, 1);

    vm->process = process;
    vm->libjvm = libjvm;
    vm->facts = g_tree_new_full(compare_names, NULL, g_free, g_free);
    vm->tables = copies_new(process, COPY_BYTES);
    read_fields(vm, exported(vm, "Struct", "s"));
    if (!g_tree_nnodes(vm->facts)) {
        fail(error, "its libjvm.so does not describe itself as HotSpot's does (no VMStructs). "
                    "Run the program on a HotSpot server JVM, such as any OpenJDK build.");
        vmstructs_free(vm);
        return NULL;
    }
    read_values(vm, exported(vm, "Type", "s"), "Type", "EntryTypeNameOffset", "EntrySizeOffset");
    read_values(vm, exported(vm, "IntConstant", "s"), "IntConstant", "EntryNameOffset", "EntryValueOffset");
    read_values(vm, exported(vm, "LongConstant", "s"), "LongConstant", "EntryNameOffset", "EntryValueOffset");
    read_flags(vm);
    g_clear_pointer(&vm->tables, copies_free);
    return vm;
}

void vmstructs_add_compiler_tables(struct vmstructs *vm)
{
    vm->tables = copies_new(vm->process, COPY_BYTES);
    read_fields(vm, library_address(vm->libjvm, "_ZN14JVMCIVMStructs21localHotSpotVMStructsE"));
    read_values(vm, library_address(vm->libjvm, "_ZN14JVMCIVMStructs26localHotSpotVMIntConstantsE"),
                "IntConstant", "EntryNameOffset", "EntryValueOffset");
    g_clear_pointer(&vm->tables, copies_free);
}

void vmstructs_free(struct vmstructs *vm)
{
    if (!vm)
        return;
    copies_free(vm->tables);
    g_tree_unref(vm->facts);
    g_free(vm->missing);
    g_free(vm);
}

static const struct fact *find_fact(const struct vmstructs *vm, const char *names)
{
    g_auto(GStrv) alternatives = g_strsplit(names, "|", -1);
    const struct fact *fact = NULL;

    for (char **name = alternatives; *name && !fact; name++)
        fact = g_tree_lookup(vm->facts, *name);
    return fact;
}

bool vm_has(const struct vmstructs *vm, const char *names)
{
    return find_fact(vm, names);
}

bool vm_expect(struct vmstructs *vm, bool holds, const char *what)
{
    if (!holds && !vm->missing)
        vm->missing = g_strdup(what);
    return holds;
}

uint32_t vm_offset(struct vmstructs *vm, const char *names)
{
    const struct fact *fact = find_fact(vm, names);

    if (fact && fact->value < OFFSET_LIMIT)
        return fact->value;
    vm_expect(vm, false, names);
    return 0;
}

uint64_t vm_static_address(struct vmstructs *vm, const char *names)
{
    const struct fact *fact = find_fact(vm, names);

    vm_expect(vm, fact, names);
    return fact ? fact->value : 0;
}

uint32_t vm_constant(struct vmstructs *vm, const char *names)
{
    return vm_static_address(vm, names);
}

uint64_t vm_static(struct vmstructs *vm, const char *names, size_t size)
{
    return process_read_uint(vm->process, vm_static_address(vm, names), size);
}

bool vm_is_handle(const struct vmstructs *vm, const char *names)
{
    const struct fact *fact = find_fact(vm, names);

    return fact && fact->is_handle;
}

uint64_t vm_flag(const struct vmstructs *vm, const char *name, size_t size)
{
    g_autofree char *key = g_strconcat("-", name, NULL);
    const struct fact *fact = find_fact(vm, key);

    return fact ? process_read_uint(vm->process, fact->value, size) : 0;
}

char *vm_take_missing(struct vmstructs *vm)
{
    return g_steal_pointer(&vm->missing);
}

bool vm_forgive(struct vmstructs *vm)
{
    g_autofree char *missing = vm_take_missing(vm);

    return missing;
}

bool vm_check(const struct vmstructs *vm, GError **error)
{
    if (!vm->missing)
        return true;
    return fail(error,
                "this JVM build is laid out in a way that we cannot follow (not found: %s). "
                "Use a build that docs/support.md lists, and report this one to us.",
                vm->missing);
}
