#include "symbols/native/worker.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc.h"
#include "symbols/native/functions.h"
#include "symbols/native/rules.h"

/* What the worker may use. Its CPU time is so much for a library, and some more for each answer. */
#define LIBRARY_US 2000000
#define ANSWER_US 1000
#define HEAP_BYTES (256U << 20)
#define ANSWER_TIMEOUT (10 * SECOND) /* for a file system that does not answer */

struct question {
    uint64_t slot;
    uint64_t offset;
};

union descriptor_room {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

/* The worker's side. It must not use base/memory.h, which would clean up after the collector. */

struct library {
    Elf *elf;
    Dwarf_CFI *rules;
    struct functions functions;
    uint64_t time_left_us;
};

static void set_time_limit(uint64_t us, uint64_t *left_us)
{
    struct itimerval limit = {.it_value = {(time_t)(us / 1000000), (long)(us % 1000000)}}, left;

    setitimer(ITIMER_PROF, &limit, &left);
    if (left_us)
        *left_us = (uint64_t)left.it_value.tv_sec * 1000000 + (uint64_t)left.it_value.tv_usec;
}

static void replace_library(struct library *library, Elf *elf)
{
    functions_release(&library->functions);
    dwarf_cfi_end(library->rules);
    elf_end(library->elf);
    *library = (struct library){.elf = elf, .rules = dwarf_getcfi_elf(elf)};
    functions_read(&library->functions, elf);
}

static Elf *open_file(int fd)
{
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);

    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    return elf;
}

/* Its section headers come last. libelf wants a copy that it could write to. */
static Elf *open_vdso(void)
{
    const Elf64_Ehdr *header = (void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(performance-*) */
    size_t size = header ? header->e_shoff + (size_t)header->e_shnum * header->e_shentsize : 0;
    char *copy = size ? malloc(size) : NULL;

    return copy ? elf_memory(memcpy(copy, header, size), size) : NULL;
}

static void describe(const struct library *library, uint64_t offset, struct site *site)
{
    GElf_Phdr segment = {0};
    uint64_t address, start;

    *site = (struct site){library->functions.has_eval_loop, .function = UNKNOWN_FUNCTION};
    for (int i = 0; segment.p_type != PT_LOAD || offset - segment.p_offset >= segment.p_filesz;
         i++) {
        if (!gelf_getphdr(library->elf, i, &segment))
            return;
    }
    address = offset - segment.p_offset + segment.p_vaddr;
    rules_find(library->rules, address, site);
    if (functions_name(&library->functions, address, site->function) || !site->has_rules)
        return;
    /* A function that is written in assembly may have a symbol without a size. */
    start = rules_function_start(library->elf, address);
    if (start && !functions_name(&library->functions, start, site->function))
        snprintf(site->function, sizeof(site->function), "0x%" PRIx64, start);
}

static bool receive(int socket, struct question *question, int *fd)
{
    union descriptor_room room = {0};
    struct iovec bytes = {question, sizeof(*question)};
    struct msghdr message = {
        .msg_iov = &bytes, .msg_iovlen = 1, .msg_control = &room, .msg_controllen = sizeof(room)};

    *fd = -1;
    if (recvmsg(socket, &message, 0) != sizeof(*question))
        return false;
    if (message.msg_controllen)
        memcpy(fd, CMSG_DATA(&room.header), sizeof(*fd));
    return true;
}

static void serve(int socket)
{
    static struct library libraries[WORKER_SLOTS + 1];
    struct question question;
    struct site site;
    int fd;

    elf_version(EV_CURRENT);
    replace_library(&libraries[VDSO_SLOT], open_vdso());
    while (receive(socket, &question, &fd)) {
        struct library *library = &libraries[question.slot];

        set_time_limit(fd >= 0 || question.slot == VDSO_SLOT
                           ? LIBRARY_US
                           : MIN(library->time_left_us + ANSWER_US, LIBRARY_US),
                       NULL);
        if (fd >= 0)
            replace_library(library, open_file(fd));
        describe(library, question.offset, &site);
        set_time_limit(0, &library->time_left_us);
        send(socket, &site, sizeof(site), MSG_NOSIGNAL);
    }
}

/* It keeps none of the collector's descriptors, and so none of its probes. */
static _Noreturn void become_worker(int socket)
{
    char kilobytes[32] = "0";
    struct rlimit heap;
    sigset_t blocked;

    proc_field(getpid(), "status", "VmData:", kilobytes, sizeof(kilobytes));
    heap.rlim_cur = heap.rlim_max = strtoull(kilobytes, NULL, 10) * 1024 + HEAP_BYTES;
    setrlimit(RLIMIT_DATA, &heap);
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "vmtally-symbols");
    signal(SIGPROF, SIG_DFL);
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPROF);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    dup2(socket, 0);
    close_range(1, ~0U, 0);
    serve(0);
    _exit(0);
}

/* The collector's side. */

int worker_start(struct worker *worker)
{
    int ends[2], err;
    pid_t pid;

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
        return -errno;
    signal(SIGCHLD, SIG_DFL); /* so that its PID stays its own until we wait for it */
    pid = fork();
    if (!pid)
        become_worker(ends[1]);
    err = pid < 0 ? -errno : 0;
    close(ends[1]);
    if (err)
        close(ends[0]);
    else
        *worker = (struct worker){pid, ends[0]};
    return err;
}

static bool await(int socket, short events, uint64_t timeout_ns)
{
    const uint64_t deadline = clock_now() + timeout_ns;
    struct pollfd ready = {socket, .events = events};

    return TEMP_FAILURE_RETRY(poll(&ready, 1, clock_timeout(deadline))) > 0;
}

/* One that a file system holds up cannot even be killed, and is not waited for. */
void worker_stop(struct worker *worker)
{
    if (!worker->pid)
        return;
    kill(worker->pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, await(worker->socket, 0, SECOND) ? 0 : WNOHANG));
    close(worker->socket);
    *worker = (struct worker){0};
}

bool worker_ask(const struct worker *worker, unsigned slot, int fd, uint64_t offset,
                struct site *site)
{
    union descriptor_room room = {.bytes = {0}};
    struct question question = {slot, offset};
    struct iovec bytes = {&question, sizeof(question)};
    struct msghdr message = {.msg_iov = &bytes,
                             .msg_iovlen = 1,
                             .msg_control = &room,
                             .msg_controllen = fd < 0 ? 0 : sizeof(room)};

    room.header.cmsg_len = CMSG_LEN(sizeof(fd));
    room.header.cmsg_level = SOL_SOCKET;
    room.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&room.header), &fd, sizeof(fd));
    if (sendmsg(worker->socket, &message, MSG_NOSIGNAL) < 0 ||
        !await(worker->socket, POLLIN, ANSWER_TIMEOUT) ||
        recv(worker->socket, site, sizeof(*site), 0) != sizeof(*site))
        return false;
    site->function[FUNCTION_NAME_SIZE - 1] = '\0';
    return true;
}
