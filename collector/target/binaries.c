#include "target/binaries.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/fd_path.h"
#include "base/memory.h"
#include "base/message.h"
#include "elf/program.h"

#define REFUSALS 4096

struct slot {
    struct binary *binary; /* NULL if the slot is free */
    struct file_id id;     /* all zeros once the binary is closed */
    int watch;             /* its descriptor in `rewrites`; -1 if inotify has refused it */
    struct timespec modified;
};

struct refusal {
    struct file_version file;
    int error;
};

struct binaries {
    struct monitor *monitor;
    struct slot slots[BINARIES_LIMIT];
    size_t added;                      /* ever; the search for a free slot starts here */
    int rewrites;                      /* an inotify */
    struct refusal refusals[REFUSALS]; /* a cache: most files come up again and again */
};

#define SAME(a, b) (memcmp(&(a), &(b), sizeof(a)) == 0)

struct binaries *binaries_new(struct monitor *monitor)
{
    struct binaries *binaries = memory_alloc(1, sizeof(*binaries));

    binaries->monitor = monitor;
    binaries->rewrites = inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
    return binaries;
}

/* The last close of an inotify waits out a grace period. So that it is not ours, the descriptor is
 * left in a socket that only its own queue refers to, which a kernel worker collects from
 * Linux 6.9. */
static void close_in_background(int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(fd))] = "";
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
    struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    int ends[2] = {-1, -1};

    if (!socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends)) {
        *rights = (struct cmsghdr){CMSG_LEN(2 * sizeof(fd)), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), (int[]){fd, ends[1]}, 2 * sizeof(fd));
        sendmsg(ends[0], &message, MSG_DONTWAIT);
    }
    close(fd);
    close(ends[1]);
    close(ends[0]);
}

void binaries_free(struct binaries *binaries)
{
    if (!binaries)
        return;
    for (size_t i = 0; i < BINARIES_LIMIT; i++)
        binary_free(binaries->slots[i].binary);
    if (binaries->rewrites >= 0)
        close_in_background(binaries->rewrites);
    free(binaries);
}

size_t binaries_count(const struct binaries *binaries)
{
    return binaries->added < BINARIES_LIMIT ? binaries->added : BINARIES_LIMIT;
}

const struct binary *binaries_get(const struct binaries *binaries, unsigned number)
{
    return number && number <= BINARIES_LIMIT ? binaries->slots[number - 1].binary : NULL;
}

void binaries_close(struct binaries *binaries, const struct binary *binary)
{
    struct slot *slot = &binaries->slots[binary->number - 1];
    size_t sharers = 0;

    /* A file in an overlay and its copy in the upper layer have one watch. */
    for (size_t i = 0; i < BINARIES_LIMIT; i++)
        sharers += binaries->slots[i].watch == slot->watch;
    if (sharers == 1)
        inotify_rm_watch(binaries->rewrites, slot->watch);
    close(binary->fd);
    slot->binary->fd = -1;
    *slot = (struct slot){.binary = slot->binary};
}

void binaries_remove(struct binaries *binaries, const struct binary *binary)
{
    struct slot *slot = &binaries->slots[binary->number - 1];

    binary_free(slot->binary);
    slot->binary = NULL;
}

bool binaries_in_use(struct binaries *binaries, const struct binary *binary)
{
    struct file_question answer;

    if (!binaries->monitor || monitor_ask(binaries->monitor, binary->fd, &answer) ||
        answer.is_mapped)
        return true;
    return monitor_forget(binaries->monitor, &(struct load_key){answer.file, .kind = MONITOR_CODE});
}

bool binaries_is_permanent(const struct binary *binary)
{
    struct stat held, found;
    struct statx root, mount;

    return !fstat(binary->fd, &held) && !stat(binary->path, &found) &&
           held.st_dev == found.st_dev && held.st_ino == found.st_ino &&
           !statx(AT_FDCWD, "/", 0, STATX_MNT_ID, &root) &&
           !statx(AT_FDCWD, binary->path, 0, STATX_MNT_ID, &mount) &&
           root.stx_mnt_id == mount.stx_mnt_id;
}

