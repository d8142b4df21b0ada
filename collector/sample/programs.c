#include "sample/programs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include <vmtally/versions.h>

#include "agent/identify.h"
#include "base/clock.h"
#include "base/proc.h"
#include "sample/script.h"
#include "target/cgroup.h"
#include "target/news.h"

#define GENERATIONS_LIMIT 32
#define VERSION_SIZE 32

struct program *programs_find(const struct programs *programs, uint32_t pid)
{
    struct program *program;

    HASH_FIND(hh, programs->table, &pid, sizeof(pid), program);
    return program;
}

bool program_is(const struct program *program, const struct sample_program *id)
{
    return program && program->executable && memcmp(&program->id, id, sizeof(*id)) == 0;
}

static void forget_announcement(struct program *program)
{
    free(program->executable);
    free(program->script);
    program->executable = program->script = NULL;
    program->is_python = program->is_surveyed = program->is_denied = program->is_readable = false;
}

static bool has_run_python(const struct program *program)
{
    return program->is_python || program->is_admitted;
}

static void end_program(struct programs *programs, struct program *program)
{
    programs->ended += has_run_python(program) && !program->has_ended;
    program->has_ended = true;
}

static void remove_program(struct programs *programs, struct program *program)
{
    end_program(programs, program);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's links */
    HASH_DEL(programs->table, program);
    forget_announcement(program);
    free(program->cgroup);
    free(program);
}

/* It takes the place of an earlier one with that PID. */
static struct program *add_program(struct programs *programs, uint32_t pid)
{
    struct program *old = programs_find(programs, pid), *program = calloc(1, sizeof(*program));

    if (old)
        remove_program(programs, old);
    if (!program)
        return NULL;
    program->id.pid = pid;
    HASH_ADD(hh, programs->table, id.pid, sizeof(program->id.pid), program);
    return program;
}

static void read_clock(struct program *program)
{
    struct timespec used;
    clockid_t clock;

    program->is_gone =
        clock_getcpuclockid((pid_t)program->id.pid, &clock) || clock_gettime(clock, &used);
    if (!program->is_gone)
        program->clock_ns = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
}

bool program_survey(struct program *program)
{
    struct python python;

    if (!program->is_python && !program->is_surveyed && !program->has_ended)
        program->is_python = !identify_process((pid_t)program->id.pid, &python) && !python.pypy;
    program->is_surveyed = true;
    return program->is_python;
}

struct start {
    struct programs *programs;
    struct filter *filter;
};

static int add_running(pid_t pid, void *context)
{
    const struct start *start = context;
    struct program *program;

    if (!filter_has(start->filter, (__u32)pid) ||
        (start->filter->cgroup && !cgroup_may_hold(start->filter->cgroup, pid)))
        return 0;
    program = add_program(start->programs, (uint32_t)pid);
    if (!program)
        return -ENOMEM;
    read_clock(program);
    balance_start(&program->balance, program->clock_ns);
    return 0;
}

static int names_python(const struct mapping *mapping, void *context)
{
    (void)context;
    return strstr(mapping->path, "python") != NULL;
}

int programs_start(struct programs *programs, struct filter *filter)
{
    int err = proc_visit(add_running, &(struct start){programs, filter});

    /* A survey opens every library, which is too slow for all the processes of a machine. */
    for (struct program *each = programs->table; !err && each; each = each->hh.next) {
        if (proc_visit_mappings((pid_t)each->id.pid, names_python, NULL) > 0)
            program_survey(each);
    }
    return err;
}

static char *script_of(const struct programs *programs, const struct sample_process *record)
{
    char room[NEWS_NAMES_SIZE + 1];
    const char *folder = news_join_names(record->folder.names, record->folder.size, room);
    struct script script = script_of_arguments((pid_t)record->program.pid, record->arguments,
                                               record->arguments_size, folder);
    pid_t pid = (pid_t)record->parent;

    for (int i = 0; script.is_worker && pid && i < GENERATIONS_LIMIT; i++, pid = proc_parent(pid)) {
        const struct program *known = programs_find(programs, (uint32_t)pid);
        struct script parents = known && known->script
                                    ? (struct script){strdup(known->script), false}
                                    : script_of_process(pid);

        if (!parents.name)
            break;
        free(script.name);
        script = parents;
    }
    return script.name;
}

