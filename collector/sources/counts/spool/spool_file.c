#include "sources/counts/spool/spool_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/text.h"
#include "base/user.h"

#define OPENING (O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)

static const char *const folders[] = VMT_SPOOL_FOLDERS;
static const int resources[] = VMT_SPOOL_RESOURCES;

static char *path_of(uint64_t address, char path[VMT_SPOOL_PATH_SIZE])
{
    snprintf(path, VMT_SPOOL_PATH_SIZE, VMT_SPOOL_PATH, folders[address % ARRAY_LENGTH(folders)],
             (unsigned long long)address);
    return path;
}

/* -1 unless it is a whole spool of this user's. */
static int open_spool(int folder, const char *name, uid_t user)
{
    int fd = openat(folder, name, OPENING);
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) || !S_ISREG(status.st_mode) || status.st_uid != user ||
                    status.st_size != sizeof(struct vmt_spool))) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Those of collectors that were killed. A new one is locked before it gets its size. */
static void remove_abandoned(const char *path, uid_t user)
{
    DIR *folder = opendir(path);

    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        int fd = text_starts_with(entry->d_name, VMT_SPOOL_PREFIX)
                     ? open_spool(dirfd(folder), entry->d_name, user)
                     : -1;

        if (fd < 0)
            continue;
        if (!flock(fd, LOCK_EX | LOCK_NB))
            unlinkat(dirfd(folder), entry->d_name, 0);
        close(fd);
    }
    if (folder)
        closedir(folder);
}

static uint64_t choose_address(size_t folder)
{
    uint64_t number = clock_now(), address;

    if (getrandom(&number, sizeof(number), GRND_NONBLOCK) < 0)
        number ^= (uint64_t)getpid() << 16;
    do
        address = VMT_SPOOL_ADDRESS(number++);
    while (address % ARRAY_LENGTH(folders) != folder);
    return address;
}

/* All of its room is taken now: on a full disk, touching a hole would kill a process. */
static int prepare(int fd, uid_t user)
{
    struct rlimit limit;

    if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < sizeof(struct vmt_spool))
        return -EFBIG;
    if (flock(fd, LOCK_EX) || fchmod(fd, 0600) ||
        (user != geteuid() && fchown(fd, user, (gid_t)-1)))
        return -errno;
    return -posix_fallocate(fd, 0, sizeof(struct vmt_spool));
}

static void unlink_file(void *context)
{
    const struct spool_file *file = context;

    if (spool_file_is_there(file))
        unlink(file->path);
}

static int make_in(size_t folder, uid_t user, struct spool_file *file)
{
    void *memory = MAP_FAILED;
    int err;

    remove_abandoned(folders[folder], user);
    file->address = choose_address(folder);
    file->fd = open(path_of(file->address, file->path), OPENING | O_CREAT | O_EXCL, 0600);
    if (file->fd < 0)
        return -errno;
    err = prepare(file->fd, user);
    if (!err)
        memory = mmap(NULL, sizeof(*file->shared), PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
    if (memory != MAP_FAILED) {
        file->shared = memory;
        file->cleanup = (struct memory_cleanup){unlink_file, file, NULL};
        memory_add_cleanup(&file->cleanup);
        return 0;
    }
    err = err ?: -errno;
    unlink(file->path);
    close(file->fd);
    return err;
}

int spool_file_make(struct spool_file *file)
{
    struct user caller;
    uid_t user = user_behind_sudo(&caller) ? caller.uid : geteuid();
    int err = 0;

    file->shared = NULL;
    for (size_t folder = 0; !file->shared && folder < ARRAY_LENGTH(folders); folder++)
        err = make_in(folder, user, file);
    if (!err)
        return 0;
    return message_error(err,
                         "cannot make a spool file in %s, %s or %s: %s; counting without BPF needs "
                         "%zu KB in one of them",
                         folders[0], folders[1], folders[2], strerror(-err),
                         sizeof(struct vmt_spool) >> 10);
}

void spool_file_remove(struct spool_file *file)
{
    if (!file->shared)
        return;
    memory_remove_cleanup(&file->cleanup);
    unlink_file(file);
    munmap(file->shared, sizeof(*file->shared));
    close(file->fd);
    file->shared = NULL;
}

bool spool_file_is_there(const struct spool_file *file)
{
    struct stat status;

    return !fstat(file->fd, &status) && status.st_nlink;
}

/* We are ourselves part of a COMMAND, and a process has one spool. */
static void tell_outer_collector(uint64_t address)
{
    char path[VMT_SPOOL_PATH_SIZE];
    int fd = open_spool(AT_FDCWD, path_of(address, path), geteuid());
    struct vmt_spool *outer;

    if (fd < 0)
        return;
    outer = mmap(NULL, sizeof(*outer), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (outer == MAP_FAILED)
        return;
    if (outer->version == VMT_SPOOL_VERSION)
        __atomic_add_fetch(&outer->nested, 1, __ATOMIC_SEQ_CST);
    munmap(outer, sizeof(*outer));
}

/* A limit that someone has set is left alone, since a program may size itself by it. */
int spool_file_mark(const struct spool_file *file, pid_t pid)
{
    for (size_t i = 0; i < ARRAY_LENGTH(resources); i++) {
        struct rlimit limit;

        if (getrlimit(resources[i], &limit))
            continue;
        if (VMT_IS_SPOOL_ADDRESS(limit.rlim_cur))
            tell_outer_collector(limit.rlim_cur);
        else if (limit.rlim_cur != RLIM_INFINITY)
            continue;
        limit.rlim_cur = file->address;
        if (!prlimit(pid, resources[i], &limit, NULL))
            return 0;
    }
    return message_error(-EPERM, "cannot mark the command; counting without BPF needs `ulimit -m` "
                                 "or `ulimit -x` to be unlimited");
}

bool spool_file_has_marked(const struct spool_file *file, pid_t pid)
{
    struct rlimit limit;

    for (size_t i = 0; i < ARRAY_LENGTH(resources); i++) {
        if (!prlimit(pid, resources[i], NULL, &limit) && limit.rlim_cur == file->address)
            return true;
    }
    return false;
}
