#include "target/instructions.h"

#include "target/arch.h"

enum {
    /* With cold caches, on a virtual machine. A hot loop pays about half the first. */
    EMULATED_TRAP_NS = 2000,
    STEPPED_TRAP_NS = 14000,
    FUNCTION_BYTES_LIMIT = 16384,
};

uint32_t instruction_trap_ns(const struct library *library, uint64_t file_offset)
{
    uint8_t code[ARCH_PEEK_BYTES];
    bool is_read = library_read_code(
        library, &(struct function){.file_offset = file_offset, .bytes = sizeof(code)}, code);

    return is_read && arch_is_emulated(code) ? EMULATED_TRAP_NS : STEPPED_TRAP_NS;
}

uint64_t instructions_cheap_entry(const struct library *library, const struct function *function)
{
    uint8_t code[FUNCTION_BYTES_LIMIT];

    if (function->bytes > sizeof(code) || !library_read_code(library, function, code))
        return function->file_offset;
    return function->file_offset + arch_bytes_before_cheap_entry(code, function->bytes);
}

uint32_t instructions_pushed_bytes(const struct library *library, const struct function *function)
{
    __attribute__((cleanup(decoded_clear))) struct decoded decoded = decoded_new();
    uint8_t code[FUNCTION_BYTES_LIMIT];

    if (function->bytes <= sizeof(code) && library_read_code(library, function, code))
        arch_decode(code, function->bytes, function->address, &decoded);
    return decoded.pushed_bytes;
}
