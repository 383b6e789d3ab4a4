#include "cli/progress.h"

#include "cli/console.h"
#include "output/quantity.h"
#include "output/text.h"

void progress_announce(const struct ledger *ledger, const struct options *options)
{
    const struct jvm_identity *jvm = &ledger_history(ledger)->identity;

    console_say("Tracing pid %d (Java %s, %s)%s%s. Ctrl-C stops and prints the report.", jvm->pid,
                jvm->java_version, jvm->collector, options->duration_s ? " for " : "",
                options->duration_s ? duration_text(options->duration_s).text : "");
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

void progress_show_status(const struct ledger *ledger)
{
    const struct history *history = ledger_history(ledger);
    const struct snapshot *latest = &history->latest;
    uint64_t counted = 0, sampled_bytes = 0;

    for (guint i = 0; i < sites_count(history->sites); i++) {
        if (sites_at(history->sites, i)->origin.source == SOURCE_SAMPLED)
            sampled_bytes += history_tally(history, i).live_bytes - history_tally(history, i).young_bytes;
        else
            counted += history_tally(history, i).live;
    }
    console_status(
        "%s | queue %s%s | %s live, %s sampled | %s | %s, %s old", duration_text(latest->time_s).text,
        latest->queue.read_at_s < 0 ? "unread" : count_text(latest->queue.length).text,
        latest->queue.thread.activity == FINALIZER_STUCK ? ", finalizer STUCK" : "", count_text(counted).text,
        bytes_text(sampled_bytes).text, counted_text(sites_count(history->sites), "site").text,
        counted_text(latest->collections, "GC").text, count_text(latest->old_collections).text);
}
