/* OpenJ9's formats, on bytes that are built here. */
#include "scene.h"

#include "openj9/ddr.h"
#include "openj9/lines.h"
#include "openj9/stack_maps.h"

enum {
    DAMAGE_ROUNDS = 3000,
    NO_SUPER = -1,
};

static void put(GByteArray *bytes, uint64_t value, guint size)
{
    g_byte_array_append(bytes, (const uint8_t *)&value, size);
}

struct blob {
    GByteArray *types, *strings;
};

static void put_name(const struct blob *blob, const char *text)
{
    put(blob->types, text ? blob->strings->len : (uint32_t)NO_SUPER, 4);
    if (text) {
        put(blob->strings, strlen(text), 2);
        g_byte_array_append(blob->strings, (const uint8_t *)text, strlen(text));
    }
}

/* With one member and one constant. */
static void put_type(const struct blob *blob, const char *name, const char *super, const char *member,
                     uint32_t offset)
{
    put_name(blob, name);
    put_name(blob, super);
    put(blob->types, offset + 8, 4);
    put(blob->types, 1, 4);
    put(blob->types, 1, 4);
    put_name(blob, member);
    put_name(blob, "UDATA");
    put(blob->types, offset, 4);
    put_name(blob, "MASK");
    put(blob->types, (uint64_t)offset << 32 | 7, 8);
}

static GByteArray *small_ddr(void)
{
    g_autoptr(GByteArray) types = g_byte_array_new(), strings = g_byte_array_new();
    GByteArray *file = g_byte_array_new();
    struct blob blob = {types, strings};

    put_type(&blob, "Base", NULL, "first", 16);
    put_type(&blob, "Derived", "Base", "second", 40);
    put_type(&blob, "Loop", "Loop", "far", 1 << 30);
    put(file, 1, 4);
    put(file, 0x0801, 4);
    put(file, types->len, 4);
    put(file, strings->len, 4);
    put(file, 3, 4);
    g_byte_array_append(file, types->data, types->len);
    return g_byte_array_append(file, strings->data, strings->len);
}

static struct ddr *parse(const uint8_t *data, size_t size, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);

    return ddr_parse(bytes, error);
}

static void test_members_are_found_and_inherited(G_GNUC_UNUSED void **state)
{
    g_autoptr(GByteArray) file = small_ddr();
    struct ddr *ddr = parse(file->data, file->len, NULL);

    assert_int_equal(ddr_offset(ddr, "Derived.second"), 40);
    assert_int_equal(ddr_offset(ddr, "Derived.first"), 16);
    assert_int_equal(ddr_offset(ddr, "Derived"), 48);
    assert_int_equal(ddr_constant(ddr, "Base.MASK"), 16ULL << 32 | 7);
    assert_null(ddr_missing(ddr));
    assert_false(ddr_has(ddr, "Base.second") || ddr_has(ddr, "Base.firs") || ddr_has(ddr, "Base.MASK"));
    assert_false(ddr_has(ddr, "Loop.none"));
    assert_int_equal(ddr_offset(ddr, "Loop.far"), 0);
    assert_int_equal(ddr_offset(ddr, "Absent.member"), 0);
    assert_string_equal(ddr_missing(ddr), "Loop.far");
    ddr_free(ddr);
}

static void test_a_ddr_that_is_cut_short_is_refused(G_GNUC_UNUSED void **state)
{
    g_autoptr(GByteArray) file = small_ddr();

    for (guint size = 0; size < file->len; size++) {
        g_autoptr(GError) error = NULL;

        assert_null(parse(file->data, size, &error));
        assert_non_null(strstr(error->message, "j9ddr.dat is damaged"));
    }
}

static void test_a_damaged_ddr_gives_no_wild_offset(G_GNUC_UNUSED void **state)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    int opened = 0;

    for (int round = 0; round < DAMAGE_ROUNDS; round++) {
        g_autoptr(GByteArray) file = small_ddr();
        struct ddr *ddr;

        for (int i = 0; i <= round % 3; i++)
            file->data[g_rand_int_range(random, 0, (int)file->len)] = g_rand_int(random);
        ddr = parse(file->data, file->len, NULL);
        opened += ddr != NULL;
        assert_true(!ddr || ddr_offset(ddr, "Derived.first") <= 1 << 20);
        ddr_free(ddr);
    }
    assert_in_range(opened, DAMAGE_ROUNDS / 4, DAMAGE_ROUNDS - 1);
}

