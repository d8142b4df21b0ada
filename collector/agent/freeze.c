#include "agent/freeze.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <vmtally/doorbell.h>

#include "base/proc.h"
#include "base/text.h"

#define THREADS_LIMIT 65536
#define PATIENCE_S 1 /* for a thread in an uninterruptible sleep, while the others stand still */
#define TIMEOUTS_LIMIT 3
#define ATTEMPTS 100
#define PAUSE_US 2000

struct frozen {
    pid_t pid;
    size_t count;
    struct {
        pid_t id;
        int signal; /* one that it was about to take, and must still get */
    } threads[THREADS_LIMIT];
};

static bool holds(const struct frozen *frozen, pid_t thread)
{
    for (size_t i = 0; i < frozen->count; i++) {
        if (frozen->threads[i].id == thread)
            return true;
    }
    return false;
}

/* The kernel gives EPERM for a thread that is ending, and for one that has a tracer. */
static int explain_refusal(pid_t thread)
{
    char value[16];

    if (proc_field(thread, "status", "State:", value, sizeof(value)) || strchr("ZX", value[0]))
        return 0;
    if (proc_field(thread, "status", "TracerPid:", value, sizeof(value)))
        return 0;
    return strcmp(value, "0") != 0 ? -EBUSY : -EPERM;
}

static int interrupt(struct frozen *frozen, pid_t thread)
{
    if (frozen->count == THREADS_LIMIT)
        return -E2BIG;
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL))
        return errno == ESRCH ? 0 : explain_refusal(thread);
    ptrace(PTRACE_INTERRUPT, thread, NULL, NULL);
    frozen->threads[frozen->count++].id = thread;
    return 0;
}

static int interrupt_new_threads(struct frozen *frozen)
{
    const struct dirent *entry;
    char path[32];
    DIR *threads;
    int err = 0;

    snprintf(path, sizeof(path), "/proc/%d/task", frozen->pid);
    threads = opendir(path);
    if (!threads)
        return -ESRCH;
    while (!err && (entry = readdir(threads))) {
        uint64_t thread;

        if (text_parse_count(entry->d_name, &thread) && !holds(frozen, (pid_t)thread))
            err = interrupt(frozen, (pid_t)thread);
    }
    closedir(threads);
    return err;
}

/* WNOWAIT leaves a signal with its thread, which then gets it even if we die. */
static int await_stop(pid_t thread)
{
    siginfo_t stop = {0};

    if (waitid(P_PID, (id_t)thread, &stop, WSTOPPED | WEXITED | WNOWAIT | __WALL))
        return 0;
    return stop.si_code == CLD_TRAPPED && stop.si_status < NSIG ? stop.si_status : 0;
}

/* A thread can start another until it has stopped. */
static int stop_all(struct frozen *frozen)
{
    for (size_t stopped = 0;;) {
        int err = interrupt_new_threads(frozen);

        if (err || stopped == frozen->count)
            return err ? err : stopped ? 0 : -ESRCH;
        for (; stopped < frozen->count; stopped++)
            frozen->threads[stopped].signal = await_stop(frozen->threads[stopped].id);
    }
}

/* The kernel lets go of every thread when their tracer ends, for whatever reason. */
static _Noreturn void be_helper(pid_t pid, freeze_edit *edit, const void *context)
{
    static struct frozen frozen;
    sigset_t all_but_alarm;
    int err;

    setsid();
    close_range(0, ~0U, 0);
    signal(SIGALRM, SIG_DFL);
    sigfillset(&all_but_alarm);
    sigdelset(&all_but_alarm, SIGALRM);
    sigprocmask(SIG_SETMASK, &all_but_alarm, NULL);
    frozen.pid = pid;
    alarm(PATIENCE_S);
    err = stop_all(&frozen);
    alarm(0);
    if (err)
        _exit(-err);
    err = edit(pid, context);
    for (size_t i = 0; i < frozen.count; i++)
        ptrace(PTRACE_DETACH, frozen.threads[i].id, NULL, (long)frozen.threads[i].signal);
    _exit(-err);
}

static int attempt(pid_t pid, freeze_edit *edit, const void *context)
{
    pid_t helper;
    int status;

    /* If our own parent had it ignored, the status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    helper = fork();
    if (helper == 0)
        be_helper(pid, edit, context);
    if (helper < 0 || TEMP_FAILURE_RETRY(waitpid(helper, &status, 0)) < 0)
        return -errno;
    return WIFEXITED(status) ? -WEXITSTATUS(status) : -ETIMEDOUT;
}

int freeze_and_edit(pid_t pid, freeze_edit *edit, const void *context)
{
    int err, timeouts = 0;

    /* The debugger may be another collector, which is soon done. */
    for (int i = 1;; i++) {
        err = attempt(pid, edit, context);
        if (err == -ETIMEDOUT ? ++timeouts == TIMEOUTS_LIMIT : err != -EAGAIN && err != -EBUSY)
            return err;
        if (i == ATTEMPTS)
            return err;
        usleep(PAUSE_US);
    }
}

int freeze_write(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
    struct iovec local = {(void *)bytes, size};
    struct iovec remote = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t written = process_vm_writev(pid, &local, 1, &remote, 1, 0);

    if (written < 0 && errno == ESRCH)
        written = process_vm_writev(proc_living_thread(pid), &local, 1, &remote, 1, 0);
    if (written < 0)
        return -errno;
    return (size_t)written == size ? 0 : -EFAULT;
}

int freeze_set_bits(pid_t pid, uint64_t address, uint8_t bits)
{
    uint8_t byte;
    int err = proc_read_memory(pid, address, &byte, 1);

    byte |= bits;
    return err ? err : freeze_write(pid, address, &byte, 1);
}

int freeze_visit_threads(pid_t pid, uint64_t head,
                         int (*visit)(pid_t pid, uint64_t thread, const void *context),
                         const void *context)
{
    uint64_t thread;
    int err = proc_read_memory(pid, head, &thread, sizeof(thread));

    for (size_t seen = 0; !err && thread; seen++) {
        err = seen < THREADS_LIMIT ? visit(pid, thread, context) : -EBADMSG;
        if (!err)
            err = proc_read_memory(pid, thread + VMT_THREAD_NEXT, &thread, sizeof(thread));
    }
    return err;
}
