/* The kernel side for HotSpot: one object, loaded once for each JVM and specialised by `settings` and
 * `layout`.
 *
 *   jvm/         how HotSpot lays out code, frames and objects; user space compiles these too
 *   capture/     a new object gets an id, a stack id and an entry
 *   follow/      what each collector did with them
 *   ../capture/, ../follow/   the parts of those two that no runtime differs in
 *   ../table/    the entries, and the passes that rewrite them
 *   ../budget/   what all of that costs the JVM, and when it must stop
 *
 * What Linux 6.1 refuses, by the words in its log:
 *
 *   Invalid size                       a static struct that clang splits up: leave out `static`
 *   invalid size of register fill      a struct with padding, copied from the stack: widen its last field
 *   type=mem expected=fp               a map's key behind a global function's argument: copy it to the stack
 *   dereference of modified ctx ptr    a choice of two registers: load both first, behind barrier_var
 */
#include "bpf/capture/native.bpf.h"
#include "bpf/hotspot/capture/allocations.bpf.h"
#include "bpf/hotspot/capture/finalizable.bpf.h"
#include "bpf/hotspot/capture/sampled.bpf.h"
#include "bpf/hotspot/follow/concurrent/shenandoah.bpf.h"
#include "bpf/hotspot/follow/concurrent/z.bpf.h"
#include "bpf/hotspot/follow/exhaustion.bpf.h"
#include "bpf/hotspot/follow/paused/pauses.bpf.h"
#include "bpf/hotspot/follow/safepoints.bpf.h"

/* The kernel keeps some helpers that we need for programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
