/* The JVM's own description of its C++ types, which it exports for debuggers, and its flags.
 *
 * A name may list alternatives, as in "nmethod::_method|CompiledMethod::_method". A lookup that finds none
 * returns 0 and is remembered, so that a caller can fill in a whole layout and check once. */
#pragma once

#include "target/library.h"

struct vmstructs;

struct vmstructs *vmstructs_read(const struct process *process, const struct library *libjvm, GError **error);
void vmstructs_free(struct vmstructs *vm);

/* Adds what the JVM tells its compiler interface alone. A stripped libjvm hides these tables. */
void vmstructs_add_compiler_tables(struct vmstructs *vm);

/* "-Name" asks for a flag. */
bool vm_has(const struct vmstructs *vm, const char *names);

/* The offset of "Type::field", the size of "Type", or the value of a small constant. */
uint32_t vm_offset(struct vmstructs *vm, const char *names);
uint32_t vm_constant(struct vmstructs *vm, const char *names);

/* 0 if this JVM has no such field. */
static inline uint32_t vm_optional_offset(struct vmstructs *vm, const char *names)
{
    return vm_has(vm, names) ? vm_offset(vm, names) : 0;
}

/* The value of a static field of `size` bytes. */
uint64_t vm_static(struct vmstructs *vm, const char *names, size_t size);
uint64_t vm_static_address(struct vmstructs *vm, const char *names);

/* Whether the field holds an OopHandle, that is, the address of a reference. */
bool vm_is_handle(const struct vmstructs *vm, const char *names);

/* A flag's value; 0 if this JVM has no such flag. */
uint64_t vm_flag(const struct vmstructs *vm, const char *name, size_t size);

/* Notes that something other than a lookup was missing or made no sense. Returns `holds`. */
bool vm_expect(struct vmstructs *vm, bool holds, const char *what);

/* The first thing that was missing, to be freed, or NULL. It is then forgotten. */
char *vm_take_missing(struct vmstructs *vm);

/* After the lookups of an optional feature: whether any failed. That is then forgotten. */
bool vm_forgive(struct vmstructs *vm);

/* Fails with the first thing that was missing. */
bool vm_check(const struct vmstructs *vm, GError **error);
