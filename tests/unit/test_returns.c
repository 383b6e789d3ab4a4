#include "scene.h"

#include "target/arch.h"

enum {
    START = 0x1000
};

#define DECODE(state, ...)                                                                                   \
    decode(*(state), (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define CHEAP_ENTRY(...)                                                                                     \
    arch_bytes_before_cheap_entry((const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))
#define ASSERT_ADDRESSES(array, ...)                                                                         \
    assert_addresses(array, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static int set_up(void **state)
{
    *(struct decoded *)(*state = g_new(struct decoded, 1)) = decoded_new();
    return 0;
}

static int tear_down(void **state)
{
    decoded_clear(*state);
    g_free(*state);
    return 0;
}

static bool decode(struct decoded *found, const uint8_t *code, size_t bytes)
{
    decoded_clear(found);
    *found = decoded_new();
    return arch_decode(code, bytes, START, found);
}

static void assert_addresses(const GArray *array, const uint64_t *expected, size_t bytes)
{
    assert_int_equal(array->len, bytes / sizeof(*expected));
    assert_memory_equal(array->data, expected, bytes);
}

static void test_every_return_is_found_and_no_lookalike_byte(void **state)
{
    const struct decoded *found = *state;

    /* endbr64; je +6; mov eax, 0xc3c3c3c3; ret; rep ret */
    assert_true(
        DECODE(state, 0xf3, 0x0f, 0x1e, 0xfa, 0x74, 0x06, 0xb8, 0xc3, 0xc3, 0xc3, 0xc3, 0xc3, 0xf3, 0xc3));
    ASSERT_ADDRESSES(found->returns, START + 11, START + 12);
    assert_int_equal(found->exits->len, 0);
}

static void test_a_jump_into_an_instruction_is_refused(void **state)
{
    /* je +1 or +5; mov eax, 0xc3; ret */
    assert_false(DECODE(state, 0x74, 0x01, 0xb8, 0xc3, 0, 0, 0, 0xc3));
    assert_true(DECODE(state, 0x74, 0x05, 0xb8, 0xc3, 0, 0, 0, 0xc3));
    /* mov eax, 0xc3; jne -6 or -7; ret */
    assert_false(DECODE(state, 0xb8, 0xc3, 0, 0, 0, 0x75, 0xfa, 0xc3));
    assert_true(DECODE(state, 0xb8, 0xc3, 0, 0, 0, 0x75, 0xf9, 0xc3));
    /* je +1 or +2; lock cmpxchg [rdi], rbx; ret */
    assert_true(DECODE(state, 0x74, 0x01, 0xf0, 0x48, 0x0f, 0xb1, 0x1f, 0xc3));
    assert_false(DECODE(state, 0x74, 0x02, 0xf0, 0x48, 0x0f, 0xb1, 0x1f, 0xc3));
}

static void test_an_indirect_jump_is_refused(void **state)
{
    assert_false(DECODE(state, 0xff, 0xe0, 0xc3));             /* jmp rax */
    assert_false(DECODE(state, 0x3e, 0xff, 0xe0, 0xc3));       /* notrack jmp rax */
    assert_false(DECODE(state, 0xff, 0x25, 0, 0, 0, 0, 0xc3)); /* jmp [rip] */
}

static void test_a_call_is_no_exit(void **state)
{
    const struct decoded *found = *state;

    /* call rax; call +0x100; ret */
    assert_true(DECODE(state, 0xff, 0xd0, 0xe8, 0, 0x01, 0, 0, 0xc3));
    ASSERT_ADDRESSES(found->returns, START + 7);
    assert_int_equal(found->exits->len, 0);
}

static void test_instructions_must_fill_the_code(void **state)
{
    assert_false(DECODE(state, 0xc3, 0xb8, 0x01));            /* half a mov */
    assert_false(DECODE(state, 0xc3, 0x06));                  /* no instruction in 64-bit mode */
    assert_true(DECODE(state, 0xc3, 0x0f, 0x1f, 0x00, 0xcc)); /* padding */
    assert_false(decode(*state, (const uint8_t[]){0xc3}, 0));
}

static void test_tail_jumps_are_exits(void **state)
{
    const struct decoded *found = *state;

    /* je -0x10; jmp +0x100 */
    assert_true(DECODE(state, 0x74, 0xf0, 0xe9, 0, 0x01, 0, 0));
    ASSERT_ADDRESSES(found->exits, START + 2 - 0x10, START + 7 + 0x100);
    assert_int_equal(found->returns->len, 0);

    /* je to the first byte past the end; ret */
    assert_true(DECODE(state, 0x74, 0x01, 0xc3));
    ASSERT_ADDRESSES(found->exits, START + 3);
    ASSERT_ADDRESSES(found->returns, START + 2);
}

static void test_only_the_branch_on_the_first_result_is_its_check(void **state)
{
    const struct decoded *found = *state;

    /* mov esi, 112; call; test rax, rax; je; ret */
    assert_true(DECODE(state, 0xbe, 112, 0, 0, 0, 0xe8, 0, 1, 0, 0, 0x48, 0x85, 0xc0, 0x74, 0, 0xc3));
    assert_int_equal(found->calloc_size, 112);
    assert_int_equal(found->calloc_check, START + 13);
    /* the same with test rbx, rbx */
    assert_true(DECODE(state, 0xbe, 112, 0, 0, 0, 0xe8, 0, 1, 0, 0, 0x48, 0x85, 0xdb, 0x74, 0, 0xc3));
    assert_int_equal(found->calloc_check, 0);
}

static void test_a_system_call_is_checked_by_the_branch_on_its_result(void **state)
{
    const struct decoded *found = *state;

    /* syscall; cmp rax, -4096; ja; syscall; cmp rbx, -1; ja; ret */
    assert_true(DECODE(state, 0x0f, 0x05, 0x48, 0x3d, 0, 0xf0, 0xff, 0xff, 0x77, 0, 0x0f, 0x05, 0x48, 0x83,
                       0xfb, 0xff, 0x77, 0, 0xc3));
    assert_int_equal(found->syscalls, 2);
    ASSERT_ADDRESSES(found->syscall_checks, START + 8);
}

static void test_an_entry_probe_moves_only_past_what_leaves_the_arguments(void **state G_GNUC_UNUSED)
{
    assert_int_equal(CHEAP_ENTRY(0x55, 0x5d, 0xc3), 0);                         /* push rbp */
    assert_int_equal(CHEAP_ENTRY(0xf3, 0x0f, 0x1e, 0xfa, 0x55, 0x5d, 0xc3), 4); /* endbr64; push rbp */
    assert_int_equal(CHEAP_ENTRY(0x8a, 0x07, 0x74, 0, 0xc3), 0);                /* mov al, [rdi]; je */
    assert_int_equal(CHEAP_ENTRY(0x8b, 0x07, 0x85, 0xc0, 0x74, 0, 0xc3), 4);    /* mov eax, [rdi]; test; je */
    assert_int_equal(CHEAP_ENTRY(0x8b, 0x3f, 0x74, 0, 0xc3), 0);                /* mov edi, [rdi]; je */
    assert_int_equal(CHEAP_ENTRY(0x85, 0xc0, 0x74, 0xfe, 0xc3), 0);             /* test; je to itself */
    assert_int_equal(CHEAP_ENTRY(0x8b, 0x07, 0xff, 0xe0), 0);                   /* mov eax, [rdi]; jmp rax */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_every_return_is_found_and_no_lookalike_byte),
        cmocka_unit_test(test_a_jump_into_an_instruction_is_refused),
        cmocka_unit_test(test_an_indirect_jump_is_refused),
        cmocka_unit_test(test_a_call_is_no_exit),
        cmocka_unit_test(test_instructions_must_fill_the_code),
        cmocka_unit_test(test_tail_jumps_are_exits),
        cmocka_unit_test(test_only_the_branch_on_the_first_result_is_its_check),
        cmocka_unit_test(test_a_system_call_is_checked_by_the_branch_on_its_result),
        cmocka_unit_test(test_an_entry_probe_moves_only_past_what_leaves_the_arguments),
    };

    return cmocka_run_group_tests(tests, set_up, tear_down);
}
