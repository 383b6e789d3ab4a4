#include "output/diff_accounts.h"

#include "output/page.h"
#include "output/vocabulary.h"

static uint64_t used_by_all(const struct report *report, enum account_kind kind)
{
    uint64_t used = 0;

    for (guint i = 0; i < report->jvms->len; i++)
        used += g_array_index(report->jvms, struct jvm_report, i).gauges.accounts[kind].used;
    return used;
}

/* Only a process that was mapped was gauged at all. Without that, a missing figure is unknown and not zero.
 */
void diff_write_accounts(FILE *out, const struct report *before, const struct report *after)
{
    bool are_gauged =
        used_by_all(before, ACCOUNT_PROCESS_MEMORY) && used_by_all(after, ACCOUNT_PROCESS_MEMORY);
    guint shown = 0;

    for (enum account_kind kind = FIRST_GAUGED_ACCOUNT; kind < ACCOUNTS; kind++) {
        uint64_t first = used_by_all(before, kind), second = used_by_all(after, kind);
        uint64_t change = MAX(first, second) - MIN(first, second);

        if ((double)change < account_row(kind)->floor || (!are_gauged && (!first || !second)))
            continue;
        if (!shown++)
            fputs("\nAccounts that changed:\n", out);
        page_print(out, 2, 4, "%c%s  %s: %s -> %s", second > first ? '+' : '-',
                   amount_text(kind, change).text, account_row(kind)->title, amount_text(kind, first).text,
                   amount_text(kind, second).text);
    }
}
