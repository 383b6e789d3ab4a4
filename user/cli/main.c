#include "cli/console.h"
#include "cli/options.h"
#include "cli/trace_command.h"

int main(int argc, char **argv)
{
    console_init();

    struct options options = options_parse(argc, argv);
    enum exit_status status = trace_command(&options);

    options_clear(&options);
    return status;
}