/* The file that opening `fd` anew would give: in an overlay, the copy if one has been made. */
static int identify(struct binaries *binaries, int fd, struct file_version *file)
{
    char path[FD_PATH_SIZE];
    struct file_question answer;
    struct stat status;
    int readable, err;

    if (fstat(fd, &status))
        return -errno;
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return -ENOEXEC;
    if (!binaries->monitor) {
        *file = (struct file_version){.id = {.address = status.st_dev, .number = status.st_ino},
                                      .size = (uint64_t)status.st_size,
                                      .changed_ns = (uint64_t)status.st_ctim.tv_sec * SECOND +
                                                    status.st_ctim.tv_nsec};
        return 0;
    }
    readable = open(fd_path(path, fd), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (readable < 0)
        return -errno;
    err = monitor_ask(binaries->monitor, readable, &answer);
    close(readable);
    *file = answer.file;
    return err;
}

int binaries_rewrites_fd(const struct binaries *binaries)
{
    return binaries->rewrites;
}

static struct timespec modified_at(const struct binary *binary)
{
    struct stat status;

    return fstat(binary->fd, &status) ? (struct timespec){0} : status.st_mtim;
}

bool binaries_need_polling(const struct binaries *binaries)
{
    for (size_t i = 0; i < BINARIES_LIMIT; i++) {
        if (binaries->slots[i].watch < 0)
            return true;
    }
    return false;
}

const struct binary *binaries_take_rewritten(struct binaries *binaries)
{
    struct inotify_event event;

    for (const struct slot *slot = binaries->slots; slot < binaries->slots + BINARIES_LIMIT;
         slot++) {
        struct timespec now = slot->watch < 0 ? modified_at(slot->binary) : slot->modified;

        if (!SAME(now, slot->modified))
            return slot->binary;
    }
    while (read(binaries->rewrites, &event, sizeof(event)) == sizeof(event)) {
        for (size_t i = 0; event.mask & IN_MODIFY && i < BINARIES_LIMIT; i++) {
            const struct slot *slot = &binaries->slots[i];
            struct file_version written = {.id = slot->id};

            if (slot->watch != event.wd)
                continue;
            identify(binaries, slot->binary->fd, &written);
            if (SAME(written.id, slot->id))
                return slot->binary;
        }
    }
    return NULL;
}

static const struct binary *find(const struct binaries *binaries, const struct file_id *id)
{
    for (size_t i = 0; i < binaries_count(binaries); i++) {
        if (SAME(binaries->slots[i].id, *id))
            return binaries->slots[i].binary;
    }
    return NULL;
}

/* Takes the binary. Slots are used in turn, so that a number rests before it is given again. */
static int keep(struct binaries *binaries, struct binary *binary, const struct file_id *id)
{
    char held[FD_PATH_SIZE];

    for (size_t i = 0; i < BINARIES_LIMIT; i++) {
        size_t index = (binaries->added + i) % BINARIES_LIMIT;

        if (binaries->slots[index].binary)
            continue;
        binaries->slots[index] = (struct slot){
            binary, *id,
            inotify_add_watch(binaries->rewrites, fd_path(held, binary->fd), IN_MODIFY),
            modified_at(binary)};
        binaries->added += i + 1;
        binary->number = (unsigned)index + 1;
        return 0;
    }
    binary_free(binary);
    return -E2BIG;
}

static struct refusal *refusal_for(struct binaries *binaries, const struct file_version *file)
{
    return &binaries->refusals[(file->id.number ^ file->size) % REFUSALS];
}

static int look_up(struct binaries *binaries, int fd, const char *path,
                   const struct file_version *file, const struct binary **binary)
{
    struct refusal *refusal = refusal_for(binaries, file);
    struct binary *read;
    int err;

    *binary = find(binaries, &file->id);
    if (*binary)
        return 0;
    if (refusal->error && SAME(refusal->file, *file))
        return refusal->error;
    err = binary_read(fd, path, &read);
    if (err == -ENOEXEC || err == -ENODATA || err == -EPROTO || err == -EBADMSG)
        *refusal = (struct refusal){*file, err};
    if (!err)
        err = keep(binaries, read, &file->id);
    if (!err)
        *binary = read;
    return err;
}

/* Takes the descriptor, or passes on the error that stands in its place. With `wanted`, any
 * other file is -ESTALE, and so is that one if what it held then can no longer be told. */
static int of_descriptor(struct binaries *binaries, int fd, const char *path,
                         const struct file_version *wanted, const struct binary **binary)
{
    struct file_version file = {0};
    int err = fd < 0 ? fd : identify(binaries, fd, &file);

    if (wanted && (err || !SAME(file.id, wanted->id)))
        err = -ESTALE;
    if (!err)
        err = look_up(binaries, fd, path, &file, binary);
    if (wanted && (err == -ENOEXEC || err == -ENODATA) && file.size != wanted->size)
        err = -ESTALE;
    if (fd >= 0)
        close(fd);
    return err;
}

static int open_path(const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);

    return fd < 0 ? -errno : fd;
}

