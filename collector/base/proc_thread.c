#include "base/proc_thread.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define LONG_FILE (64 << 10) /* a status lists the user's groups */

static int open_file(const struct proc_thread *thread, const char *name)
{
    char path[64];

    snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", thread->pid, thread->tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

static int read_open_file(int fd, char *text, size_t size)
{
    ssize_t got = fd < 0 ? -1 : pread(fd, text, size - 1, 0);

    text[got < 0 ? 0 : got] = '\0';
    return got >= 0 ? 0 : errno == ENOENT ? -ESRCH : -errno;
}

static int read_file(const struct proc_thread *thread, const char *name, char *text, size_t size)
{
    int fd = open_file(thread, name), err = read_open_file(fd, text, size);

    if (fd >= 0)
        close(fd);
    return err;
}

struct proc_thread proc_thread_open(pid_t pid, pid_t tid)
{
    struct proc_thread thread = {pid, tid, -1};
    long limit = sysconf(_SC_OPEN_MAX);

    thread.accounts_fd = open_file(&thread, "schedstat");
    if (thread.accounts_fd > limit / 2) {
        close(thread.accounts_fd);
        thread.accounts_fd = -1;
    }
    return thread;
}

void proc_thread_close(const struct proc_thread *thread)
{
    if (thread->accounts_fd >= 0)
        close(thread->accounts_fd);
}

int proc_thread_accounts(const struct proc_thread *thread, struct thread_accounts *accounts)
{
    char text[80], *at = text;
    int err = thread->accounts_fd < 0 ? read_file(thread, "schedstat", text, sizeof(text))
                                      : read_open_file(thread->accounts_fd, text, sizeof(text));

    accounts->cpu_ns = strtoull(at, &at, 10);
    accounts->ready_ns = strtoull(at, &at, 10);
    accounts->arrivals = strtoull(at, &at, 10);
    return err;
}

/* The last number of its line. */
static uint64_t number_after(const char *text, const char *label)
{
    const char *line = strstr(text, label), *at = line ? strchrnul(line + 1, '\n') : NULL;

    while (at && at > line && *at != '\t')
        at--;
    return at ? strtoull(at, NULL, 10) : 0;
}

/* A backslash and a newline come escaped. */
static void copy_name(char name[THREAD_NAME_SIZE], const char *at)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.*): it does not know what the file holds */
    for (int i = 0; i < THREAD_NAME_SIZE - 1 && *at && *at != '\n'; i++, at++) {
        name[i] = *at;
        if (*at == '\\' && at[1] && *++at == 'n')
            name[i] = '\n';
    }
}

int proc_thread_status(const struct proc_thread *thread, struct thread_status *status)
{
    static const char state_label[] = "\nState:\t";
    char text[LONG_FILE];
    int err = read_file(thread, "status", text, sizeof(text));
    const char *state = strstr(text, state_label);

    if (err || !state)
        return err ?: -ESRCH;
    *status = (struct thread_status){
        .state = state[strlen(state_label)],
        .own_tid = (uint32_t)(number_after(text, "\nNSpid:") ?: (uint64_t)thread->tid),
        .sleeps = number_after(text, "\nvoluntary_ctxt_switches:"),
        .preemptions = number_after(text, "\nnonvoluntary_ctxt_switches:"),
    };
    copy_name(status->name, text + strlen("Name:\t"));
    return strchr("ZX", status->state) ? -ESRCH : 0;
}

int proc_thread_call(const struct proc_thread *thread, long long *number, uint64_t arguments[4])
{
    char text[256], *at = text;
    int err = read_file(thread, "syscall", text, sizeof(text));

    if (err || text[0] == 'r') /* "running" */
        return err ?: -EAGAIN;
    *number = strtoll(at, &at, 10);
    for (int i = 0; i < 4; i++)
        arguments[i] = strtoull(at, &at, 16);
    return 0;
}

/* The scheduler's clock when it last charged the thread, or 0. The file has milliseconds. */
static uint64_t last_charged_ns(const struct proc_thread *thread)
{
    char text[256], *at;
    uint64_t ms;

    read_file(thread, "sched", text, sizeof(text));
    at = strstr(text, "\nse.exec_start  ");
    if (!at || !(at = strchr(at, ':')))
        return 0;
    ms = strtoull(at + 1, &at, 10);
    return *at == '.' ? ms * MILLISECOND + strtoull(at + 1, NULL, 10) : 0;
}

uint64_t proc_thread_left_cpu(const struct proc_thread *thread)
{
    const uint64_t theirs = last_charged_ns(thread);
    uint64_t now;

    if (!theirs)
        return 0;
    clock_own_cpu(); /* which charges us */
    now = clock_now();
    return now + theirs - last_charged_ns(&(struct proc_thread){getpid(), gettid(), -1});
}

/* The register that has it is for a tracer alone. But glibc tells the kernel of a list that lies
 * in each thread's struct pthread. */
uint64_t proc_thread_pointer(const struct proc_thread *thread)
{
    uint64_t head = 0;
    size_t size;

    syscall(SYS_get_robust_list, thread->tid, &head, &size);
    return head;
}

void proc_thread_visit_children(const struct proc_thread *thread,
                                void (*visit)(pid_t child, void *context), void *context)
{
    int fd = open_file(thread, "children");
    char text[4096];
    pid_t child = 0;
    ssize_t size;

    while (fd >= 0 && (size = read(fd, text, sizeof(text))) > 0) {
        for (const char *at = text; at < text + size; at++) {
            if (*at == ' ')
                visit(child, context);
            child = *at == ' ' ? 0 : child * 10 + (*at - '0');
        }
    }
    if (fd >= 0)
        close(fd);
}
