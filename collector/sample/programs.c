#include "sample/programs.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/proc.h"
#include "sample/script.h"
#include "target/news.h"

#define GENERATIONS_LIMIT 32
#define VERSION_SIZE 32

static struct program *find_pid(const struct programs *programs, uint32_t pid)
{
    struct program *program;

    HASH_FIND(hh, programs->table, &pid, sizeof(pid), program);
    return program;
}

struct program *programs_find(const struct programs *programs, const struct sample_program *id)
{
    struct program *program = find_pid(programs, id->pid);

    return program && memcmp(&program->id, id, sizeof(*id)) == 0 ? program : NULL;
}

static void free_program(struct program *program)
{
    free(program->executable);
    free(program->script);
    free(program->cgroup);
    free(program);
}

static void remove_program(struct programs *programs, struct program *program)
{
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it does not follow uthash's links */
    HASH_DEL(programs->table, program);
    programs->running -= program->is_readable && !program->has_ended;
    programs->ended += program->is_readable && !program->has_ended;
    free_program(program);
}

static char *script_of(const struct programs *programs, const struct sample_process *record)
{
    char room[NEWS_NAMES_SIZE + 1];
    const char *folder = news_join_names(record->folder.names, record->folder.size, room);
    struct script script = script_of_arguments((pid_t)record->program.pid, record->arguments,
                                               record->arguments_size, folder);
    pid_t pid = (pid_t)record->parent;

    for (int i = 0; script.is_worker && pid && i < GENERATIONS_LIMIT; i++, pid = proc_parent(pid)) {
        const struct program *known = find_pid(programs, (uint32_t)pid);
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

/* A process that calls exec is still one process. */
static void replace(struct programs *programs, struct program *old, const struct program *new)
{
    bool is_same = old->id.started_ns == new->id.started_ns && old->is_readable &&new->is_readable;

    remove_program(programs, old);
    programs->admitted -= is_same;
    programs->ended -= is_same && programs->ended;
}

struct program *programs_add(struct programs *programs, const struct sample_process *record)
{
    struct program *program, *old = find_pid(programs, record->program.pid);
    char room[NEWS_NAMES_SIZE + 1];

    if (programs_find(programs, &record->program) || !(program = malloc(sizeof(*program))))
        return NULL;
    *program = (struct program){
        .id = record->program,
        .version = record->version,
        .is_readable = record->is_readable,
        .executable =
            strdup(news_join_names(record->executable.names, record->executable.size, room)),
        .script = programs->by & BY_SCRIPT ? script_of(programs, record) : NULL,
    };
    if (old)
        replace(programs, old, program);
    if (program->executable)
        HASH_ADD(hh, programs->table, id.pid, sizeof(program->id.pid), program);
    if (!HASH_WAS_ADDED(program)) {
        free_program(program);
        return NULL;
    }
    programs->admitted += program->is_readable;
    programs->running += program->is_readable;
    return program;
}

void programs_sweep(struct programs *programs)
{
    struct program *program, *next;

    HASH_ITER (hh, programs->table, program, next) {
        if (program->has_ended) {
            remove_program(programs, program);
        } else if (kill((pid_t)program->id.pid, 0) && errno == ESRCH) {
            program->has_ended = true;
            programs->running -= program->is_readable;
            programs->ended += program->is_readable;
        }
    }
}

void programs_clear(struct programs *programs)
{
    struct program *program = programs->table, *next;

    HASH_CLEAR(hh, programs->table);
    for (; program; program = next) {
        next = program->hh.next;
        free_program(program);
    }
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

int program_describe(const struct program *program, struct result *result)
{
    char version[VERSION_SIZE] = "older than 3.11";

    if (program->version)
        spell_version(program->version, version);
    if (program->is_readable)
        return result_add_interpreter(result, program->executable, version, "");
    return result_warn(
        result,
        "the time of %s is left out: its version is %s, and sampling needs " SAMPLE_VERSIONS,
        program->executable, version);
}
