#include "cli/capture_commands.h"
#include "cli/check_commands.h"
#include "cli/console.h"
#include "cli/fleet_commands.h"
#include "cli/heap_commands.h"
#include "cli/jvm_choice.h"
#include "cli/trace_command.h"

static int (*const COMMANDS[COMMAND_COUNT])(const struct options *options) = {
    [COMMAND_TRACE] = trace_command,   [COMMAND_LAUNCH] = launch_command, [COMMAND_ALL] = all_command,
    [COMMAND_AGENT] = agent_command,   [COMMAND_LIST] = list_command,     [COMMAND_DOCTOR] = doctor_command,
    [COMMAND_REPORT] = report_command, [COMMAND_DIFF] = diff_command,     [COMMAND_WHOIS] = whois_command,
    [COMMAND_WHY] = why_command,       [COMMAND_HEAP] = heap_command,
};

int main(int argc, char **argv)
{
    console_init();

    struct options options = options_parse(argc, argv);
    bool needs_jvm = options.jvm_name || options.command == COMMAND_TRACE || options.command == COMMAND_HEAP;
    int status = needs_jvm && !options.pid ? jvm_choose(options.jvm_name, &options.pid) : STATUS_DONE;

    if (status == STATUS_DONE)
        status = COMMANDS[options.command](&options);
    options_clear(&options);
    return console_flush_output() || status ? status : STATUS_FAILED;
}
