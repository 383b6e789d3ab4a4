/* Reading every process's memory map twice a second would cost more than the tracing. So a process is looked
 * into while it is new or has just run another program, and ever more seldom after that. */
#include "fleet/discovery.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "target/placement.h"
#include "target/process.h"
#include "target/process_list.h"

#define YOUNG_S 5.0
#define LONGEST_REST_S 60.0
#define POD_PATIENCE_S 1.0
#define POD_PATIENCE_WITH_RULES_S 30.0 /* better late than in an excluded pod */

struct sighting {
    ino_t folder; /* another process with this pid gets another */
    dev_t program_device;
    ino_t program;
    double since_s, next_look_s, jvm_since_s;
    struct process *settled; /* a JVM that was given or turned away: it tells when the pid is free again */
    guint scan;
    bool has_no_program; /* as a kernel thread */
};

struct discovery {
    struct finder finder;
    const struct selection_rules *rules;
    GHashTable *sightings; /* by pid */
    guint scan;
};

static void free_sighting(gpointer data)
{
    process_free(((struct sighting *)data)->settled);
    g_free(data);
}

static double next_look_s(const struct sighting *sighting)
{
    double age_s = now_s() - sighting->since_s;

    return age_s < YOUNG_S ? 0 : now_s() + MIN(age_s, LONGEST_REST_S);
}

static bool is_due(struct sighting *sighting, const struct listed_process *process)
{
    char path[sizeof("/proc/2147483647/exe")];
    struct stat program;

    if (sighting->settled && process_is_alive(sighting->settled))
        return false;
    g_snprintf(path, sizeof(path), "/proc/%d/exe", process->pid);
    if (sighting->has_no_program && sighting->folder == process->folder && now_s() < sighting->next_look_s)
        return false;
    sighting->has_no_program = stat(path, &program) != 0;
    if (sighting->has_no_program) {
        if (sighting->folder != process->folder)
            sighting->since_s = now_s();
        sighting->folder = process->folder;
        sighting->program = 0;
        sighting->next_look_s = next_look_s(sighting);
        return false;
    }
    if (sighting->settled || sighting->folder != process->folder || sighting->program != program.st_ino ||
        sighting->program_device != program.st_dev) {
        process_free(sighting->settled);
        *sighting = (struct sighting){process->folder, program.st_dev, program.st_ino, .since_s = now_s(),
                                      .scan = sighting->scan};
    }
    return now_s() >= sighting->next_look_s;
}

static bool is_matching_jvm(const struct selection_rules *rules, pid_t pid)
{
    return process_matches(pid, rules->match) && process_runs_jvm(pid);
}

static bool is_wanted(const struct selection_rules *rules, struct sighting *sighting, pid_t pid)
{
    double patience_s = selection_needs_pod(rules) ? POD_PATIENCE_WITH_RULES_S : POD_PATIENCE_S;
    struct placement placement;
    struct names *names;
    bool is_admitted;

    if (!is_matching_jvm(rules, pid)) {
        sighting->next_look_s = next_look_s(sighting);
        return false;
    }
    names = names_new();
    placement = placement_of(pid, names);
    sighting->jvm_since_s = sighting->jvm_since_s ?: now_s();
    if (!placement_is_incomplete(&placement) || now_s() - sighting->jvm_since_s >= patience_s)
        sighting->settled = process_open(pid, NULL);
    is_admitted = sighting->settled && selection_admits(rules, &placement);
    names_free(names);
    return is_admitted;
}

/* The pid may have called exec since it was looked into. Then it is left to the next scan. */
static struct process *open_settled(const struct selection_rules *rules, struct sighting *sighting, pid_t pid)
{
    struct process *process = process_open(pid, NULL);

    if (process && is_matching_jvm(rules, pid) && process_is_alive(sighting->settled))
        return process;
    process_free(process);
    g_clear_pointer(&sighting->settled, process_free);
    return NULL;
}

static gboolean is_gone(G_GNUC_UNUSED gpointer pid, gpointer sighting, gpointer discovery)
{
    return ((struct sighting *)sighting)->scan != ((struct discovery *)discovery)->scan;
}

static GPtrArray *scan(struct finder *finder)
{
    struct discovery *discovery = (struct discovery *)finder;
    g_autoptr(GArray) processes = process_list();
    GPtrArray *found = g_ptr_array_new();

    discovery->scan++;
    for (guint i = 0; i < processes->len; i++) {
        const struct listed_process *process = &g_array_index(processes, struct listed_process, i);
        struct sighting *sighting = g_hash_table_lookup(discovery->sightings, GINT_TO_POINTER(process->pid));
        struct process *jvm;

        if (!sighting)
            g_hash_table_insert(discovery->sightings, GINT_TO_POINTER(process->pid),
                                sighting = g_new0(struct sighting, 1));
        sighting->scan = discovery->scan;
        if (is_due(sighting, process) && is_wanted(discovery->rules, sighting, process->pid) &&
            (jvm = open_settled(discovery->rules, sighting, process->pid)))
            g_ptr_array_add(found, jvm);
    }
    g_hash_table_foreach_remove(discovery->sightings, is_gone, discovery);
    return found;
}

static void free_discovery(struct finder *finder)
{
    g_hash_table_unref(((struct discovery *)finder)->sightings);
    g_free(finder);
}

struct finder *discovery_new(const struct selection_rules *rules)
{
    return g_memdup2(
        &(struct discovery){
            {scan, free_discovery, -1}, rules, g_hash_table_new_full(NULL, NULL, NULL, free_sighting), 0},
        sizeof(struct discovery));
}
