/* The kernel side: one object, loaded once for each JVM and specialised by `settings`.
 *
 *   jvm/       how HotSpot lays out code, frames and objects; user space compiles these too
 *   capture/   a new object gets an id, a stack id and an entry
 *   table/     the entries, and the passes that rewrite them
 *   follow/    what each collector did with them
 *   budget/    what all of that costs the JVM, and when it must stop
 */
#include "bpf/capture/allocations.bpf.h"
#include "bpf/capture/finalizable.bpf.h"
#include "bpf/capture/native.bpf.h"
#include "bpf/capture/sampled.bpf.h"
#include "bpf/follow/concurrent/shenandoah.bpf.h"
#include "bpf/follow/concurrent/z.bpf.h"
#include "bpf/follow/exhaustion.bpf.h"
#include "bpf/follow/paused/pauses.bpf.h"
#include "bpf/follow/safepoints.bpf.h"

/* The kernel keeps some helpers that we need for programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
