#include "sources/counts/spool/unannounced.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "base/text.h"

/* Any process of the machine. */
struct seen {
    pid_t pid;
    bool is_ours;
    bool announced; /* under this or an earlier program */
    uint64_t round; /* the last look that found it */
    uint64_t stack; /* which differs after an exec */
    uint64_t looks; /* at this program */
    UT_hash_handle hh;
};

struct unannounced {
    struct unannounced_plan plan;
    struct seen *table;
    uint64_t round;
};

static struct seen *find(const struct unannounced *unannounced, pid_t pid)
{
    struct seen *seen;

    HASH_FIND_INT(unannounced->table, &pid, seen);
    return seen;
}

static struct seen *add(struct unannounced *unannounced, pid_t pid, bool is_ours)
{
    struct seen *seen = memory_alloc(1, sizeof(*seen));

    *seen = (struct seen){pid, is_ours, .round = unannounced->round};
    HASH_ADD_INT(unannounced->table, pid, seen);
    return seen;
}

static void forget(struct unannounced *unannounced, struct seen *seen)
{
    HASH_DEL(unannounced->table, seen); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(seen);
}

static void suspect_python(const struct unannounced *unannounced, pid_t pid,
                           const struct python *python, bool has_probes)
{
    char why[MISSED_WORDS_SIZE], name[PYTHON_NAME_SIZE];

    if (has_probes)
        snprintf(why, sizeof(why),
                 "%s (%s) is left out: it handed over no counts; without BPF it must have this "
                 "vmtally's probes or agent, and keep our user, /dev/shm and `ulimit -m`",
                 python->path, python_name(python, name));
    else
        missed_words(python, true, why);
    missed_suspect(unannounced->plan.missed, pid, why);
}

struct unannounced *unannounced_new(const struct unannounced_plan *plan)
{
    struct unannounced *unannounced = memory_alloc(1, sizeof(*unannounced));
    struct python python;

    add(unannounced, plan->command, true);
    unannounced->plan = *plan;
    if (!identify_program(plan->program, &python))
        suspect_python(unannounced, plan->command, &python, python.patched);
    return unannounced;
}

void unannounced_free(struct unannounced *unannounced)
{
    while (unannounced && unannounced->table)
        forget(unannounced, unannounced->table);
    free(unannounced);
}

/* A process of another PID namespace announces itself under an alias. */
static bool shares_our_pids(pid_t pid)
{
    struct stat ours, theirs;
    char path[32];

    snprintf(path, sizeof(path), "/proc/%d/ns/pid", pid);
    return !stat("/proc/self/ns/pid", &ours) && !stat(path, &theirs) &&
           ours.st_ino == theirs.st_ino;
}

/* Its name is all that we may know of another user's process. */
static void suspect_by_name(const struct unannounced *unannounced, const struct seen *seen)
{
    char name[32], why[192];

    if (seen->announced || proc_field(seen->pid, "status", "Name:", name, sizeof(name)) ||
        !text_starts_with(name, "python"))
        return;
    snprintf(why, sizeof(why),
             "a process named %s is left out: it ran as another user; run "
             "vmtally with sudo",
             name);
    missed_suspect(unannounced->plan.missed, seen->pid, why);
}

static void examine(const struct unannounced *unannounced, struct seen *seen)
{
    struct proc_stat before, after;
    struct python python;
    bool has_probes;
    int err;

    if (proc_stat(seen->pid, &before) || before.is_fork)
        return;
    seen->looks = before.stack == seen->stack ? seen->looks + 1 : 1;
    seen->stack = before.stack;
    /* A libpython is loaded soon after the exec, if at all, so we look ever less often. */
    if (seen->looks & (seen->looks - 1))
        return;
    err = identify_process(seen->pid, &python);
    if (err == -EACCES || err == -EPERM)
        suspect_by_name(unannounced, seen);
    /* A list of mappings is cut short by an exec or an exit. */
    if (err || proc_stat(seen->pid, &after) || !after.stack || after.stack != before.stack)
        return;
    has_probes = python.patched || python.agent;
    if (!(has_probes && seen->announced) && shares_our_pids(seen->pid))
        suspect_python(unannounced, seen->pid, &python, has_probes);
}

/* An orphan is known by the spool's address, and one that has lost that by its parent. */
static bool is_ours(const struct unannounced *unannounced, pid_t pid)
{
    const struct seen *parent = find(unannounced, proc_parent(pid));

    return (parent && parent->is_ours) || spool_has_marked(unannounced->plan.spool, pid);
}

static int look_at(pid_t pid, void *context)
{
    struct unannounced *unannounced = context;
    struct seen *seen = find(unannounced, pid) ?: add(unannounced, pid, is_ours(unannounced, pid));

    seen->round = unannounced->round;
    if (seen->is_ours && !copies_await(unannounced->plan.copies, pid))
        examine(unannounced, seen);
    return 0;
}

void unannounced_look(struct unannounced *unannounced)
{
    struct seen *seen, *next;

    unannounced->round++;
    proc_visit(look_at, unannounced);
    HASH_ITER (hh, unannounced->table, seen, next) {
        if (seen->round != unannounced->round)
            forget(unannounced, seen);
    }
}

void unannounced_clear(struct unannounced *unannounced, pid_t pid)
{
    struct seen *seen = find(unannounced, pid) ?: add(unannounced, pid, true);

    seen->is_ours = seen->announced = true;
    missed_clear(unannounced->plan.missed, pid);
}
