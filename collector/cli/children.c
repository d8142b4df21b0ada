#include "cli/children.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/message.h"
#include "base/proc.h"

struct search {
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

static int try_process(pid_t pid, void *context)
{
    struct search *search = context;
    pid_t parent = proc_parent(pid);
    struct stat ours;
    struct stat theirs;

    search->found += is_named(search->target, parent) && !is_named(search->target, pid) &&
                     stat_program(pid, &ours) && stat_program(parent, &theirs) &&
                     ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
    return 0;
}

bool children_hint(const struct target_options *target)
{
    struct search search = {.target = target};

    if (target_is_pids_alone(target))
        proc_visit(try_process, &search);
    if (search.found)
        message_note("-p leaves out %zu Python child process%s; try --children", search.found,
                     search.found == 1 ? "" : "es");
    return search.found > 0;
}
