#include "cli/target_checks.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/proc.h"
#include "cli/options.h"
#include "target/binaries.h"

static int add_process(pid_t pid, void *binaries)
{
    const struct binary *binary;
    uint64_t anchor;

    binaries_of_process(binaries, pid, &binary, &anchor);
    return 0;
}

/* What cannot be read now is reported when the run starts. */
static void find_binaries(struct binaries *binaries, const struct target_options *target)
{
    const struct binary *binary;

    if (target->command)
        binaries_of_program(binaries, target->command[0], &binary);
    for (size_t i = 0; i < target->python_count; i++)
        binaries_of_program(binaries, target->pythons[i], &binary);
    for (size_t i = 0; i < target->pid_count; i++)
        add_process(target->pids[i], binaries);
    if (target->all || target->children)
        proc_visit(add_process, binaries);
}

struct search {
    const struct target_options *target;
    struct binaries *binaries; /* found only if there is a term that we do not know */
};

static bool is_declared(const char *term, void *context)
{
    struct search *search = context;

    if (!search->binaries) {
        search->binaries = binaries_new(NULL);
        find_binaries(search->binaries, search->target);
    }
    for (unsigned number = 1; number <= binaries_count(search->binaries); number++) {
        const struct binary *binary = binaries_get(search->binaries, number);

        if (binary && view_options_is_declared(term, (void *)binary->layout))
            return true;
    }
    return false;
}

void target_counters_check(const struct view_options *view, const struct target_options *target)
{
    struct search search = {target, NULL};

    view_options_check(view->view.selection, "", is_declared, &search);
    binaries_free(search.binaries);
}

struct children {
    const struct target_options *target;
    size_t found;
};

static bool is_named(const struct target_options *target, pid_t pid)
{
    for (size_t i = 0; i < target->pid_count; i++) {
        if (target->pids[i] == pid)
            return true;
    }
    return false;
}

static bool stat_program(pid_t pid, struct stat *status)
{
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    return stat(path, status) == 0;
}

static int count_child(pid_t pid, void *context)
{
    struct children *children = context;
    pid_t parent = proc_parent(pid);
    struct stat ours;
    struct stat theirs;

    children->found += is_named(children->target, parent) && !is_named(children->target, pid) &&
                       stat_program(pid, &ours) && stat_program(parent, &theirs) &&
                       ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    return 0;
}

bool children_hint(const struct target_options *target)
{
    struct children children = {.target = target};

    if (target_is_pids_alone(target))
        proc_visit(count_child, &children);
    if (children.found)
        message_note("-p leaves out %zu Python child process%s; try --children", children.found,
                     children.found == 1 ? "" : "es");
    return children.found > 0;
}
