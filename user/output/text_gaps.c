#include "output/page.h"
#include "output/quantity.h"
#include "output/text_sections.h"
#include "output/vocabulary.h"

static void write_losses(FILE *out, const struct jvm_report *jvm)
{
    bool any = jvm->folded_objects;

    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        any |= jvm->lost[loss] > 0;
    page_print(out, 0, 0, "Lost:%s", any ? "" : " nothing");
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

void text_write_gaps(FILE *out, const struct jvm_report *jvm)
{
    write_losses(out, jvm);
    page_print(out, 0, 0, "Not seen:");
    page_print(out, 2, 2,
               "- Objects made before the attach have no site. Trace while the problem is growing.");
    page_print(out, 2, 2, "- Objects without a finalize() method are not traced. Use a heap dump for those.");
    if (jvm->total.live && !jvm->old_collections)
        page_print(out, 2, 2, "- No collection %s, so some live objects may be garbage. Trace for longer.",
                   jvm->collections ? "examined old objects" : "has run");
}
