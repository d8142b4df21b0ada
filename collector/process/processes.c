#include "process/processes.h"

#include <unistd.h>

#include "base/proc.h"

struct process *processes_find(const struct processes *processes, pid_t pid)
{
    struct process *process;

    HASH_FIND_INT(processes->table, &pid, process);
    return process;
}

struct process *processes_enter(struct processes *processes, pid_t pid)
{
    struct process *process = processes_find(processes, pid);

    if (!process) {
        process = memory_alloc(1, sizeof(*process));
        process->pid = pid;
        HASH_ADD_INT(processes->table, pid, process);
    }
    return process;
}

void processes_admit(struct processes *processes, struct process *process)
{
    if (!process->is_admitted && processes->by & BY_CODE)
        source_roots_add(&processes->roots, process->pid, targets_command(processes->targets));
    processes->admitted += !process->is_admitted;
    process->is_admitted = process->has_run_python = true;
}

void processes_renew(struct processes *processes, struct process *process)
{
    processes->removed += process->has_run_python;
    process->is_admitted = process->has_run_python = false;
    free(process->cgroup.text);
    process->cgroup = (struct cgroup_name){0};
}

void processes_prune(struct processes *processes, struct process *process)
{
    if (process->account || process->program.is_followed)
        return;
    processes_renew(processes, process);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's links */
    HASH_DEL(processes->table, process);
    free(process);
}

bool process_runs_python(const struct process *process)
{
    const struct program *program = &process->program;

    return process->account ||
           (!program->has_ended && (program->is_python || process->is_admitted));
}

uint64_t processes_running(const struct processes *processes)
{
    uint64_t count = 0;

    FOR_EACH_PROCESS (processes)
        count += process_runs_python(process);
    return count;
}

uint64_t processes_next_interval(struct processes *processes)
{
    uint64_t count = processes->removed;

    FOR_EACH_PROCESS (processes) {
        count += process->has_run_python || process_runs_python(process);
        process->has_run_python = process_runs_python(process);
    }
    processes->removed = 0;
    threads_forget_ended(&processes->threads);
    return count;
}

void processes_name_cgroup(const struct processes *processes, pid_t pid, uint64_t id,
                           struct cgroup_name *name)
{
    char text[PATH_MAX];

    if (!(processes->by & BY_CGROUP) || (name->text && (!id || id == name->id)))
        return;
    targets_name_cgroup(processes->targets, id, pid, text);
    /* Without BPF we may hear of a process only after its end. Few leave COMMAND's cgroup. */
    if (!id && !proc_is_running(pid) && targets_command(processes->targets))
        targets_name_cgroup(processes->targets, 0, getpid(), text);
    free(name->text);
    *name = (struct cgroup_name){id, memory_strdup(text)};
}

struct key processes_key(const struct processes *processes, pid_t pid,
                         const struct cgroup_name *cgroup, const char *script)
{
    return (struct key){
        .by = processes->by & (BY_PROCESS | BY_CGROUP | BY_SCRIPT),
        .pid = (uint32_t)pid,
        .cgroup = cgroup->text,
        .script = script,
    };
}
