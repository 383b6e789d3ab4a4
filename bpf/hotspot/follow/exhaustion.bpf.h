/* The JVM's own word that its heap has run out. */
#pragma once

#include "bpf/budget/meter.bpf.h"

/* report_java_out_of_memory(message): "Java heap space" and "GC overhead limit exceeded" are about the heap.
 */
PROBE(on_out_of_memory)
{
    char initial = (char)read_word(argument(regs, 0));

    if (initial == 'J' || initial == 'G')
        state.ran_out_ns = hit->time_ns;
}
