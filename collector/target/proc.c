#include "target/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/text.h"

int proc_visit(int (*visit)(pid_t pid, void *context), void *context)
{
    DIR *folder = opendir("/proc");
    const struct dirent *entry;
    int err = 0;

    if (!folder)
        return -errno;
    while (!err && (entry = readdir(folder))) {
        uint64_t pid;

        if (text_parse_count(entry->d_name, &pid))
            err = visit((pid_t)pid, context);
    }
    closedir(folder);
    return err;
}

static int visit_lines(pid_t pid, const char *file, int (*visit)(char *line, void *context),
                       void *context)
{
    char path[64], *line = NULL;
    size_t capacity = 0;
    FILE *stream;
    int err = 0;

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    stream = fopen(path, "re");
    if (!stream)
        return errno == ENOENT ? -ESRCH : -errno;
    while (!err && getline(&line, &capacity, stream) > 0) {
        line[strcspn(line, "\n")] = '\0';
        err = visit(line, context);
    }
    free(line);
    fclose(stream);
    return err;
}

struct field {
    const char *label;
    const char *value;
};

static int match_field(char *line, void *context)
{
    struct field *field = context;

    if (!text_starts_with(line, field->label))
        return 0;
    line += strlen(field->label);
    field->value = strdup(line + strspn(line, " \t"));
    return field->value ? 1 : -ENOMEM;
}

int proc_field(pid_t pid, const char *file, const char *label, char *value, size_t size)
{
    struct field field = {label, NULL};
    int found = visit_lines(pid, file, match_field, &field);

    if (found <= 0)
        return found ? found : -ENODATA;
    snprintf(value, size, "%s", field.value);
    free((void *)field.value);
    return 0;
}

pid_t proc_parent(pid_t pid)
{
    char value[16];

    return proc_field(pid, "status", "PPid:", value, sizeof(value))
               ? 0
               : (pid_t)strtol(value, NULL, 10);
}

static bool first_thread_runs(pid_t pid)
{
    char state[2];

    return !proc_field(pid, "status", "State:", state, sizeof(state)) && !strchr("ZX", state[0]);
}

bool proc_is_headless(pid_t pid)
{
    char threads[16];

    return !first_thread_runs(pid) &&
           !proc_field(pid, "status", "Threads:", threads, sizeof(threads)) &&
           strtol(threads, NULL, 10) > 1;
}

bool proc_is_running(pid_t pid)
{
    return first_thread_runs(pid) || proc_is_headless(pid);
}

struct mapping_visit {
    int (*visit)(const struct mapping *mapping, void *context);
    void *context;
};

/* "start-end perms offset device inode path" */
static int parse_mapping(char *line, void *context)
{
    const struct mapping_visit *visit = context;
    struct mapping mapping;
    char *at;

    mapping.start = strtoull(line, &at, 16);
    mapping.end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof(" r-xp") || at[3] != 'x')
        return 0;
    mapping.offset = strtoull(at + sizeof(" r-xp"), &at, 16);
    at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    mapping.inode = strtoull(at, &at, 10);
    mapping.path = at + strspn(at, " ");
    return mapping.inode ? visit->visit(&mapping, visit->context) : 0;
}

int proc_visit_mappings(pid_t pid, int (*visit)(const struct mapping *mapping, void *context),
                        void *context)
{
    struct mapping_visit both = {visit, context};

    return visit_lines(pid, "maps", parse_mapping, &both);
}

static int open_if_mapped(const char *path, const struct mapping *mapping)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) || status.st_ino != mapping->inode)) {
        close(fd);
        return -1;
    }
    return fd;
}

int proc_open_mapped(pid_t pid, const struct mapping *mapping)
{
    char path[PATH_MAX + 64];
    int fd, err;

    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->end);
    fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    err = errno == EPERM || errno == EACCES ? -ESTALE : -errno;

    /* That needs a capability of its own, and a process that still has the mapping. */
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    fd = open_if_mapped(path, mapping);
    snprintf(path, sizeof(path), "/proc/%d/root%s", pid, mapping->path);
    if (fd < 0)
        fd = open_if_mapped(path, mapping);
    if (fd < 0)
        fd = open_if_mapped(mapping->path, mapping);
    return fd < 0 ? err : fd;
}

int proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size)
{
    struct iovec local = {into, size};
    struct iovec remote = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);

    if (got < 0)
        return -errno;
    return (size_t)got == size ? 0 : -EFAULT;
}
