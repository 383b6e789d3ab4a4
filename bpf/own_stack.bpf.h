/* Keeps a probe's locals on the stack of the thread that hit it.
 *
 * From Linux 6.13 (a76ab5731e32) each function of a uprobe program with a frame over 48 bytes has one
 * "private stack" per CPU. Nothing keeps a second thread out of it while the first sleeps or is preempted.
 * A program that contains a tail call is exempt, with all its subprograms and callbacks.
 */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_helpers.h>

/* Every program must begin with this.
 *
 * The kernel notes the tail call before it verifies anything, and later removes it as dead code. So the call
 * needs no arguments, nor the array of programs that 6.1 denies to sleepable ones. It is in assembly because
 * clang would remove it too early. */
static __always_inline void use_own_stack(void)
{
    asm volatile("if %[zero] == 0 goto +1\n"
                 "call %[tail_call]"
                 :
                 : [zero] "r"(0ULL), [tail_call] "i"(BPF_FUNC_tail_call));
}