static void test_lines_in_each_form(G_GNUC_UNUSED void **state)
{
    /* clang-format off */
    static const uint8_t TABLE[] = {
        0xe0, 0x02, 0x00, 0x10, 0x27, /* index +2, line +10000 */
        0x17,                         /* +5, +3 */
        0xa9, 0xfe,                   /* +20, -2 */
        0xd9, 0x18, 0x3c,             /* +100, -1000 */
    };
    /* clang-format on */
    static const int LINE_AT[][2] = {{1, LINE_UNKNOWN}, {2, 10000},   {6, 10000},  {7, 10003},
                                     {27, 10001},       {126, 10001}, {127, 9001}, {60000, 9001}};

    for (size_t i = 0; i < G_N_ELEMENTS(LINE_AT); i++)
        assert_int_equal(lines_find(TABLE, sizeof(TABLE), 4, LINE_AT[i][0]), LINE_AT[i][1]);
    for (size_t size = 0; size < sizeof(TABLE); size++)
        assert_int_equal(lines_find(TABLE, size, 4, 127), LINE_UNKNOWN);
    assert_int_equal(lines_find((const uint8_t[]){0xf0, 0, 0, 0, 0}, 5, 1, 0), LINE_UNKNOWN);
}

static uint32_t packed(struct bytecode_place place)
{
    return (uint32_t)place.index << 15 | (place.caller & 0x1fff) << 2;
}

/* A plain map, one that is only a place, one with inner pointers and locks, and a last one. */
static GByteArray *four_maps(guint offset_bytes)
{
    GByteArray *bytes = g_byte_array_new();

    put(bytes, 10, offset_bytes);
    put(bytes, packed((struct bytecode_place){-1, 4}), 4);
    put(bytes, 0, 8);
    put(bytes, 0x0001, 2);

    put(bytes, 20, offset_bytes);
    put(bytes, packed((struct bytecode_place){0, 9}) | 1, 4);

    put(bytes, 30, offset_bytes);
    put(bytes, packed((struct bytecode_place){4000, 300}), 4);
    put(bytes, 1ULL << 63, 8);
    put(bytes, 0xffffff03, 4);
    put(bytes, 0x8000, 2);
    put(bytes, 0xffff, 2);

    put(bytes, 40, offset_bytes);
    put(bytes, packed((struct bytecode_place){1, -1}) | 1, 4);
    return bytes;
}

static void test_a_return_address_has_the_map_before_it(G_GNUC_UNUSED void **state)
{
    static const struct {
        uint64_t offset;
        struct bytecode_place place;
    } CASES[] = {{10, {-1, 4}},     {20, {-1, 4}},     {21, {0, 9}},
                 {31, {4000, 300}}, {40, {4000, 300}}, {41, {1, -1}}};

    for (guint offset_bytes = 2; offset_bytes <= 4; offset_bytes += 2) {
        g_autoptr(GByteArray) bytes = four_maps(offset_bytes);
        struct stack_maps maps = {bytes->data, bytes->len, 4, 2, offset_bytes == 4, true};
        struct bytecode_place place;

        assert_true(stack_maps_most_bytes(&maps) >= bytes->len);
        assert_false(stack_maps_find(&maps, 9, &place));
        for (size_t i = 0; i < G_N_ELEMENTS(CASES); i++) {
            assert_true(stack_maps_find(&maps, CASES[i].offset, &place));
            assert_memory_equal(&place, &CASES[i].place, sizeof(place));
        }
        while (maps.size--)
            assert_false(stack_maps_find(&maps, 41, &place));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_members_are_found_and_inherited),
        cmocka_unit_test(test_a_ddr_that_is_cut_short_is_refused),
        cmocka_unit_test(test_a_damaged_ddr_gives_no_wild_offset),
        cmocka_unit_test(test_lines_in_each_form),
        cmocka_unit_test(test_a_return_address_has_the_map_before_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