struct program *programs_announce(struct programs *programs, const struct sample_process *record,
                                  uint64_t period_ns)
{
    struct program *program = programs_find(programs, record->program.pid);
    char room[NEWS_NAMES_SIZE + 1];

    if (program_is(program, &record->program))
        return NULL;
    /* Either is so only if the ring had no room for a change. */
    if (!program || program->executable)
        program = add_program(programs, record->program.pid);
    if (!program)
        return NULL;
    programs->ended += program->has_ended && !has_run_python(program);
    /* What a program did before it loaded CPython is not missing. */
    if (!program->is_python)
        balance_start(&program->balance,
                      record->cpu_ns - MIN(record->cpu_ns, record->missed * period_ns));
    forget_announcement(program);
    program->id = record->program;
    program->is_python = true;
    program->version = record->version;
    program->is_readable = record->is_readable;
    program->executable =
        strdup(news_join_names(record->executable.names, record->executable.size, room));
    program->script = programs->by & BY_SCRIPT ? script_of(programs, record) : NULL;
    programs->admitted += program->is_readable && !program->is_admitted;
    program->is_admitted |= program->is_readable;
    return program->executable ? program : NULL;
}

void programs_change(struct programs *programs, const struct sample_clock *record)
{
    struct program *program = programs_find(programs, record->program.pid);
    const struct program *parent = programs_find(programs, record->parent);
    bool is_running = program && !program->has_ended;

    if (record->change == CHANGE_END) {
        if (program)
            end_program(programs, program);
        return;
    }
    /* It has moved within the cgroup, or a sample has come between its exec and this record. */
    if (is_running && (record->change == CHANGE_JOIN || program_is(program, &record->program)))
        return;
    if (program_is(program, &record->program)) {
        /* It is back in the cgroup, and will not be announced again. */
        program->has_ended = false;
        programs->ended -= programs->ended > 0;
    } else {
        if ((!is_running || record->change == CHANGE_FORK) &&
            !(program = add_program(programs, record->program.pid)))
            return;
        forget_announcement(program);
        program->is_python = record->is_named_python || (parent && parent->is_python);
    }
    program->clock_ns = record->cpu_ns;
    balance_start(&program->balance, record->cpu_ns);
}

void programs_read_clocks(struct programs *programs)
{
    for (struct program *each = programs->table; each; each = each->hh.next)
        read_clock(each);
}

void programs_sweep(struct programs *programs)
{
    struct program *program, *next;

    HASH_ITER (hh, programs->table, program, next) {
        if (program->is_gone)
            remove_program(programs, program);
    }
}

uint64_t programs_running(const struct programs *programs)
{
    uint64_t count = 0;

    for (const struct program *each = programs->table; each; each = each->hh.next)
        count += has_run_python(each) && !each->has_ended;
    return count;
}

void programs_clear(struct programs *programs)
{
    struct program *program, *next;

    HASH_ITER (hh, programs->table, program, next)
        remove_program(programs, program);
}

struct key programs_key(const struct programs *programs, struct program *program, uint64_t cgroup)
{
    char name[PATH_MAX];

    if (programs->by & BY_CGROUP &&
        (!program->cgroup || (cgroup && cgroup != program->cgroup_id))) {
        targets_name_cgroup(programs->targets, cgroup, (pid_t)program->id.pid, name);
        free(program->cgroup);
        program->cgroup = strdup(name);
        program->cgroup_id = cgroup;
    }
    if (programs->by & BY_SCRIPT && !program->script)
        program->script = script_of_process((pid_t)program->id.pid).name;
    return (struct key){
        .by = programs->by & (BY_PROCESS | BY_CGROUP | BY_SCRIPT),
        .pid = program->id.pid,
        .cgroup = program->cgroup,
        .script = program->script,
    };
}

static void spell_version(uint32_t version, char text[VERSION_SIZE])
{
    static const char *const levels[16] = {[0xA] = "a", [0xB] = "b", [0xC] = "rc"};
    const char *level = levels[version >> 4 & 0xF];
    int used = snprintf(text, VERSION_SIZE, "%u.%u.%u", version >> 24, version >> 16 & 0xFF,
                        version >> 8 & 0xFF);

    if (level)
        snprintf(text + used, VERSION_SIZE - (size_t)used, "%s%u", level, version & 0xF);
}

void program_describe(const struct program *program, struct result *result)
{
    char version[VERSION_SIZE] = "older than 3.11";

    if (program->version)
        spell_version(program->version, version);
    if (program->is_readable) {
        result_add_interpreter(result, program->executable, version, "");
        return;
    }
    result_warn(
        result, PROBLEM_OLD_INTERPRETER,
        "the time of %s is at no place: its version is %s, and sampling needs CPython 3.%d to 3.%d",
        program->executable, version, VMT_OLDEST_MINOR, VMT_NEWEST_MINOR);
}
