#include "target/missed.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "agent/check.h"
#include "agent/files.h"
#include "base/array.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"

#define FILES_LIMIT 1024
#define UPDATE_PERIOD SECOND
#define START_UP (5 * SECOND)            /* on a machine that is very busy */
#define START_UP_CPU (200 * MILLISECOND) /* ten times the usual */
#define SETTLE_PAUSE_US 2000

struct file {
    struct file_version version;
    struct python *python; /* NULL for any other program */
    UT_hash_handle hh;
};

enum stage {
    STARTING,
    UNDER_WAY, /* it has slept or worked as no start-up does, though it may yet load the agent */
    OVERDUE,
    GONE,
};

struct suspect {
    pid_t pid;
    enum stage stage; /* at the last look */
    uint64_t exec;    /* as in a monitor_record, or 0 if it was found in another way */
    uint64_t stack;   /* once it is overdue; an exec changes it */
    uint64_t since;
    uint64_t cpu_ns; /* that it had used by then */
    char *warning;   /* NULL if it has the agent; it may yet map a libpython, for an extension */
    UT_hash_handle hh;
};

struct missed {
    struct missed_plan plan;
    struct file *files;
    struct suspect *suspects;
    uint64_t updated;
    bool may_have_forks; /* one has gone since we last looked for them */
};

struct missed *missed_new(const struct missed_plan *plan)
{
    struct missed *missed = memory_alloc(1, sizeof(*missed));

    *missed = (struct missed){.plan = *plan};
    return missed;
}

static void forget(struct missed *missed, struct suspect *suspect)
{
    HASH_DEL(missed->suspects, suspect); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(suspect->warning);
    free(suspect);
}

void missed_free(struct missed *missed)
{
    struct file *file = missed ? missed->files : NULL;

    if (!missed)
        return;
    while (missed->suspects)
        forget(missed, missed->suspects);
    HASH_CLEAR(hh, missed->files);
    for (struct file *next; file; file = next) {
        next = file->hh.next;
        free(file->python);
        free(file);
    }
    free(missed);
}

const char *missed_words(const struct python *python, bool launched, char why[MISSED_WORDS_SIZE])
{
    char name[PYTHON_NAME_SIZE];
    const char *reason = "ran without vmtally's agent; run `vmtally preload` on it or its venv";

    if (!python_takes_agent(python))
        reason = VMT_AGENT_UNFIT;
    else if (files_library(why))
        reason = NO_AGENT;
    else if (launched)
        reason = "ran without vmtally's agent; keep PYTHONPATH and drop -I, -E and -S, or for all "
                 "but -S run `vmtally preload` on it or its venv";
    snprintf(why, MISSED_WORDS_SIZE, "%s (%s) is left out of the counts: it %s", python->path,
             python_name(python, name), reason);
    return why;
}

static uint64_t cpu_time(pid_t pid)
{
    uint64_t ns;

    return proc_cpu_time(pid, &ns) ? ns : 0;
}

static struct suspect *find(const struct missed *missed, pid_t pid)
{
    struct suspect *suspect;

    HASH_FIND_INT(missed->suspects, &pid, suspect);
    return suspect;
}

static struct suspect *find_or_add(struct missed *missed, pid_t pid)
{
    struct suspect *suspect = find(missed, pid);

    if (suspect)
        return suspect;
    suspect = memory_alloc(1, sizeof(*suspect));
    *suspect = (struct suspect){pid, .since = clock_now(), .cpu_ns = cpu_time(pid)};
    HASH_ADD_INT(missed->suspects, pid, suspect);
    return suspect;
}

static struct suspect *set_warning(struct missed *missed, pid_t pid, const char *warning,
                                   uint64_t exec)
{
    struct suspect *suspect = find_or_add(missed, pid);

    free(suspect->warning);
    suspect->warning = warning ? memory_strdup(warning) : NULL;
    suspect->exec = exec;
    return suspect;
}

void missed_suspect(struct missed *missed, pid_t pid, const char *warning)
{
    set_warning(missed, pid, warning, 0);
}

