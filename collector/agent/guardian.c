#include "agent/guardian.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/doorbell.h"
#include "agent/survey.h"
#include "base/memory.h"

#define FILES_LIMIT 256
#define LATE_LINKS_S 1 /* before Linux 6.5, links are closed some time after their owner's end */

/* In memory that both processes share. */
struct guardian {
    struct reach reach;
    pid_t process;
    size_t file_count;
    uint64_t inodes[FILES_LIMIT];
};

struct sweep {
    const struct guardian *guardian;
    pid_t pid;
};

struct guardian *guardian_new(const struct reach *reach)
{
    struct guardian *guardian =
        mmap(NULL, sizeof(*guardian), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (guardian == MAP_FAILED)
        memory_exhausted();
    guardian->reach = *reach;
    return guardian;
}

static bool has_file(const struct guardian *guardian, uint64_t inode)
{
    for (size_t i = 0; i < guardian->file_count; i++) {
        if (guardian->inodes[i] == inode)
            return true;
    }
    return false;
}

void guardian_add_file(struct guardian *guardian, uint64_t inode)
{
    if (guardian->file_count < FILES_LIMIT && !has_file(guardian, inode))
        guardian->inodes[guardian->file_count++] = inode;
}

static int wake_if_ours(const struct mapping *mapping, void *context)
{
    const struct sweep *sweep = context;
    uint64_t doorbell;

    if (!path_is_agent(mapping->path) || !has_file(sweep->guardian, mapping->inode))
        return 0;
    if (!survey_doorbell(mapping, &doorbell))
        doorbell_ring(sweep->pid, doorbell, RING_IF_ABANDONED);
    return 1;
}

static int sweep_process(pid_t pid, void *guardian)
{
    proc_visit_mappings(pid, wake_if_ours, &(struct sweep){guardian, pid});
    return 0;
}

/* Probes that are not tied to a PID have switched on bystanders too, if any started meanwhile. */
static void sweep(struct guardian *guardian)
{
    const struct reach *reach = &guardian->reach;

    if (!reach->pids_alone)
        proc_visit(sweep_process, guardian);
    for (size_t i = 0; reach->pids_alone && i < reach->pid_count; i++)
        sweep_process(reach->pids[i], guardian);
}

/* It holds none of the collector's descriptors, and takes none of its group's signals. */
static _Noreturn void outlive(struct guardian *guardian, int collector)
{
    struct pollfd ended = {.fd = 0, .events = POLLIN};

    setsid();
    prctl(PR_SET_NAME, "vmtally-guard");
    dup2(collector, ended.fd);
    close_range(1, ~0U, 0);
    while (poll(&ended, 1, -1) < 0)
        continue;
    sweep(guardian);
    sleep(LATE_LINKS_S);
    sweep(guardian);
    _exit(0);
}

void guardian_start(struct guardian *guardian)
{
    int collector = guardian->process ? -1 : (int)syscall(SYS_pidfd_open, getpid(), 0);
    pid_t process;

    if (collector < 0)
        return;
    signal(SIGCHLD, SIG_DFL);
    process = fork();
    if (process == 0)
        outlive(guardian, collector);
    guardian->process = process > 0 ? process : 0;
    close(collector);
}

void guardian_finish(struct guardian *guardian)
{
    if (guardian->file_count)
        sweep(guardian);
    if (guardian->process) {
        kill(guardian->process, SIGKILL);
        waitpid(guardian->process, NULL, 0);
    }
    munmap(guardian, sizeof(*guardian));
}
