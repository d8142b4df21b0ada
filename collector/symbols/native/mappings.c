#include "symbols/native/mappings.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/fd_path.h"
#include "base/hash.h"
#include "base/proc.h"
#include "base/text.h"
#include "target/monitor.h"

#define MAPPINGS_LIMIT 8192 /* of a program */
#define DELETED " (deleted)"

struct mapped_program {
    struct program_id id;
    struct code_mapping *items; /* the later of two that overlap is the one that holds */
    size_t count;
    uint64_t listing_due;
    UT_hash_handle hh;
};

static struct mapped_program *find_program(const struct mappings *mappings, uint32_t pid)
{
    struct mapped_program *program;

    HASH_FIND(hh, mappings->by_pid, &pid, sizeof(pid), program);
    return program;
}

static void remove_program(struct mappings *mappings, struct mapped_program *program)
{
    /* NOLINTNEXTLINE(clang-analyzer-*): it does not follow uthash's links */
    HASH_DEL(mappings->by_pid, program);
    for (size_t i = 0; i < program->count; i++)
        free(program->items[i].path);
    free(program->items);
    free(program);
}

static struct mapped_program *enter_program(struct mappings *mappings, const struct program_id *id)
{
    struct mapped_program *program = find_program(mappings, id->pid);

    if (program && memcmp(&program->id, id, sizeof(*id)) == 0)
        return program;
    if (program)
        remove_program(mappings, program);
    program = memory_alloc(1, sizeof(*program));
    program->id = *id;
    HASH_ADD(hh, mappings->by_pid, id.pid, sizeof(id->pid), program);
    return program;
}

static void append(struct mapped_program *program, struct code_mapping mapping, const char *path)
{
    mapping.path = memory_strdup(path);
    ARRAY_APPEND(program->items, program->count, mapping);
}

static struct code_mapping *find_mapping(const struct mapped_program *program, uint64_t address)
{
    for (size_t i = program->count; i--;) {
        if (address >= program->items[i].start && address < program->items[i].end)
            return &program->items[i];
    }
    return NULL;
}

void mappings_add(struct mappings *mappings, const struct mapping_record *record)
{
    struct mapped_program *program = enter_program(mappings, &record->program);
    const struct file_version *file = &record->file;
    char room[PATH_NAMES_SIZE + 1];
    size_t kept = 0;

    for (size_t i = 0; i < program->count; i++) {
        struct code_mapping *old = &program->items[i];

        if ((old->start >= record->start && old->end <= record->end) ||
            i + MAPPINGS_LIMIT <= program->count)
            free(old->path);
        else
            program->items[kept++] = *old;
    }
    program->count = kept;
    append(program,
           (struct code_mapping){record->start, record->end,
                                 record->first_page * (uint64_t)getpagesize(),
                                 .file = {(uint32_t)file->id.number, file->size, file->changed_ns}},
           monitor_join_names(record->path.names, record->path.size, room));
}

void mappings_inherit(struct mappings *mappings, const struct process_record *fork)
{
    struct mapped_program *child = enter_program(mappings, &fork->program);
    const struct mapped_program *parent = find_program(mappings, fork->parent);

    for (size_t i = 0; parent && parent != child && i < parent->count; i++)
        append(child, parent->items[i], parent->items[i].path);
}

void mappings_sweep(struct mappings *mappings, const struct processes *processes)
{
    struct mapped_program *program, *next;

    HASH_ITER (hh, mappings->by_pid, program, next) {
        if (!processes || !processes_find(processes, (pid_t)program->id.pid))
            remove_program(mappings, program);
    }
}

/* Zeros unless it is a plain file. */
static struct file_stamp stamp_of(int fd)
{
    struct stat status;

    if (fd < 0 || fstat(fd, &status) || !S_ISREG(status.st_mode))
        return (struct file_stamp){0};
    return (struct file_stamp){(uint32_t)status.st_ino, (uint64_t)status.st_size,
                               (uint64_t)status.st_ctim.tv_sec * SECOND +
                                   (uint64_t)status.st_ctim.tv_nsec};
}

static int add_if_missing(const struct mapping *listed, void *context)
{
    struct mapped_program *program = context;
    struct code_mapping mapping = {listed->start, listed->end, .offset = listed->offset};
    char *path;
    int fd;

    if (program->count >= MAPPINGS_LIMIT ||
        (find_mapping(program, listed->start) && find_mapping(program, listed->end - 1)))
        return 0;
    fd = proc_open_mapped(listed);
    mapping.file = stamp_of(fd);
    if (fd >= 0)
        close(fd);
    append(program, mapping, listed->path);
    path = program->items[program->count - 1].path;
    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    return 0;
}

/* Only if that process runs the same program now, as its stack shows. A fork's parent does. */
static bool list_mappings(struct mapped_program *program, pid_t pid, uint64_t first_stack)
{
    struct proc_stat status;

    return !proc_stat(proc_living_thread(pid), &status) && status.stack == first_stack &&
           !proc_visit_mappings(pid, add_if_missing, program);
}

struct code_mapping *mappings_find(struct mappings *mappings, const struct native_record *record,
                                   uint64_t address)
{
    struct mapped_program *program = enter_program(mappings, &record->program);
    struct code_mapping *mapping = find_mapping(program, address);
    const struct machine *machine = &record->machine;

    if (mapping || clock_now() < program->listing_due)
        return mapping;
    if (!list_mappings(program, (pid_t)program->id.pid, machine->first_stack))
        list_mappings(program, (pid_t)machine->parent, machine->first_stack);
    program->listing_due = clock_now() + SECOND;
    return find_mapping(program, address);
}

/* Takes the path. Nothing is opened for reading before it is known to be the right file. A file's
 * time of change also moves when it is deleted, which is no matter while it is mapped. */
static int open_if_same(char *path, const struct file_stamp *wanted, bool is_mapped)
{
    int found = open(path, O_PATH | O_CLOEXEC), fd = -1;
    const struct file_stamp file = stamp_of(found);
    char again[FD_PATH_SIZE];

    if (file.size && file.inode == wanted->inode && file.size == wanted->size &&
        (is_mapped || file.changed_ns == wanted->changed_ns))
        fd = open(fd_path(again, found), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (found >= 0)
        close(found);
    free(path);
    return fd;
}

int mapping_open(struct code_mapping *mapping, const struct native_record *record)
{
    const pid_t thread =
        mapping->is_unreachable ? 0 : proc_living_thread((pid_t)record->program.pid);
    const pid_t viewers[] = {thread, (pid_t)record->machine.parent, getpid()};
    int fd;

    if (mapping->is_unreachable)
        return -1;
    fd = open_if_same(memory_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, thread,
                                    mapping->start, mapping->end),
                      &mapping->file, true);
    for (size_t i = 0; fd < 0 && i < ARRAY_LENGTH(viewers); i++)
        fd = open_if_same(memory_printf("/proc/%d/root%s", viewers[i], mapping->path),
                          &mapping->file, false);
    mapping->is_unreachable = fd < 0;
    return fd;
}
