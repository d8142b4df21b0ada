#include "runtime/spool.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <vmtally/array.h>

#include "runtime/system.h"

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELEASE)
#define TAKE_NEXT(variable) __atomic_fetch_add(&(variable), 1, __ATOMIC_SEQ_CST)

/* Waiting is counted in steps, so that being stopped with the collector uses up only one. */
#define STEP_NS 100000000
#define TIMEOUT_STEPS 50

static struct vmt_spool *spool;

static struct {
    uint32_t pid;
    uint32_t parent;
    unsigned next_slot;
    struct stat file;
    char path[PATH_MAX];
} self;

/* The whole file has its room on disk already, so touching it cannot raise SIGBUS. Once the
 * collector has gone, anyone may have made another of that name. */
static struct vmt_spool *map_file(unsigned long long address)
{
    static const char *const folders[] = VMT_SPOOL_FOLDERS;
    char path[VMT_SPOOL_PATH_SIZE];
    void *memory = MAP_FAILED;
    struct stat file;
    int fd;

    snprintf(path, sizeof(path), VMT_SPOOL_PATH, folders[address % ARRAY_LENGTH(folders)], address);
    fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    if (!fstat(fd, &file) && S_ISREG(file.st_mode) && file.st_uid == getauxval(AT_EUID) &&
        file.st_size == sizeof(*spool))
        memory = mmap(NULL, sizeof(*spool), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

static void take_alias(void)
{
    self.pid = VMT_SPOOL_FIRST_ALIAS + TAKE_NEXT(spool->aliases);
}

static void identify(void)
{
    struct stat namespace;
    const char *name = vmt_object_at(&self).dlpi_name;

    if (!name[0])
        name = "/proc/self/exe";
    if (stat(name, &self.file) || !realpath(name, self.path))
        snprintf(self.path, sizeof(self.path), "%s", name);
    if (stat("/proc/self/ns/pid", &namespace) || namespace.st_ino != spool->pid_namespace) {
        take_alias();
        return;
    }
    self.pid = (uint32_t)getpid();
    self.parent = (uint32_t)getppid();
}

/* A set-user-ID program takes no orders from its caller. */
const struct vmt_spool *vmt_spool_open(void)
{
    static const int resources[] = VMT_SPOOL_RESOURCES;
    struct rlimit limit;

    for (size_t i = 0; !spool && i < ARRAY_LENGTH(resources); i++) {
        if (!getrlimit(resources[i], &limit) && VMT_IS_SPOOL_ADDRESS(limit.rlim_cur) &&
            !getauxval(AT_SECURE))
            spool = map_file(limit.rlim_cur);
    }
    if (spool && (spool->magic != VMT_BLOCK_MAGIC || spool->version != VMT_SPOOL_VERSION ||
                  !vmt_spool_is_read()))
        vmt_spool_close();
    if (spool)
        identify();
    return spool;
}

void vmt_spool_close(void)
{
    struct vmt_spool *mapped = spool;

    STORE(spool, NULL);
    munmap(mapped, sizeof(*mapped));
}

bool vmt_spool_is_read(void)
{
    return !(LOAD(spool->collector) & FUTEX_OWNER_DIED);
}

static void wake_collector(void)
{
    TAKE_NEXT(spool->wakeups);
    syscall(SYS_futex, &spool->wakeups, FUTEX_WAKE, 1);
}

static struct vmt_spool_slot *take_slot(void)
{
    for (unsigned i = 0; i < VMT_SPOOL_SLOTS; i++) {
        struct vmt_spool_slot *slot = &spool->slots[self.next_slot++ % VMT_SPOOL_SLOTS];
        uint32_t state = VMT_SLOT_FREE;

        if (LOAD(slot->state) == state &&
            __atomic_compare_exchange_n(&slot->state, &state, VMT_SLOT_FILLING, false,
                                        __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
            return slot;
    }
    return NULL;
}

/* Returns whether the collector has freed slots since it was at `progress`. */
static bool await_progress(uint32_t progress)
{
    int64_t step = vmt_now_ns() / STEP_NS;

    wake_collector();
    for (int steps = 0; LOAD(spool->progress) == progress;) {
        if (steps == TIMEOUT_STEPS)
            STORE(spool->stalled, progress);
        if (LOAD(spool->stalled) == progress || !vmt_spool_is_read())
            return false;
        syscall(SYS_futex, &spool->progress, FUTEX_WAIT, progress,
                &(struct timespec){.tv_nsec = STEP_NS});
        if (vmt_now_ns() / STEP_NS != step) {
            step = vmt_now_ns() / STEP_NS;
            steps++;
        }
    }
    return true;
}

bool vmt_spool_post(struct vmt_spool_slot label, const void *page, bool wait)
{
    struct vmt_spool_slot *slot;
    uint32_t progress;

    do {
        progress = LOAD(spool->progress);
        slot = take_slot();
    } while (!slot && wait && await_progress(progress));
    if (!slot) {
        wake_collector();
        return false;
    }
    memcpy(spool->pages[slot - spool->slots], page, VMT_PAGE);
    slot->pid = self.pid;
    slot->nonce = label.nonce;
    slot->serial = label.serial;
    slot->page = label.page;
    slot->order = TAKE_NEXT(spool->posted);
    STORE(slot->state, VMT_SLOT_POSTED);
    return true;
}

bool vmt_spool_notify(struct vmt_spool_slot label, struct vmt_spool_notice *notice, bool wait)
{
    size_t length = strnlen(self.path, sizeof(notice->path) - 1);

    notice->parent = self.parent;
    notice->inode = self.file.st_ino;
    notice->modified = self.file.st_mtime;
    memcpy(notice->path, self.path, length);
    notice->path[length] = '\0';
    label.page = VMT_SPOOL_NOTICE;
    if (!vmt_spool_post(label, notice, wait))
        return false;
    wake_collector();
    return true;
}

void vmt_spool_note_loss(void)
{
    TAKE_NEXT(spool->lost);
}

/* A seccomp filter may forbid getpid() by now. The child's one thread has the process's number, and
 * the C library works out a thread's clock from that, without a system call. */
static uint32_t forked_pid(void)
{
    clockid_t clock = 0;

    pthread_getcpuclockid(pthread_self(), &clock);
    return (uint32_t)~clock >> 3;
}

void vmt_spool_after_fork(bool interrupted)
{
    if (!spool)
        return;
    self.parent = self.pid;
    self.pid = forked_pid();
    if (self.pid == 1 || self.parent >= VMT_SPOOL_FIRST_ALIAS)
        take_alias();
    if (!interrupted)
        return;
    /* The code that goes on may be filling the parent's slot, so it gets memory of its own. */
    vmt_spool_note_loss();
    if (mmap(spool, sizeof(*spool), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
             -1, 0) != MAP_FAILED)
        spool->collector = FUTEX_OWNER_DIED;
}
