/* The commands that trace every JVM of a machine. Each returns an enum exit_status. */
#pragma once

#include "cli/options.h"
#include "fleet/member.h"

int all_command(const struct options *options);
int agent_command(const struct options *options);

/* With callbacks that tell the console of each attach and refusal. The caller adds on_end. */
struct member_options options_for_members(const struct options *options);
void warn_of_unknown_pods(const struct options *options);
