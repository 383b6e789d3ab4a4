#include "runtime/main_class.h"

#include "target/process_list.h"

#define SOURCE_LAUNCHER "jdk.compiler/com.sun.tools.javac.launcher."

enum {
    MAIN_CLASS_BYTES = 256
};

/* Its path may have spaces, so only the process's own arguments tell where that ends. */
static char *read_jar(const struct process *process, const char *first_word)
{
    g_auto(GStrv) arguments = process_arguments(process_pid(process));

    for (char **at = arguments; at[0] && at[1]; at++) {
        if (g_str_equal(at[0], "-jar") && g_str_has_prefix(at[1], first_word) && strlen(at[1]) <= PATH_MAX)
            return g_filename_display_basename(at[1]);
    }
    return NULL;
}

/* `java Shop.java` runs the compiler's launcher, which is the same for every such program. */
static char *read_source_file(const struct process *process)
{
    g_auto(GStrv) arguments = process_arguments(process_pid(process));

    for (char **at = arguments; *at; at++) {
        if (**at != '-' && g_str_has_suffix(*at, ".java") && strlen(*at) <= PATH_MAX) {
            *strrchr(*at, '.') = '\0';
            return g_filename_display_basename(*at);
        }
    }
    return NULL;
}

/* Only the first word of the command: its arguments may hold secrets. */
char *main_class_read(const struct process *process, uint64_t address)
{
    char command[MAIN_CLASS_BYTES + 1] = "";

    for (size_t i = 0; i < MAIN_CLASS_BYTES && process_read(process, address + i, &command[i], 1) &&
                       command[i] && command[i] != ' ';
         i++)
        continue;
    command[strcspn(command, " ")] = '\0';
    if (!*command)
        return NULL;
    if (g_str_has_suffix(command, ".jar"))
        return g_filename_display_basename(command);
    return (g_str_has_prefix(command, SOURCE_LAUNCHER) ? read_source_file(process)
                                                       : read_jar(process, command))
               ?: g_utf8_make_valid(command, -1);
}
