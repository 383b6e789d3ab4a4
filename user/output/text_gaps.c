#include "output/page.h"
#include "output/quantity.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

static void write_losses(FILE *out, const struct jvm_report *jvm)
{
    bool any = jvm->folded_objects;

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        any |= jvm->lost[loss] > 0;
    if (any)
        page_print(out, 0, 0, "Gaps in this trace:");
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        const struct loss_words *words = loss_words(loss);

        if (jvm->lost[loss])
            page_print(out, 2, 2, "- %s %s. %s", counted_text(jvm->lost[loss], words->noun).text,
                       words->cause, words->remedy);
    }
    if (jvm->folded_objects)
        page_print(
            out, 2, 2,
            "- %s counted under <other sites>, because there were too many distinct sites. Trace for a "
            "shorter time (-d).",
            counted_text(jvm->folded_objects, "object").text);
}

static void write_sampling(FILE *out, const struct jvm_report *jvm)
{
    const struct sampling *sampling = &jvm->sampling;
    bool is_openj9 = identity_is_openj9(&jvm->identity);

    if (sampling->state == SAMPLING_UNAVAILABLE && is_openj9)
        page_print(out, 2, 2,
                   "- Allocations are not sampled under this policy, so a leak in the heap gets its holder "
                   "and no line. The default policy, gencon, has both.");
    else if (sampling->state == SAMPLING_UNAVAILABLE)
        page_print(out, 2, 2,
                   "- This JDK build cannot be sampled, so only objects with a finalize() method are traced. "
                   "Update the JDK.");
    if (sampling->state != SAMPLING_ON)
        return;
    if (sampling_is_scarce(sampling))
        page_print(
            out, 2, 2,
            "- Samples are scarce (%s for %s allocated), so a small leak%s can hide. Trace for longer%s.",
            count_text(sampling->kept).text,
            bytes_text(sampling->covered_bytes + sampling->missed_bytes).text, jvm->survey ? "'s line" : "",
            sampling->has_no_buffers || is_openj9
                ? ""
                : ", or start the JVM with -XX:TLABSize=64k -XX:-ResizeTLAB");
    if (sampling_misses_much(sampling))
        page_print(out, 2, 2,
                   "- %s of that went unsampled, in threads that soon ended or fell idle. "
                   "What they leak is missed or reads low.",
                   bytes_text(sampling->missed_bytes).text);
    if (sampling->refills_unseen)
        page_print(out, 2, 2,
                   "- On this JVM, some compiled code allocates unseen. Start it with -XX:-FastTLABRefill.");
}

static void write_class_tracing(FILE *out, const struct jvm_report *jvm)
{
    if (jvm->filtered && !jvm->identity.traces_allocations)
        page_print(out, 2, 2, "- Classes without finalize() are sampled, even under --class.%s",
                   identity_is_openj9(&jvm->identity)
                       ? ""
                       : " -XX:+DTraceAllocProbes makes them exact, on JVMs built with DTrace support; "
                         "others refuse to start with it.");
    if (jvm->identity.traces_allocations || jvm->identity.traces_constructors)
        page_print(out, 2, 2,
                   "- The DTrace probes add 2 microseconds or more to every %s while they are attached.",
                   !jvm->identity.traces_constructors ? "allocation"
                   : jvm->identity.traces_allocations ? "allocation and call"
                                                      : "call");
}

void text_write_gaps(FILE *out, const struct jvm_report *jvm)
{
    write_losses(out, jvm);
    page_print(out, 0, 0, "Notes:");
    if (jvm->unsurveyed_because)
        page_print(out, 2, 2, "- The latest survey of the heap failed: %s", jvm->unsurveyed_because);
    if (jvm->identity.no_probes_because) {
        page_print(out, 2, 2, "- " WITHOUT_PROBES ": %s", jvm->identity.no_probes_because);
        return;
    }
    if (jvm->identity.symbols_wanted) {
        page_print(out, 2, 2,
                   "- No line can be named for the heap, direct memory or classes, as libjvm.so is stripped "
                   "of its symbols. %s",
                   jvm->identity.symbols_wanted);
        return;
    }
    if (jvm->identity.unfollowed_because)
        page_print(out, 2, 2,
                   "- Objects were not followed, as %s. The busiest line is often not the leaking one.",
                   jvm->identity.unfollowed_because);
    page_print(out, 2, 2,
               "- Objects made before the attach have no site. Trace while the problem is growing.");
    if (jvm->total.live && !jvm->old_collections && !jvm->survey)
        page_print(out, 2, 2, "- No collection %s, so some live objects may be garbage. Trace for longer.",
                   jvm->collections ? "examined old objects" : "has run");
    for (enum resource resource = FIRST_RESOURCE; resource < RESOURCE_COUNT; resource++) {
        if (jvm->identity.untraced_because[resource])
            page_print(out, 2, 2, "- %s not traced: %s", resource_row(resource)->subject,
                       jvm->identity.untraced_because[resource]);
    }
    write_sampling(out, jvm);
    write_class_tracing(out, jvm);
}
