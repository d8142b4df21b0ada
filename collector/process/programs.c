#include "process/programs.h"

#include <stdio.h>

#include <vmtally/versions.h>

#include "agent/identify.h"
#include "process/script.h"
#include "target/cgroup.h"

#define GENERATIONS_LIMIT 32

struct process *programs_find(const struct processes *processes, const struct program_id *id)
{
    struct process *process = processes_find(processes, (pid_t)id->pid);

    return process && memcmp(&process->program.id, id, sizeof(*id)) == 0 ? process : NULL;
}

static void end_program(struct process *process)
{
    process->has_run_python |= process_runs_python(process);
    process->program.has_ended = true;
}

static void forget_program(struct program *program)
{
    for (size_t i = 0; i < SOURCES_LIMIT; i++)
        free(program->states[i]);
    free(program->executable);
    free(program->script);
    *program = (struct program){0};
}

/* The process goes on to another program or, if `is_new`, leaves its PID to another process. */
static struct process *begin_program(struct processes *processes, pid_t pid, bool is_new)
{
    struct process *process = processes_enter(processes, pid);

    if (process->program.is_followed) {
        end_program(process);
        if (is_new)
            processes_renew(processes, process);
    }
    forget_program(&process->program);
    process->program.is_followed = true;
    return process;
}

bool program_identify(struct process *process)
{
    struct program *program = &process->program;
    struct python python;

    if (!program->is_python && !program->is_identified && !program->has_ended)
        program->is_python = !identify_process(process->pid, &python) && !python.pypy;
    program->is_identified = true;
    return program->is_python;
}

struct start {
    struct processes *processes;
    struct filter *filter;
};

static int add_running(pid_t pid, void *context)
{
    const struct start *start = context;

    if (filter_has(start->filter, (__u32)pid) &&
        (!start->filter->cgroup || cgroup_may_hold(start->filter->cgroup, pid)))
        proc_cpu_time(pid, &begin_program(start->processes, pid, true)->program.clock_ns);
    return 0;
}

static int names_python(const struct mapping *mapping, void *context)
{
    (void)context;
    return strstr(mapping->path, "python") != NULL;
}

void programs_start(struct processes *processes, struct filter *filter)
{
    proc_visit(add_running, &(struct start){processes, filter});
    /* Identifying opens every library, which is too slow for all the processes of a machine. */
    FOR_EACH_PROCESS (processes) {
        process->program.has_joined = true;
        if (process->program.is_followed &&
            proc_visit_mappings(process->pid, names_python, NULL) > 0)
            program_identify(process);
    }
}

static char *script_of(const struct processes *processes, const struct python_record *record)
{
    char room[PATH_NAMES_SIZE + 1];
    const char *folder = monitor_join_names(record->folder.names, record->folder.size, room);
    struct script script = record->executable.size
                               ? script_of_arguments((pid_t)record->program.pid, record->arguments,
                                                     record->arguments_size, folder)
                               : script_of_process((pid_t)record->program.pid);
    pid_t pid = (pid_t)record->parent;

    for (int i = 0; script.is_worker && pid && i < GENERATIONS_LIMIT; i++, pid = proc_parent(pid)) {
        const struct process *known = processes_find(processes, pid);
        struct script parents = known && known->program.script
                                    ? (struct script){memory_strdup(known->program.script), false}
                                    : script_of_process(pid);

        if (!parents.name)
            break;
        free(script.name);
        script = parents;
    }
    return script.name;
}

struct process *programs_announce(struct processes *processes, const struct python_record *record,
                                  bool *was_python)
{
    struct process *process = processes_enter(processes, (pid_t)record->program.pid);
    struct program *program = &process->program;
    char room[PATH_NAMES_SIZE + 1];

    if (programs_find(processes, &record->program))
        return NULL;
    /* Either is so only if the ring had no room for a change. */
    if (!program->is_followed || program->executable)
        begin_program(processes, process->pid,
                      program->id.started_ns != record->program.started_ns);
    *was_python = program->is_python;
    program->is_python = process->has_run_python = true;
    program->is_denied = false;
    program->id = record->program;
    program->python = record->python;
    program->is_readable = record->verdict == PYTHON;
    program->executable = record->executable.size
                              ? memory_strdup(monitor_join_names(record->executable.names,
                                                                 record->executable.size, room))
                              : proc_executable(process->pid);
    free(program->script);
    program->script = processes->by & BY_SCRIPT ? script_of(processes, record) : NULL;
    if (program->is_readable)
        processes_admit(processes, process);
    return process;
}

struct process *programs_change(struct processes *processes, const struct process_record *record)
{
    struct process *process = processes_find(processes, (pid_t)record->program.pid);
    const struct process *parent = processes_find(processes, (pid_t)record->parent);
    bool is_running = process && program_is_running(&process->program);
    bool is_announced = process && programs_find(processes, &record->program);

    if (record->change == PROCESS_ENDED) {
        if (is_running)
            end_program(process);
        return NULL;
    }
    /* It has moved within the cgroup, or an event has come between its exec and this record. */
    if (is_running && (record->change == PROCESS_JOINED || is_announced))
        return NULL;
    /* Otherwise it is back in the cgroup, and will not be announced again. */
    if (!is_announced) {
        process = begin_program(processes, (pid_t)record->program.pid,
                                !is_running || record->change == PROCESS_FORKED);
        process->program.is_python =
            record->is_named_python || (parent && parent->program.is_python);
    }
    process->program.has_ended = false;
    process->program.has_joined = record->change == PROCESS_JOINED;
    process->program.clock_ns = record->cpu_ns;
    return process;
}

void programs_read_clocks(struct processes *processes)
{
    FOR_EACH_PROCESS (processes) {
        struct program *program = &process->program;

        program->is_gone = program->is_followed && !proc_cpu_time(process->pid, &program->clock_ns);
    }
}

static void forget_programs(struct processes *processes, bool all)
{
    struct process *process, *next;

    HASH_ITER (hh, processes->table, process, next) {
        if (all || process->program.is_gone) {
            end_program(process);
            forget_program(&process->program);
            processes_prune(processes, process);
        }
    }
}

void programs_sweep(struct processes *processes)
{
    forget_programs(processes, false);
}

void programs_clear(struct processes *processes)
{
    forget_programs(processes, true);
}

struct key programs_key(const struct processes *processes, struct process *process, uint64_t cgroup)
{
    struct program *program = &process->program;

    processes_name_cgroup(processes, process->pid, cgroup, &process->cgroup);
    if (processes->by & BY_SCRIPT && !program->script)
        program->script = script_of_process(process->pid).name;
    return processes_key(processes, process->pid, &process->cgroup, program->script);
}

void program_describe(const struct program *program, struct result *result)
{
    char room[PYTHON_VERSION_SIZE];
    const char *version = python_spell_version(program->python.version, room);

    if (program->is_readable) {
        result_add_interpreter(result, program->executable, version, "");
        return;
    }
    result_warn(result, PROBLEM_OLD_INTERPRETER,
                "the time of %s is at no place: its version is %s, and sampling needs a release of "
                "CPython 3.%d to 3.%d",
                program->executable, version, VMT_OLDEST_MINOR, VMT_NEWEST_MINOR);
}
