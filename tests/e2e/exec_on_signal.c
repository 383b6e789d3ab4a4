/* Preloaded into a JVM. The thread that gets SIGUSR1 runs the command in $EXEC_SCRIPT, or the JVM's own
 * again. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

static char *script_command[] = {"/bin/sh", "-c", NULL, NULL};
static char **command;

static void replace_program(__attribute__((unused)) int number)
{
    execve(command[0], command, environ);
}

__attribute__((constructor)) static void install(__attribute__((unused)) int count, char **arguments)
{
    script_command[2] = getenv("EXEC_SCRIPT");
    command = script_command[2] ? script_command : arguments;
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = replace_program, .sa_flags = SA_NODEFER}, NULL);
}
