/* What depends on the processor, for both sides. Each file in arch/ gives the same names. What only user
 * space needs is behind user/target/arch.h. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#if defined(__TARGET_ARCH_x86)
#include "bpf/arch/x86_64.h"
#elif defined(__TARGET_ARCH_arm64)
#include "bpf/arch/arm64.h"
#else
#error "jleakbpf builds only for x86-64 and arm64"
#endif
