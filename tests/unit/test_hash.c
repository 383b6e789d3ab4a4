#include "scene.h"

#include "base/hash.h"
#include "bpf/contract.h"

enum {
    PAIRS = 12,
    KEYS = 1 << PAIRS,
};

/* The key is random, so a few may collide by chance. */
static void assert_spread(GHashTable *hashes)
{
    assert_in_range(g_hash_table_size(hashes), KEYS / 2, KEYS);
}

static void test_names_that_collide_in_glib_are_spread(G_GNUC_UNUSED void **state)
{
    g_autoptr(GHashTable) plain = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) keyed = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < KEYS; i++) {
        g_autoptr(GString) name = g_string_new("C");

        for (guint bit = 0; bit < PAIRS; bit++)
            g_string_append(name, i >> bit & 1 ? "Ab" : "BA");
        g_hash_table_add(plain, GUINT_TO_POINTER(g_str_hash(name->str)));
        g_hash_table_add(keyed, GUINT_TO_POINTER(hash_text(name->str)));
    }
    assert_int_equal(g_hash_table_size(plain), 1);
    assert_spread(keyed);
}

static void test_numbers_that_differ_only_in_high_bits_are_spread(G_GNUC_UNUSED void **state)
{
    g_autoptr(GHashTable) keyed = g_hash_table_new(NULL, NULL);

    for (gsize i = 0; i < KEYS; i++)
        g_hash_table_add(keyed, GUINT_TO_POINTER(hash_number(GSIZE_TO_POINTER(i << (64 - PAIRS)))));
    assert_spread(keyed);
}

static void test_pairs_of_neighbouring_addresses_mix_apart(G_GNUC_UNUSED void **state)
{
    const uint64_t metaspace = 0x7f9900400000;
    g_autoptr(GHashTable) mixed = g_hash_table_new(hash_number, NULL);

    for (uint64_t method = metaspace; method < metaspace + KEYS; method += sizeof(uint64_t)) {
        for (uint64_t bytecode = metaspace; bytecode < metaspace + KEYS / 8; bytecode++)
            assert_true(g_hash_table_add(mixed, GSIZE_TO_POINTER(mix(method, bytecode))));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_names_that_collide_in_glib_are_spread),
        cmocka_unit_test(test_numbers_that_differ_only_in_high_bits_are_spread),
        cmocka_unit_test(test_pairs_of_neighbouring_addresses_mix_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
