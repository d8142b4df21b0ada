#include "agent/cleanup.h"

#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "agent/identify.h"
#include "agent/wakeup.h"
#include "base/memory.h"

#define FILES_LIMIT 256
#define LATE_LINKS_S 1 /* before Linux 6.5, links are closed some time after their owner's end */

/* In memory that both processes share. */
struct cleanup {
    const pid_t *pids;
    size_t pid_count;
    pid_t process;
    size_t file_count;
    uint64_t inodes[FILES_LIMIT];
};

struct sweep {
    const struct cleanup *cleanup;
    pid_t pid;
};

struct cleanup *cleanup_new(const pid_t *pids, size_t pid_count)
{
    struct cleanup *cleanup =
        mmap(NULL, sizeof(*cleanup), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    if (cleanup == MAP_FAILED)
        memory_exhausted();
    cleanup->pids = pids;
    cleanup->pid_count = pid_count;
    return cleanup;
}

static bool has_file(const struct cleanup *cleanup, uint64_t inode)
{
    for (size_t i = 0; i < cleanup->file_count; i++) {
        if (cleanup->inodes[i] == inode)
            return true;
    }
    return false;
}

void cleanup_add_file(struct cleanup *cleanup, uint64_t inode)
{
    if (cleanup->file_count < FILES_LIMIT && !has_file(cleanup, inode))
        cleanup->inodes[cleanup->file_count++] = inode;
}

static int wake_if_ours(const struct mapping *mapping, void *context)
{
    const struct sweep *sweep = context;
    uint64_t table;

    if (!path_is_agent(mapping->path) || !has_file(sweep->cleanup, mapping->inode))
        return 0;
    if (!find_wakeup_table(mapping, &table))
        wakeup_send(sweep->pid, table, WAKE_IF_ABANDONED);
    return 1;
}

static int sweep_process(pid_t pid, void *cleanup)
{
    proc_visit_mappings(pid, wake_if_ours, &(struct sweep){cleanup, pid});
    return 0;
}

/* Probes that are not tied to a PID have switched on other processes too, if any started meanwhile.
 */
static void sweep(struct cleanup *cleanup)
{
    if (!cleanup->pid_count)
        proc_visit(sweep_process, cleanup);
    for (size_t i = 0; i < cleanup->pid_count; i++)
        sweep_process(cleanup->pids[i], cleanup);
}

/* It holds none of the collector's descriptors, and takes none of its group's signals. */
static _Noreturn void outlive(struct cleanup *cleanup, int collector)
{
    struct pollfd ended = {.fd = 0, .events = POLLIN};

    setsid();
    prctl(PR_SET_NAME, "vmtally-guard");
    dup2(collector, ended.fd);
    close_range(1, ~0U, 0);
    while (poll(&ended, 1, -1) < 0)
        continue;
    sweep(cleanup);
    sleep(LATE_LINKS_S);
    sweep(cleanup);
    _exit(0);
}

void cleanup_start(struct cleanup *cleanup)
{
    int collector = cleanup->process ? -1 : (int)syscall(SYS_pidfd_open, getpid(), 0);
    pid_t process;

    if (collector < 0)
        return;
    signal(SIGCHLD, SIG_DFL);
    process = fork();
    if (process == 0)
        outlive(cleanup, collector);
    cleanup->process = process > 0 ? process : 0;
    close(collector);
}

void cleanup_finish(struct cleanup *cleanup)
{
    if (cleanup->file_count)
        sweep(cleanup);
    if (cleanup->process) {
        kill(cleanup->process, SIGKILL);
        waitpid(cleanup->process, NULL, 0);
    }
    munmap(cleanup, sizeof(*cleanup));
}