void missed_clear(struct missed *missed, pid_t pid)
{
    struct suspect *suspect = find(missed, pid);

    if (suspect)
        forget(missed, suspect);
}

/* On a whole machine, the interpreter alone would not say which program it is. */
static void tell(struct missed *missed, struct suspect *suspect)
{
    const struct missed_plan *plan = &missed->plan;
    bool is_over = suspect->stage >= (plan->scope ? GONE : OVERDUE);
    char why[MISSED_WORDS_SIZE + 32];

    if (suspect->warning) {
        snprintf(why, sizeof(why), "process %d: %s", suspect->pid, suspect->warning);
        plan->gap(plan->context, is_over && !plan->scope ? LASTING : PASSING, PROBLEM_LEFT_OUT,
                  plan->scope && suspect->stack ? why : suspect->warning);
        missed->may_have_forks |= is_over && plan->scope;
    }
    if (is_over)
        forget(missed, suspect);
}

void missed_note_exec(struct missed *missed, pid_t pid)
{
    struct suspect *suspect = find(missed, pid);

    if (!suspect)
        return;
    suspect->stage = GONE;
    tell(missed, suspect);
}

void missed_note_fork(struct missed *missed, pid_t pid, pid_t parent)
{
    const struct suspect *original = find(missed, parent);

    if (original && !original->warning)
        set_warning(missed, pid, NULL, original->exec);
}

/* The process may have ended, so the path is also tried as we and its parent see it. */
static struct python *read_python(const struct monitor_record *record, const char *path)
{
    const uint32_t viewers[] = {record->pid, record->parent, (uint32_t)getpid()};
    struct python *python = memory_alloc(1, sizeof(*python));
    char rooted[PATH_NAMES_SIZE + 32];
    int fd = -1;

    for (size_t i = 0; fd < 0 && i < ARRAY_LENGTH(viewers); i++) {
        snprintf(rooted, sizeof(rooted), "/proc/%u/root%s", viewers[i], path);
        fd = open(rooted, O_PATH | O_CLOEXEC);
    }
    if (fd < 0 || identify_file(fd, path, python) || python->patched) {
        free(python);
        python = NULL;
    }
    if (fd >= 0)
        close(fd);
    return python;
}

static const struct python *find_python(struct missed *missed, const struct monitor_record *record,
                                        const char *path)
{
    struct python *python;
    struct file *file;

    HASH_FIND(hh, missed->files, &record->file, sizeof(record->file), file);
    if (file)
        return file->python;
    python = read_python(record, path);
    /* Other files come up again only if they are told of for each process. */
    if (python || (record->kind == MONITOR_DATA && HASH_COUNT(missed->files) < FILES_LIMIT)) {
        file = memory_alloc(1, sizeof(*file));
        *file = (struct file){.version = record->file, .python = python};
        HASH_ADD(hh, missed->files, version, sizeof(file->version), file);
    }
    return python;
}

const struct python *missed_note_load(struct missed *missed, const struct monitor_record *record,
                                      const char *path)
{
    pid_t pid = (pid_t)record->pid;
    const struct suspect *suspect = find(missed, pid), *parent;
    const struct python *python;
    char why[MISSED_WORDS_SIZE];

    if (suspect && suspect->exec && suspect->exec != record->exec)
        missed_note_exec(missed, pid);
    if (path_is_agent(path)) {
        set_warning(missed, pid, NULL, record->exec);
        return NULL;
    }
    python = find_python(missed, record, path);
    if (!python || (python_takes_agent(python) && record->kind != MONITOR_DATA))
        return python;
    parent = find(missed, (pid_t)record->parent);
    if (parent && parent->exec == record->exec)
        missed_note_fork(missed, pid, parent->pid);
    suspect = find(missed, pid);
    if (!suspect || suspect->warning)
        set_warning(missed, pid, missed_words(python, missed->plan.launched, why), record->exec);
    return python;
}

static int is_named_like_python(const struct mapping *mapping, void *unused)
{
    (void)unused;
    return strstr(mapping->path, "python") || strstr(mapping->path, "pypy");
}

