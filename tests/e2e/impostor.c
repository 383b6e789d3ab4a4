/* A libjvm.so with no JVM behind it. $IMPOSTOR chooses what is wrong with its VMStructs tables. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ROWS (1 << 18)
#define NAME_PAIRS 90

struct row {
    const char *type, *field;
    uint64_t is_static;
    const void *value;
};

#define TABLE(kind, name_column, value_column)                                                               \
    struct row *gHotSpotVM##kind##s;                                                                         \
    uint64_t gHotSpotVM##kind##EntryArrayStride = sizeof(struct row);                                        \
    uint64_t gHotSpotVM##kind##Entry##name_column##Offset;                                                   \
    uint64_t gHotSpotVM##kind##Entry##value_column##Offset = 24

TABLE(Struct, TypeName, Address);
TABLE(Type, TypeName, Size);
TABLE(IntConstant, Name, Value);
TABLE(LongConstant, Name, Value);
uint64_t gHotSpotVMStructEntryFieldNameOffset = 8, gHotSpotVMStructEntryIsStaticOffset = 16;
uint64_t gHotSpotVMStructEntryOffsetOffset = 24, gHotSpotVMStructEntryTypeStringOffset;

static const int release = 17;
static const uint64_t endless = UINT64_MAX;
static const void *const itself = &itself;

/* Enough to be taken for a JVM that has started. */
static struct row rows[ROWS] = {
    {"Threads", "_number_of_threads", 1, &release},
    {"Abstract_VM_Version", "_vm_major_version", 1, &release},
    {"Abstract_VM_Version", "_vm_security_version", 1, &release},
    {"JVMFlag", "numFlags", 1, &endless},
    {"JVMFlag", "flags", 1, &itself},
    {"CodeCache", "_heaps", 1, &itself},
};
static struct row *const spare_rows = rows + 6;

/* "ab" and "bA" have the same hash in GLib, as in every table that multiplies by 33. */
static const char *colliding_name(size_t number)
{
    char *name = calloc(NAME_PAIRS + 1, 2);

    for (size_t i = NAME_PAIRS; i--; number /= 2) {
        name[2 * i] = number % 2 ? 'a' : 'b';
        name[2 * i + 1] = number % 2 ? 'b' : 'A';
    }
    return name;
}

static void make_huge(void)
{
    const size_t part = 1 << 14;

    for (size_t i = 0; spare_rows + i < rows + ROWS; i++)
        spare_rows[i] = (struct row){i < 3 * part ? colliding_name(i) : "Type", "field", 0, NULL};
    gHotSpotVMTypes = rows;
    gHotSpotVMIntConstants = rows + part;
    gHotSpotVMLongConstants = rows + 2 * part;
}

/* Half of the words point back into the garbage. */
static void make_garbage(void)
{
    uint64_t *words = (uint64_t *)spare_rows, count = ROWS / 8;

    for (uint64_t i = 0; i < count; i++)
        words[i] = random() % 2 ? (uint64_t)(words + random() % count) : (uint64_t)random() * random();
    gHotSpotVMTypes = gHotSpotVMIntConstants = gHotSpotVMLongConstants = spare_rows;
}

__attribute__((constructor)) static void pretend(void)
{
    const char *fault = getenv("IMPOSTOR") ?: "", *root = getenv("IMPOSTOR_ROOT");

    gHotSpotVMStructs = rows;
    if (!strcmp(fault, "huge"))
        make_huge();
    if (!strcmp(fault, "garbage"))
        make_garbage();
    if (!strcmp(fault, "cyclic"))
        gHotSpotVMStructEntryArrayStride = 0;
    if (!strcmp(fault, "wild"))
        gHotSpotVMStructEntryArrayStride = gHotSpotVMStructEntryFieldNameOffset = UINT64_MAX;
    if (root && chroot(root) != 0)
        abort();
}
