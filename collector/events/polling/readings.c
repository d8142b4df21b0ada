#include "events/polling/readings.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "events/polling/sockets.h"
#include "events/wait_cause.h"

#define TRIES 8

/* An exec shows in where the new program's stack and code begin. */
int reading_take_program(struct program_reading *program, pid_t pid)
{
    struct proc_stat *stat = &program->stat, living;
    int err = proc_stat(pid, stat);

    if (err || (strchr("ZX", stat->state) && stat->threads <= 1))
        return err ?: -ESRCH;
    living = *stat;
    if (!living.has_memory)
        proc_stat(proc_living_thread(pid), &living);
    program->id = (struct program_id){stat->started, (uint32_t)pid,
                                      (uint32_t)(living.stack + (living.code >> 12))};
    return living.has_memory ? 0 : -EAGAIN;
}

static void add_call(const struct proc_thread *thread, char state, struct wait_record *record)
{
    struct wait_cause *cause = &record->cause;
    uint64_t arguments[4] = {0};

    cause->call = STOPPED_CALL;
    if (state != 'T' && state != 't' && proc_thread_call(thread, &cause->call, arguments))
        return;
    memcpy(cause->arguments, arguments, sizeof(cause->arguments));
    record->flags |= WAIT_IS_ASLEEP | WAIT_WAS_ASLEEP;
}

int reading_take(struct reading *reading, const struct proc_thread *thread,
                 const struct program_reading *program, struct wait_record *record)
{
    const struct thread_accounts *accounts = &reading->accounts;
    const struct thread_status *status = &reading->status;
    uint64_t pointer = proc_thread_pointer(thread);
    int err = proc_thread_status(thread, &reading->status)
                  ?: proc_thread_accounts(thread, &reading->accounts);

    if (err)
        return err;
    reading->time_ns = clock_now();
    memset(record, 0, WAIT_RECORD_HEAD);
    record->kind = RECORD_WAIT;
    record->flags = thread->tid == thread->pid ? WAIT_IS_FIRST_THREAD : 0;
    record->program = program->id;
    record->pointer = pointer;
    record->tid = status->own_tid;
    record->odds = 1;
    if (strcmp(status->name, program->stat.name) != 0)
        memcpy(record->thread_name, status->name, sizeof(record->thread_name));
    record->to = (struct wait_clock){
        .asleep_ns = reading->time_ns - accounts->cpu_ns - accounts->ready_ns,
        .ready_ns = accounts->ready_ns,
        .count = status->sleeps + status->preemptions,
        .time_ns = reading->time_ns,
    };
    /* "R" is for one that is queued, too. That has left a CPU as often as it has come to one. */
    if (status->state != 'R')
        add_call(thread, status->state, record);
    else if (accounts->arrivals > record->to.count)
        record->flags |= WAIT_IS_RUNNING;
    return 0;
}

/* BPF gives a path's names from the last to the first. */
static void set_path(struct path_names *names, char *path)
{
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0')
        names->size = (uint32_t)(stpcpy(names->names + names->size, slash + 1) + 1 - names->names);
}

/* The list is on the thread's stack, and so is gone if it has woken. It may soon be back. */
static int read_polled(const struct proc_thread *thread, uint64_t address)
{
    struct pollfd polled;

    for (int i = 0; i < TRIES; i++) {
        if (!proc_read_memory(thread->tid, address, &polled, sizeof(polled)) && polled.events &&
            !(polled.events & ~(POLLIN | POLLPRI | POLLOUT | POLLERR | POLLHUP | POLLRDNORM |
                                POLLWRNORM | POLLRDHUP)))
            return polled.fd;
    }
    return -1;
}

void reading_add_file(const struct proc_thread *thread, uint64_t place, struct wait_record *record)
{
    struct wait_cause *cause = &record->cause;
    char link[64], path[PATH_NAMES_SIZE] = "";
    struct statx status = {0};
    uint64_t inode;

    if (!wait_cause_has_file(record))
        return;
    snprintf(link, sizeof(link), "/proc/%d/task/%d/fd/%d", thread->pid, thread->tid,
             polls_one(cause) ? read_polled(thread, cause->arguments[0])
                              : (int)cause->arguments[0]);
    if (readlink(link, path, sizeof(path) - 1) < 0)
        return;
    /* The thread may be waiting for a file server, which we must not ask too. */
    if (path[0] == '/')
        statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status);
    if (text_starts_with(path, "socket:[") && text_parse_count(strchr(path, '[') + 1, &inode)) {
        sockets_describe(cause, thread->tid, link, inode, place);
    } else if (text_starts_with(path, "pipe:") || S_ISFIFO(status.stx_mode)) {
        cause->file = FILE_PIPE;
    } else if (path[0] == '/') {
        cause->file = FILE_PATH;
        if (text_ends_with(path, " (deleted)") && !status.stx_nlink)
            *strrchr(path, ' ') = '\0';
        set_path(&cause->path, path);
    }
}

struct list {
    struct program_reading program;
    struct buffer *records;
};

static int list_thread(pid_t tid, void *context)
{
    const struct list *list = context;
    const struct proc_thread thread = {(pid_t)list->program.id.pid, tid, -1};
    struct wait_record record = {0};
    struct reading reading;
    int err = reading_take(&reading, &thread, &list->program, &record);

    if (err)
        return err == -ESRCH ? 0 : err;
    reading_add_file(&thread, 0, &record);
    fwrite(&record, 1, wait_record_size(&record), list->records->stream);
    return 0;
}

int readings_list(pid_t pid, struct buffer *records)
{
    struct list list = {.records = records};
    int err =
        reading_take_program(&list.program, pid) ?: proc_visit_threads(pid, list_thread, &list);

    buffer_flush(records);
    return err == -ESRCH || err == -EAGAIN ? 0 : err;
}
