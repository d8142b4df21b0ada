#include "target/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/fd_path.h"
#include "base/message.h"
#include "elf/program.h"

#define REFUSALS 4096

/* A file as it is now. Inode numbers are reused, and files are rewritten in place. */
struct identity {
    uint64_t device;
    uint64_t inode;
    int64_t size;
    struct timespec modified;
};

struct refusal {
    struct identity identity;
    int error;
};

struct binaries {
    size_t count;
    struct binary *items[BINARIES_LIMIT];
    struct identity identities[BINARIES_LIMIT];
    int rewrites;                      /* an inotify */
    int watches[BINARIES_LIMIT];       /* its descriptor for each item */
    struct refusal refusals[REFUSALS]; /* a cache: most files come up again and again */
};

struct binaries *binaries_new(void)
{
    struct binaries *binaries = calloc(1, sizeof(*binaries));

    if (binaries)
        binaries->rewrites = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return binaries;
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    for (size_t i = 0; i < binaries->count; i++)
        binary_free(binaries->items[i]);
    if (binaries->rewrites >= 0)
        close(binaries->rewrites);
    free(binaries);
}

size_t binaries_count(const struct binaries *binaries)
{
    return binaries->count;
}

const struct binary *binaries_get(const struct binaries *binaries, unsigned number)
{
    return number && number <= binaries->count ? binaries->items[number - 1] : NULL;
}

int binaries_rewrites_fd(const struct binaries *binaries)
{
    return binaries->rewrites;
}

const struct binary *binaries_take_rewritten(struct binaries *binaries)
{
    struct inotify_event event;

    while (read(binaries->rewrites, &event, sizeof(event)) == sizeof(event)) {
        for (size_t i = 0; event.mask & IN_MODIFY && i < binaries->count; i++) {
            if (binaries->watches[i] == event.wd && binaries->identities[i].inode) {
                binaries->identities[i] = (struct identity){0};
                return binaries->items[i];
            }
        }
    }
    return NULL;
}

static int add(struct binaries *binaries, int fd, const char *path, const struct identity *identity)
{
    struct refusal *refusal = &binaries->refusals[(identity->inode ^ identity->device) % REFUSALS];
    char held[FD_PATH_SIZE];
    struct binary *binary;
    int err;

    if (refusal->error && memcmp(&refusal->identity, identity, sizeof(*identity)) == 0)
        return refusal->error;
    err = binary_read(fd, path, &binary);
    if (!err && binaries->count == BINARIES_LIMIT) {
        binary_free(binary);
        err = -E2BIG;
    }
    if (err) {
        if (err != -EMFILE && err != -ENOMEM)
            *refusal = (struct refusal){*identity, err};
        return err;
    }
    binaries->watches[binaries->count] =
        inotify_add_watch(binaries->rewrites, fd_path(held, binary->fd), IN_MODIFY | IN_ONESHOT);
    binaries->identities[binaries->count] = *identity;
    binaries->items[binaries->count++] = binary;
    binary->number = (unsigned)binaries->count;
    return 0;
}

static int look_up(struct binaries *binaries, int fd, const char *path,
                   const struct binary **binary)
{
    struct identity identity;
    struct stat status;
    int err;

    if (fstat(fd, &status))
        return -errno;
    if (!S_ISREG(status.st_mode))
        return -ENOEXEC;
    /* We hold these open, so their numbers cannot have been reused. */
    for (size_t i = 0; i < binaries->count; i++) {
        if (binaries->identities[i].inode == status.st_ino &&
            binaries->identities[i].device == status.st_dev) {
            *binary = binaries->items[i];
            return 0;
        }
    }
    identity = (struct identity){status.st_dev, status.st_ino, status.st_size, status.st_mtim};
    err = add(binaries, fd, path, &identity);
    if (!err)
        *binary = binaries->items[binaries->count - 1];
    return err;
}

/* Takes the descriptor, or passes on the error that stands in its place. */
static int of_descriptor(struct binaries *binaries, int fd, const char *path,
                         const struct binary **binary)
{
    int err;

    if (fd < 0)
        return fd;
    err = look_up(binaries, fd, path, binary);
    close(fd);
    return err;
}

int binaries_of_program(struct binaries *binaries, const char *program,
                        const struct binary **binary)
{
    char path[PATH_MAX];
    int err = program_resolve(program, path), fd;

    if (err)
        return err;
    fd = open(path, O_PATH | O_CLOEXEC);
    return of_descriptor(binaries, fd < 0 ? -errno : fd, path, binary);
}

int binaries_bundled(struct binaries *binaries, const struct binary **binary)
{
    static const char *const places[] = {"python/bin/python3", "../lib/vmtally/python/bin/python3"};
    char path[PATH_MAX];
    int err = -ENOENT;

    for (size_t i = 0; err == -ENOENT && i < ARRAY_LENGTH(places); i++) {
        err = program_beside_us(places[i], path);
        if (!err)
            err = binaries_of_program(binaries, path, binary);
    }
    return err;
}

int binaries_of_mapping(struct binaries *binaries, pid_t pid, const struct mapping *mapping,
                        const struct binary **binary)
{
    int fd = proc_open_mapped(pid, mapping);

    /* Many processes run on a libc that has been upgraded since, and that is no matter. */
    if (fd == -ESTALE && !strstr(mapping->path, "python"))
        return -ENOEXEC;
    return of_descriptor(binaries, fd, mapping->path, binary);
}

struct search {
    struct binaries *binaries;
    pid_t pid;
    const struct binary *binary;
    uint64_t anchor;
    int error; /* the most telling so far */
};

static int try_mapping(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    const struct binary *binary = NULL;
    int err = binaries_of_mapping(search->binaries, search->pid, mapping, &binary);

    if (err || !binary) {
        if (search->error == -ENOEXEC && err != -ENOENT)
            search->error = err;
        return 0;
    }
    if (binary->flush->offset - mapping->offset >= mapping->end - mapping->start)
        return 0;
    search->binary = binary;
    search->anchor = mapping->start - mapping->offset + binary->anchor;
    return 1;
}

int binaries_of_process(struct binaries *binaries, pid_t pid, const struct binary **binary,
                        uint64_t *anchor)
{
    struct search search = {.binaries = binaries, .pid = pid, .error = -ENOEXEC};
    int found = proc_visit_mappings(pid, try_mapping, &search);

    if (found <= 0)
        return found ? found : search.error;
    *binary = search.binary;
    *anchor = search.anchor;
    return 0;
}

int binaries_explain(pid_t pid, int error)
{
    char name[32] = "?";

    if (error == -ESRCH || !proc_is_running(pid))
        return message_error(error, "there is no process %d; it may have ended: check the PID",
                             pid);
    proc_field(pid, "status", "Name:", name, sizeof(name));
    if (proc_is_headless(pid))
        return message_error(error,
                             "the first thread of process %d (%s) has exited, which hides its "
                             "memory; run it as a COMMAND, or start -a before it",
                             pid, name);
    if (error == -EACCES || error == -EPERM)
        return message_error(error,
                             "no permission to inspect process %d (%s); run vmtally with sudo, or "
                             "give it CAP_SYS_PTRACE",
                             pid, name);
    if (error == -ESTALE)
        return message_error(error,
                             "no permission to reach the interpreter of process %d (%s), which may "
                             "have been deleted or replaced; run vmtally with sudo",
                             pid, name);
    return message_error(error, "process %d (%s) %s", pid, name, binary_strerror(error));
}
