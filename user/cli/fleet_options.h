/* What the commands for many JVMs make of the command line alike. */
#pragma once

#include "cli/options.h"
#include "fleet/member.h"

/* With callbacks that tell the console of each attach and refusal. The caller adds on_end. */
struct member_options options_for_members(const struct options *options);
void warn_of_unknown_pods(const struct options *options);
