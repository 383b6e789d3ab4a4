/* The kernel side for OpenJ9: one object, loaded once for each JVM and specialised by `settings` and
 * `layout`. Its folders are those of bpf/hotspot/probes.bpf.c, which also says what older kernels refuse. */
#include "bpf/capture/native.bpf.h"
#include "bpf/openj9/capture/finalizable.bpf.h"
#include "bpf/openj9/capture/sampled.bpf.h"
#include "bpf/openj9/follow/dumps.bpf.h"
#include "bpf/openj9/follow/pauses.bpf.h"

/* The kernel keeps some helpers that we need for programs under a GPL-compatible licence. */
char LICENSE[] SEC("license") = "Dual BSD/GPL";
