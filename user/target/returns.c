#include "target/returns.h"

#include "target/arch.h"

enum {
    FUNCTION_BYTES_LIMIT = 16384,
    PIECE_LIMIT = 6,
    RETURN_LIMIT = 16,
    OPENING_BYTES = 96,
};

struct decoded decoded_new(void)
{
    return (struct decoded){.returns = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .exits = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .tail_calls = g_array_new(FALSE, FALSE, sizeof(uint64_t)),
                            .transfers = g_array_new(FALSE, FALSE, sizeof(struct transfer)),
                            .syscall_checks = g_array_new(FALSE, FALSE, sizeof(uint64_t))};
}

void decoded_clear(struct decoded *decoded)
{
    g_array_unref(decoded->returns);
    g_array_unref(decoded->exits);
    g_array_unref(decoded->tail_calls);
    g_array_unref(decoded->transfers);
    g_array_unref(decoded->syscall_checks);
}

static bool holds(const struct function *pieces, size_t count, uint64_t address)
{
    while (count && address - pieces[count - 1].address >= pieces[count - 1].bytes)
        count--;
    return count;
}

static bool decode_function(const struct library *library, const struct function *function,
                            struct decoded *into)
{
    uint8_t code[FUNCTION_BYTES_LIMIT];

    return function->bytes <= sizeof(code) && library_read_code(library, function, code) &&
           arch_decode(code, function->bytes, function->address, into);
}

static void append_offsets(const struct function *function, const GArray *addresses, GArray *offsets)
{
    for (guint i = 0; i < addresses->len; i++)
        g_array_append_vals(
            offsets,
            &(uint64_t){g_array_index(addresses, uint64_t, i) - function->address + function->file_offset},
            1);
}

static bool read_code_near(const struct library *library, const struct function *near, uint64_t address,
                           uint8_t *code, size_t bytes)
{
    return library_read_code(
        library,
        &(struct function){.file_offset = address - near->address + near->file_offset, .bytes = bytes}, code);
}

static bool leads_to(const struct library *library, const struct function *near, uint64_t address,
                     bool (*is_wanted)(const uint8_t code[ARCH_PEEK_BYTES]))
{
    uint8_t code[ARCH_PEEK_BYTES];

    return read_code_near(library, near, address, code, sizeof(code)) && is_wanted(code);
}

bool returns_find(const struct library *library, const struct function *function, GArray *offsets)
{
    struct function pieces[PIECE_LIMIT] = {*function};
    size_t count = 1, found = 0;

    for (const struct function *piece = pieces; piece < pieces + count; piece++) {
        __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

        if (!decode_function(library, piece, &decoded))
            return false;
        for (guint i = 0; i < decoded.exits->len; i++) {
            uint64_t exit = g_array_index(decoded.exits, uint64_t, i);

            if (holds(pieces, count, exit))
                continue;
            if (count < PIECE_LIMIT && library_function_at(library, exit, &pieces[count]))
                count++;
            else if (count == PIECE_LIMIT || !leads_to(library, piece, exit, arch_is_helper))
                return false;
        }
        append_offsets(piece, decoded.returns, offsets);
        found += decoded.returns->len;
    }
    return found && found <= RETURN_LIMIT;
}

bool returns_find_with_tail_calls(const struct library *library, const struct function *function,
                                  GArray *returns, GArray *tail_calls)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.tail_calls->len != decoded.exits->len ||
        decoded.returns->len + decoded.exits->len > RETURN_LIMIT)
        return false;
    for (guint i = 0; i < decoded.exits->len; i++) {
        uint64_t exit = g_array_index(decoded.exits, uint64_t, i);

        if (!leads_to(library, function, exit, arch_is_linkage_stub) &&
            !leads_to(library, function, exit, arch_is_helper))
            return false;
    }
    append_offsets(function, decoded.returns, returns);
    append_offsets(function, decoded.tail_calls, tail_calls);
    return true;
}

uint64_t returns_find_calloc_check(const struct library *library, const struct function *function,
                                   uint64_t size)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.calloc_size != size || !decoded.calloc_check)
        return 0;
    return decoded.calloc_check - function->address + function->file_offset;
}

bool returns_find_syscall_checks(const struct library *library, const struct function *function,
                                 GArray *offsets)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();

    if (!decode_function(library, function, &decoded) || decoded.exits->len || !decoded.syscalls ||
        decoded.syscalls > RETURN_LIMIT || decoded.syscall_checks->len != decoded.syscalls)
        return false;
    append_offsets(function, decoded.syscall_checks, offsets);
    return true;
}

bool returns_find_syscall_checks_of_callees(const struct library *library, const struct function *function,
                                            GArray *offsets)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new(), callee = decoded_new();
    uint8_t code[OPENING_BYTES];

    if (!decode_function(library, function, &decoded))
        return false;
    for (guint i = 0; i < MIN(decoded.transfers->len, RETURN_LIMIT) && !callee.syscall_checks->len; i++) {
        uint64_t entry = g_array_index(decoded.transfers, struct transfer, i).to;

        if (read_code_near(library, function, entry, code, sizeof(code)))
            arch_decode_opening(code, sizeof(code), entry, &callee);
    }
    append_offsets(function, callee.syscall_checks, offsets);
    return callee.syscall_checks->len;
}

bool returns_find_handovers(const struct library *library, const struct function *function, GArray *offsets)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    g_autoptr(GArray) handovers = g_array_new(FALSE, FALSE, sizeof(uint64_t));

    if (!decode_function(library, function, &decoded) || decoded.transfers->len > RETURN_LIMIT)
        return false;
    for (guint i = 0; i < decoded.transfers->len; i++) {
        struct transfer transfer = g_array_index(decoded.transfers, struct transfer, i);

        if (leads_to(library, function, transfer.to, arch_tests_for_errno))
            g_array_append_val(handovers, transfer.from);
    }
    append_offsets(function, handovers, offsets);
    return handovers->len;
}
