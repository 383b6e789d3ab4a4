#include "cli/capture_commands.h"
#include "cli/check_commands.h"
#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/heap_commands.h"
#include "cli/trace_command.h"

static int (*const COMMANDS[COMMAND_COUNT])(const struct options *options) = {
    [COMMAND_TRACE] = trace_command,   [COMMAND_LAUNCH] = trace_command, [COMMAND_ALL] = all_command,
    [COMMAND_AGENT] = agent_command,   [COMMAND_LIST] = list_command,    [COMMAND_DOCTOR] = doctor_command,
    [COMMAND_REPORT] = report_command, [COMMAND_DIFF] = diff_command,    [COMMAND_WHOIS] = whois_command,
    [COMMAND_WHY] = why_command,       [COMMAND_HEAP] = heap_command,
};

int main(int argc, char **argv)
{
    console_init();

    struct options options = options_parse(argc, argv);
    int status = COMMANDS[options.command](&options);

    options_clear(&options);
    return console_flush_output() || status ? status : STATUS_FAILED;
}