int binaries_of_program(struct binaries *binaries, const char *program,
                        const struct binary **binary)
{
    char path[PATH_MAX];
    int err = program_resolve(program, path);

    return err ? err : of_descriptor(binaries, open_path(path), path, NULL, binary);
}

int binaries_of_file(struct binaries *binaries, int fd, const char *path,
                     const struct binary **binary)
{
    return of_descriptor(binaries, fd, path, NULL, binary);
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

struct search {
    struct binaries *binaries;
    const struct file_version *wanted;
    const struct binary *binary;
    uint64_t anchor;
    int error; /* the most telling so far */
};

static int try_for_load(const struct mapping *mapping, void *context)
{
    struct search *search = context;

    search->error = of_descriptor(search->binaries, proc_open_mapped(mapping), mapping->path,
                                  search->wanted, &search->binary);
    return search->error != -ESTALE;
}

int binaries_of_load(struct binaries *binaries, const struct monitor_record *record,
                     const char *path, const struct binary **binary)
{
    const uint32_t viewers[] = {record->pid, (uint32_t)getpid(), record->parent};
    struct search search = {binaries, &record->file, find(binaries, &record->file.id), 0, 0};
    const struct refusal *refusal = refusal_for(binaries, &record->file);
    char rooted[PATH_NAMES_SIZE + 32];

    /* A large program is told of at each exec, and need not be reached again. */
    if (refusal->error == -ENOEXEC && SAME(refusal->file, record->file))
        return -ENOEXEC;
    search.error = search.binary ? 0 : -ESTALE;
    for (size_t i = 0; search.error == -ESTALE && i < ARRAY_LENGTH(viewers); i++) {
        snprintf(rooted, sizeof(rooted), "/proc/%u/root%s", viewers[i], path);
        search.error =
            of_descriptor(binaries, open_path(rooted), path, &record->file, &search.binary);
    }
    if (search.error == -ESTALE)
        proc_visit_mappings((pid_t)record->pid, try_for_load, &search);
    *binary = search.binary;
    return search.error;
}

static int try_mapping(const struct mapping *mapping, void *context)
{
    struct search *search = context;
    const struct binary *binary = NULL;
    int err =
        of_descriptor(search->binaries, proc_open_mapped(mapping), mapping->path, NULL, &binary);

    /* Many processes run on a libc that has been upgraded since, and that is no matter. */
    if (err == -ESTALE && !strstr(mapping->path, "python"))
        return 0;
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
    struct search search = {.binaries = binaries, .error = -ENOEXEC};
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
    if (error == -EACCES || error == -EPERM)
        return message_error(error,
                             "no permission to inspect process %d (%s); run vmtally with sudo, or "
                             "give it CAP_SYS_PTRACE. " WITHOUT_BPF,
                             pid, name);
    if (error == -ESTALE)
        return message_error(error,
                             "no permission to reach the interpreter of process %d (%s), which may "
                             "have been deleted or replaced; run vmtally with sudo",
                             pid, name);
    return message_error(error, "process %d (%s) %s", pid, name, binary_strerror(error));
}
