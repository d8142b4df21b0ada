#include "events/wait_cause.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "base/array.h"
#include "base/memory.h"
#include "target/monitor.h"

#define CALL(name, kind) {SYS_##name, #name, kind}
#define OF_FILE NULL

static const char POLL[] = "poll", SELECT[] = "select", OTHER[] = "other";

/* The system calls in which threads are seen to sleep or work. Any other goes by its number. */
static const struct call {
    int64_t number;
    const char *name;
    const char *word;
} calls[] = {
    /* clang-format off */
    CALL(futex, CAUSE_LOCK), CALL(semop, CAUSE_LOCK), CALL(semtimedop, CAUSE_LOCK),
    CALL(nanosleep, "sleep"), CALL(clock_nanosleep, "sleep"),
    CALL(wait4, "child"), CALL(waitid, "child"), CALL(clone, "child"), CALL(clone3, "child"),
    CALL(epoll_pwait, "poll"), CALL(epoll_pwait2, "poll"), CALL(ppoll, POLL), CALL(pselect6, SELECT),
    CALL(read, OF_FILE), CALL(readv, OF_FILE), CALL(pread64, OF_FILE), CALL(preadv2, OF_FILE),
    CALL(write, OF_FILE), CALL(writev, OF_FILE), CALL(pwrite64, OF_FILE), CALL(pwritev2, OF_FILE),
    CALL(recvfrom, OF_FILE), CALL(recvmsg, OF_FILE), CALL(recvmmsg, OF_FILE),
    CALL(sendto, OF_FILE), CALL(sendmsg, OF_FILE), CALL(sendmmsg, OF_FILE),
    CALL(connect, OF_FILE), CALL(accept, OF_FILE), CALL(accept4, OF_FILE),
    CALL(sendfile, OF_FILE), CALL(splice, OF_FILE), CALL(copy_file_range, OF_FILE),
    CALL(fsync, OF_FILE), CALL(fdatasync, OF_FILE), CALL(ftruncate, OF_FILE), CALL(fallocate, OF_FILE),
    CALL(flock, OF_FILE), CALL(fcntl, OF_FILE), CALL(ioctl, OF_FILE), CALL(getdents64, OF_FILE),
    CALL(openat, OTHER), CALL(close, OTHER), CALL(newfstatat, OTHER), CALL(statx, OTHER),
    CALL(unlinkat, OTHER), CALL(execve, OTHER), CALL(mmap, OTHER), CALL(munmap, OTHER),
    CALL(mprotect, OTHER), CALL(madvise, OTHER), CALL(msync, OTHER), CALL(brk, OTHER),
    CALL(rt_sigsuspend, OTHER), CALL(rt_sigtimedwait, OTHER), CALL(restart_syscall, OTHER),
    CALL(io_uring_enter, OTHER), CALL(io_getevents, OTHER), CALL(exit_group, OTHER),
    CALL(clock_gettime, OTHER), CALL(sched_yield, OTHER), CALL(getrandom, OTHER), CALL(getpid, OTHER),
    CALL(fstat, OTHER), CALL(lseek, OTHER), CALL(mremap, OTHER), CALL(epoll_ctl, OTHER),
    CALL(socket, OTHER), CALL(rt_sigaction, OTHER), CALL(rt_sigprocmask, OTHER), CALL(exit, OTHER),
#ifdef SYS_poll /* aarch64 has only their successors */
    CALL(epoll_wait, "poll"), CALL(poll, POLL), CALL(select, SELECT), CALL(vfork, "child"),
    CALL(pause, OTHER), CALL(open, OTHER), CALL(unlink, OTHER), CALL(rename, OTHER),
    CALL(stat, OTHER), CALL(lstat, OTHER), CALL(readlink, OTHER), CALL(mkdir, OTHER),
#endif
    {NO_CALL, "(page fault)", OTHER}, {STOPPED_CALL, "(stopped)", OTHER},
    /* clang-format on */
};

static char *name_peer(const struct wait_cause *cause)
{
    bool is_ipv6 = cause->file == FILE_IPV6;
    char text[INET6_ADDRSTRLEN], port[8] = "*";

    inet_ntop(is_ipv6 ? AF_INET6 : AF_INET, cause->address, text, sizeof(text));
    if (cause->port)
        snprintf(port, sizeof(port), "%u", cause->port);
    return memory_printf(is_ipv6 ? "socket [%s]:%s" : "socket %s:%s", text, port);
}

/* NULL if it is of no kind that has a word. */
static char *name_file(const struct wait_cause *cause)
{
    const struct path_names *path = &cause->path;
    char room[PATH_NAMES_SIZE + 1];
    bool is_abstract;

    switch (cause->file) {
    case FILE_PATH:
        return memory_printf("file %s", monitor_join_names(path->names, path->size, room));
    case FILE_PIPE:
        return memory_strdup("pipe");
    case FILE_SOCKET:
        return memory_strdup("socket");
    case FILE_IPV4:
    case FILE_IPV6:
        return name_peer(cause);
    case FILE_UNIX:
        is_abstract = path->size && !path->names[0];
        return memory_printf("socket %s%.*s", is_abstract ? "@" : "", (int)path->size - is_abstract,
                             path->names + is_abstract);
    default:
        return NULL;
    }
}

static char *name_call(const struct call *call, const struct wait_cause *cause)
{
    uint32_t descriptors = (uint32_t)cause->arguments[call->word == POLL];

    if (call->word == POLL && descriptors == 1)
        return name_file(cause) ?: memory_strdup("poll");
    if (call->word == POLL || call->word == SELECT)
        return memory_strdup(descriptors ? "poll" : "sleep");
    if (call->word != OF_FILE && call->word != OTHER)
        return memory_strdup(call->word);
    return (call->word == OF_FILE ? name_file(cause) : NULL)
               ?: memory_printf("other %s", call->name);
}

static const struct call *find_call(int64_t number)
{
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++) {
        if (calls[i].number == number)
            return &calls[i];
    }
    return NULL;
}

char *wait_cause_name(const struct wait_record *record)
{
    const struct call *call;

    if (!(record->flags & WAIT_IS_ASLEEP))
        return NULL;
    call = find_call(record->cause.call);
    return call ? name_call(call, &record->cause) : memory_printf("other %lld", record->cause.call);
}

const char *wait_cause_call_name(int64_t number)
{
    const struct call *call = find_call(number);

    return call ? call->name : NULL;
}

bool wait_cause_has_file(const struct wait_record *record)
{
    const struct call *call = record->flags & WAIT_IS_ASLEEP ? find_call(record->cause.call) : NULL;

    return call && (call->word == OF_FILE || polls_one(&record->cause));
}

char *wait_cause_of_gil(const struct event_record *event, const struct codes *codes)
{
    struct stack_frame frame;

    return codes_locate(codes, &event->holder, &frame) ? memory_printf("gil %s", frame.function)
                                                       : memory_strdup("gil");
}

uint64_t wait_cause_futex(const struct wait_record *record)
{
    return record->flags & WAIT_IS_ASLEEP && record->cause.call == SYS_futex
               ? record->cause.arguments[0]
               : 0;
}

bool wait_cause_has_timeout(const struct wait_record *record)
{
    return record->cause.arguments[3];
}
