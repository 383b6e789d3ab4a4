#include "cli/progress.h"

#include "cli/console.h"
#include "output/quantity.h"
#include "output/summary.h"
#include "output/text.h"
#include "output/vocabulary.h"
#include "target/kernel.h"

void progress_announce(const struct ledger *ledger, const struct options *options)
{
    const struct jvm_identity *jvm = &ledger_history(ledger)->identity;

    console_say("Tracing pid %d (Java %s, %s)%s%s. Ctrl-C stops and prints the report.", jvm->pid,
                jvm->java_version, jvm->collector, options->duration_s ? " for " : "",
                options->duration_s ? duration_text(options->duration_s).text : "");
    if (jvm->no_probes_because)
        console_say(WITHOUT_PROBES ": %s", jvm->no_probes_because);
}

void progress_note_refusal(void)
{
    g_autoptr(GError) refusal = NULL;

    if (!kernel_check(&refusal))
        console_say(WITHOUT_PROBES ": %s", refusal->message);
}

bool progress_first_look(const struct ledger *ledger)
{
    if (ledger_history(ledger)->latest.queue.read_at_s < 0)
        return false;

    struct report *report = report_new();

    console_clear_status();
    text_write_first_look(stderr, report_add_jvm(report, ledger, NULL));
    report_free(report);
    return true;
}

void progress_show_status(const struct jvm_report *jvm)
{
    g_autofree char *sentence = summary_sentence(jvm);

    if (jvm_verdict(jvm) != VERDICT_OK || jvm_has_suspect(jvm) || jvm->heap.ran_out_at_s)
        console_status("%s | %s", duration_text(jvm->duration_s).text, sentence);
    else
        console_status("%s | %.*s | heap %s of %s | %s", duration_text(jvm->duration_s).text,
                       (int)strcspn(sentence, ":;,"), sentence, bytes_text(heap_held_bytes(jvm)).text,
                       bytes_text(jvm->identity.heap_max_bytes).text,
                       counted_text(jvm_surveys(jvm), "survey").text);
}