/* A start-up waits for nothing but the disk. */
static bool is_under_way(const struct suspect *suspect)
{
    return cpu_time(suspect->pid) > suspect->cpu_ns + START_UP_CPU || !proc_is_busy(suspect->pid);
}

static uint64_t stack_of(pid_t pid)
{
    struct proc_stat stat;

    return proc_stat(proc_living_thread(pid), &stat) ? 0 : stat.stack;
}

/* A list of mappings is cut short by an exec or an exit. */
void missed_note_process(struct missed *missed, pid_t pid, bool is_cpython)
{
    char why[MISSED_WORDS_SIZE];
    struct suspect *suspect;
    struct python python;
    uint64_t stack;

    if (find(missed, pid) ||
        (!is_cpython && proc_visit_mappings(pid, is_named_like_python, NULL) <= 0))
        return;
    stack = stack_of(pid);
    if (identify_process(pid, &python) || python.patched || python.agent || stack_of(pid) != stack)
        return;
    suspect = set_warning(missed, pid, missed_words(&python, missed->plan.launched, why), 0);
    suspect->cpu_ns = 0;
}

static bool is_suspect(const struct suspect *suspect)
{
    return suspect && suspect->warning;
}

/* A fork is not reported. One whose parent is a suspect can wait until that has gone. */
static int note_if_fork(pid_t pid, void *context)
{
    struct missed *missed = context;
    struct proc_stat stat;

    if (!proc_stat(pid, &stat) && stat.is_fork && stat.stack &&
        !is_suspect(find(missed, stat.parent)) && scope_has(missed->plan.scope, pid))
        missed_note_process(missed, pid, false);
    return 0;
}

static enum stage find_stage(const struct missed *missed, struct suspect *suspect)
{
    const struct scope *scope = missed->plan.scope;
    enum stage stage = UNDER_WAY;

    if (!suspect->warning)
        return cpu_time(suspect->pid) ? STARTING : GONE;
    if (!proc_is_running(suspect->pid) || (scope && !scope_has(scope, suspect->pid)) ||
        (suspect->stack && suspect->stack != stack_of(suspect->pid)))
        return GONE;
    if (clock_now() - suspect->since > START_UP)
        stage = OVERDUE;
    else if (suspect->stage == STARTING && !is_under_way(suspect))
        stage = STARTING;
    return stage;
}

/* Before it is first told of: by now it may run another program. And a process that has long had
 * the agent can load a libpython for an extension. */
static void confirm(struct missed *missed, struct suspect *suspect)
{
    uint64_t stack = stack_of(suspect->pid);
    struct python python;

    if (identify_process(suspect->pid, &python))
        suspect->stage = GONE;
    else if (python.agent && suspect->exec)
        forget(missed, suspect);
    else
        suspect->stack = stack;
}

/* Tells of those that have come to a stage. Returns whether any that we knew of at `known` has
 * not. What clears a suspect comes before its end, so we catch up only after looking. */
static bool judge(struct missed *missed, enum stage least, uint64_t known)
{
    struct suspect *suspect, *next;
    bool waits = false;

    HASH_ITER (hh, missed->suspects, suspect, next) {
        suspect->stage = find_stage(missed, suspect);
        if (suspect->stage >= least && suspect->stage != GONE && !suspect->stack)
            confirm(missed, suspect);
    }
    missed->plan.catch_up(missed->plan.context);
    HASH_ITER (hh, missed->suspects, suspect, next) { /* NOLINT(clang-analyzer-unix.Malloc) */
        if (suspect->stage >= least)
            tell(missed, suspect);
        else
            waits |= suspect->warning && suspect->since <= known;
    }
    if (missed->may_have_forks)
        proc_visit(note_if_fork, missed);
    missed->may_have_forks = false;
    return waits;
}

void missed_update(struct missed *missed)
{
    if (clock_now() - missed->updated < UPDATE_PERIOD)
        return;
    missed->updated = clock_now();
    judge(missed, OVERDUE, 0);
}

void missed_settle(struct missed *missed)
{
    uint64_t known;

    missed->plan.catch_up(missed->plan.context);
    known = clock_now();
    while (judge(missed, UNDER_WAY, known))
        usleep(SETTLE_PAUSE_US);
}
