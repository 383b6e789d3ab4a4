#include "trace/plan.h"

#include "target/instructions.h"

struct plan plan_new(void)
{
    return (struct plan){.probes = g_array_new(FALSE, FALSE, sizeof(struct planned_probe)),
                         .libraries = g_ptr_array_new_with_free_func((GDestroyNotify)library_free)};
}

void plan_clear(struct plan *plan)
{
    g_clear_pointer(&plan->layout, g_free);
    g_clear_pointer(&plan->probes, g_array_unref);
    g_clear_pointer(&plan->libraries, g_ptr_array_unref);
}

void plan_add(struct plan *plan, struct planned_probe probe)
{
    for (guint i = 0; i < plan->probes->len; i++) {
        const struct planned_probe *known = &g_array_index(plan->probes, struct planned_probe, i);

        if (known->library == probe.library && known->file_offset == probe.file_offset &&
            known->cookie.crew == probe.cookie.crew && g_str_equal(known->program, probe.program))
            return;
    }
    probe.cookie.trap_ns = instruction_trap_ns(probe.library, probe.file_offset);
    g_array_append_val(plan->probes, probe);
}
