#include "count/strays.h"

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

struct strays {
    struct strays_plan plan;
    struct seen *table;
    uint64_t round;
};

static struct seen *find(const struct strays *strays, pid_t pid)
{
    struct seen *seen;

    HASH_FIND_INT(strays->table, &pid, seen);
    return seen;
}

static struct seen *add(struct strays *strays, pid_t pid, bool is_ours)
{
    struct seen *seen = memory_alloc(1, sizeof(*seen));

    *seen = (struct seen){pid, is_ours, .round = strays->round};
    HASH_ADD_INT(strays->table, pid, seen);
    return seen;
}

static void forget(struct strays *strays, struct seen *seen)
{
    HASH_DEL(strays->table, seen); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(seen);
}

static void suspect_python(const struct strays *strays, pid_t pid, const struct python *python,
                           bool has_probes)
{
    char why[MISSED_WORDS_SIZE], name[PYTHON_NAME_SIZE];

    if (has_probes)
        snprintf(why, sizeof(why),
                 "%s (%s) is left out: it handed over no counts; without BPF it must have this "
                 "vmtally's probes or agent, and keep our user, /dev/shm and `ulimit -m`",
                 python->path, python_name(python, name));
    else
        missed_words(python, true, why);
    missed_suspect(strays->plan.missed, pid, why);
}

struct strays *strays_new(const struct strays_plan *plan)
{
    struct strays *strays = memory_alloc(1, sizeof(*strays));
    struct python python;

    add(strays, plan->command, true);
    strays->plan = *plan;
    if (!identify_program(plan->program, &python))
        suspect_python(strays, plan->command, &python, python.patched);
    return strays;
}

void strays_free(struct strays *strays)
{
    while (strays && strays->table)
        forget(strays, strays->table);
    free(strays);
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
static void suspect_by_name(const struct strays *strays, const struct seen *seen)
{
    char name[32], why[192];

    if (seen->announced || proc_field(seen->pid, "status", "Name:", name, sizeof(name)) ||
        !text_starts_with(name, "python"))
        return;
    snprintf(why, sizeof(why),
             "a process named %s is left out: it ran as another user; run "
             "vmtally with sudo",
             name);
    missed_suspect(strays->plan.missed, seen->pid, why);
}

static void examine(const struct strays *strays, struct seen *seen)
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
        suspect_by_name(strays, seen);
    /* A list of mappings is cut short by an exec or an exit. */
    if (err || proc_stat(seen->pid, &after) || !after.stack || after.stack != before.stack)
        return;
    has_probes = python.patched || python.agent;
    if (!(has_probes && seen->announced) && shares_our_pids(seen->pid))
        suspect_python(strays, seen->pid, &python, has_probes);
}

/* An orphan is known by the spool's address, and one that has lost that by its parent. */
static bool is_ours(const struct strays *strays, pid_t pid)
{
    const struct seen *parent = find(strays, proc_parent(pid));

    return (parent && parent->is_ours) || spool_has_marked(strays->plan.spool, pid);
}

static int look_at(pid_t pid, void *context)
{
    struct strays *strays = context;
    struct seen *seen = find(strays, pid) ?: add(strays, pid, is_ours(strays, pid));

    seen->round = strays->round;
    if (seen->is_ours && !senders_await(strays->plan.senders, pid))
        examine(strays, seen);
    return 0;
}

void strays_look(struct strays *strays)
{
    struct seen *seen, *next;

    strays->round++;
    proc_visit(look_at, strays);
    HASH_ITER (hh, strays->table, seen, next) {
        if (seen->round != strays->round)
            forget(strays, seen);
    }
}

void strays_clear(struct strays *strays, pid_t pid)
{
    struct seen *seen = find(strays, pid) ?: add(strays, pid, true);

    seen->is_ours = seen->announced = true;
    missed_clear(strays->plan.missed, pid);
}
