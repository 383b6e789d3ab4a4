/* What a JVM runs, from the command that its launcher gave it. */
#pragma once

#include "target/process.h"

/* `address` is that of the value of sun.java.command. Gives the main class or the jar, to be freed, or
 * NULL if there is none. */
char *main_class_read(const struct process *process, uint64_t address);
