#include "base/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"

#define MACHINE_PID_NAMESPACE 0xEFFFFFFCU
#define THREAD_TRIES 8 /* a thread that we choose may exit before we have used it */

static int visit_ids(const char *path, int (*visit)(pid_t id, void *context), void *context)
{
    DIR *folder = opendir(path);
    const struct dirent *entry;
    int err = 0;

    if (!folder)
        return -errno;
    while (!err && (entry = readdir(folder))) {
        uint64_t pid;

        if (text_parse_count(entry->d_name, &pid))
            err = visit((pid_t)pid, context);
    }
    closedir(folder);
    return err;
}

int proc_visit(int (*visit)(pid_t pid, void *context), void *context)
{
    return visit_ids("/proc", visit, context);
}

static int visit_folder(pid_t pid, const char *name, int (*visit)(pid_t id, void *context),
                        void *context)
{
    char path[64];
    int result;

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
    result = visit_ids(path, visit, context);
    return result == -ENOENT ? -ESRCH : result;
}

int proc_visit_threads(pid_t pid, int (*visit)(pid_t thread, void *context), void *context)
{
    return visit_folder(pid, "task", visit, context);
}

struct descriptors {
    long limit;
    long open;
};

static int count_descriptor(int fd, void *context)
{
    struct descriptors *descriptors = context;

    descriptors->open += fd < descriptors->limit;
    return 0;
}

long proc_free_descriptors(pid_t pid)
{
    struct descriptors descriptors = {0};
    char limits[64];
    int err = proc_field(pid, "limits", "Max open files", limits, sizeof(limits));

    if (err)
        return err;
    descriptors.limit = strtol(limits, NULL, 10);
    err = visit_folder(proc_living_thread(pid), "fd", count_descriptor, &descriptors);
    return err ? err : descriptors.limit - descriptors.open;
}

int proc_pid_namespace(uint32_t *inode)
{
    char self[16] = "";
    struct stat status;

    if (readlink("/proc/self", self, sizeof(self) - 1) < 0 || strtol(self, NULL, 10) != getpid() ||
        stat("/proc/self/ns/pid", &status))
        return -ENOENT;
    *inode = status.st_ino == MACHINE_PID_NAMESPACE ? 0 : (uint32_t)status.st_ino;
    return 0;
}

static int visit_lines(pid_t pid, const char *file, int (*visit)(char *line, void *context),
                       void *context)
{
    char path[64], *line = NULL;
    size_t capacity = 0;
    FILE *stream;
    int err = 0;

    snprintf(path, sizeof(path), "/proc/%d/%s", pid, file);
    stream = fopen(path, "re");
    if (!stream)
        return errno == ENOENT ? -ESRCH : -errno;
    while (!err && getline(&line, &capacity, stream) > 0) {
        line[strcspn(line, "\n")] = '\0';
        err = visit(line, context);
    }
    if (!err && !feof(stream))
        err = -errno;
    free(line);
    fclose(stream);
    return err;
}

struct field {
    const char *label;
    char *value;
    size_t size;
};

static int match_field(char *line, void *context)
{
    struct field *field = context;

    if (!text_starts_with(line, field->label))
        return 0;
    line += strlen(field->label);
    snprintf(field->value, field->size, "%s", line + strspn(line, " \t"));
    return 1;
}

int proc_field(pid_t pid, const char *file, const char *label, char *value, size_t size)
{
    int found = visit_lines(pid, file, match_field, &(struct field){label, value, size});

    return found > 0 ? 0 : found ?: -ENODATA;
}

bool proc_has_capability(unsigned capability)
{
    char mask[32] = "";

    proc_field(getpid(), "status", "CapEff:", mask, sizeof(mask));
    return strtoull(mask, NULL, 16) >> capability & 1;
}

/* The last mount there covers the others. */
static int note_hidepid(char *line, void *hides)
{
    if (strstr(line, " /proc proc "))
        *(bool *)hides = strstr(line, ",hidepid=");
    return 0;
}

bool proc_hides_others(void)
{
    bool hides = false;

    visit_lines(getpid(), "mounts", note_hidepid, &hides);
    return hides && !proc_has_capability(CAP_SYS_PTRACE);
}

/* The name ends at the last ')', and may hold spaces and newlines: the last line counts. */
static int parse_stat(char *line, void *context)
{
    enum { STATE = 3, PARENT, GROUP, SESSION, FLAGS = 9, THREADS = 20, STARTED = 22 };
    enum { SIZE = 23, CODE = 26, STACK = 28 };
    enum { PF_EXITING = 0x4, PF_FORKNOEXEC = 0x40 };
    uint64_t fields[STACK + 1] = {0};
    struct proc_stat *stat = context;
    char *at = strrchr(line, ')'), *name = strchr(line, '(');

    if (!at || strlen(at) < sizeof(") S"))
        return 0;
    *at = '\0';
    snprintf(stat->name, sizeof(stat->name), "%s", name && name < at ? name + 1 : line);
    stat->state = at[strlen(") ")];
    at += strlen(") S");
    for (int i = STATE + 1; i <= STACK; i++)
        fields[i] = strtoull(at, &at, 10);
    stat->parent = (pid_t)fields[PARENT];
    stat->group = (pid_t)fields[GROUP];
    stat->session = (pid_t)fields[SESSION];
    stat->threads = fields[THREADS];
    stat->started = fields[STARTED];
    stat->stack = fields[STACK];
    stat->code = fields[CODE];
    stat->has_memory = fields[SIZE];
    stat->is_fork = fields[FLAGS] & PF_FORKNOEXEC;
    stat->is_exiting = fields[FLAGS] & PF_EXITING;
    return 0;
}

int proc_stat(pid_t pid, struct proc_stat *stat)
{
    *stat = (struct proc_stat){0};
    return visit_lines(pid, "stat", parse_stat, stat);
}

char *proc_executable(pid_t pid)
{
    char link[32], path[PATH_MAX] = "";

    snprintf(link, sizeof(link), "/proc/%d/exe", proc_living_thread(pid));
    return memory_strdup(readlink(link, path, sizeof(path) - 1) > 0 ? path : "");
}

pid_t proc_parent(pid_t pid)
{
    struct proc_stat stat;

    proc_stat(pid, &stat);
    return stat.parent;
}

static bool thread_runs(pid_t thread)
{
    char state[2];

    return !proc_field(thread, "status", "State:", state, sizeof(state)) && !strchr("ZX", state[0]);
}

bool proc_is_headless(pid_t pid)
{
    char threads[16];

    return !thread_runs(pid) && !proc_field(pid, "status", "Threads:", threads, sizeof(threads)) &&
           strtol(threads, NULL, 10) > 1;
}

bool proc_cpu_time(pid_t pid, uint64_t *ns)
{
    struct timespec used;
    clockid_t clock;

    if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &used))
        return false;
    *ns = (uint64_t)used.tv_sec * SECOND + (uint64_t)used.tv_nsec;
    return true;
}

bool proc_is_running(pid_t pid)
{
    return thread_runs(pid) || proc_is_headless(pid);
}

static int thread_unless_exiting(pid_t thread, void *context)
{
    struct proc_stat stat;

    (void)context;
    return proc_stat(thread, &stat) || stat.is_exiting ? 0 : thread;
}

bool proc_goes_on(pid_t pid)
{
    return proc_visit_threads(pid, thread_unless_exiting, NULL) > 0;
}

/* An exiting thread loses its memory, and with it this line, before its state changes. */
static int thread_with_memory(pid_t thread, void *context)
{
    char size[2];

    (void)context;
    return proc_field(thread, "status", "VmSize:", size, sizeof(size)) ? 0 : thread;
}

static int thread_if_busy(pid_t thread, void *context)
{
    char state[2];

    (void)context;
    return proc_field(thread, "status", "State:", state, sizeof(state)) || !strchr("RD", state[0])
               ? 0
               : thread;
}

pid_t proc_living_thread(pid_t pid)
{
    char path[32];
    struct stat folder;
    pid_t thread;

    /* This spares a scan the files of each kernel thread. A thread adds one to a folder's two. */
    snprintf(path, sizeof(path), "/proc/%d/task", pid);
    if (!stat(path, &folder) && folder.st_nlink == 3)
        return pid;
    thread = proc_visit_threads(pid, thread_with_memory, NULL);
    return thread > 0 ? thread : pid;
}

bool proc_is_busy(pid_t pid)
{
    return proc_visit_threads(pid, thread_if_busy, NULL) > 0;
}

struct mapping_visit {
    int (*visit)(const struct mapping *mapping, void *context);
    void *context;
    pid_t thread;
    bool began;
};

/* "start-end perms offset device inode path" */
static int parse_mapping(char *line, void *context)
{
    struct mapping_visit *visit = context;
    struct mapping mapping;
    char *at;

    visit->began = true;
    mapping.thread = visit->thread;
    mapping.start = strtoull(line, &at, 16);
    mapping.end = strtoull(at + 1, &at, 16);
    if (strlen(at) < sizeof(" r-xp") || at[3] != 'x')
        return 0;
    mapping.offset = strtoull(at + sizeof(" r-xp"), &at, 16);
    at = strchr(at + 1, ' ');
    if (!at)
        return 0;
    mapping.inode = strtoull(at, &at, 10);
    mapping.path = at + strspn(at, " ");
    return mapping.inode ? visit->visit(&mapping, visit->context) : 0;
}

int proc_visit_mappings(pid_t pid, int (*visit)(const struct mapping *mapping, void *context),
                        void *context)
{
    struct mapping_visit both = {visit, context, pid, false};
    int err = visit_lines(pid, "maps", parse_mapping, &both);

    if (both.began)
        return err;
    for (int i = 0; i < THREAD_TRIES && (both.thread = proc_living_thread(pid)) != pid; i++) {
        err = visit_lines(both.thread, "maps", parse_mapping, &both);
        if (err > 0 || thread_with_memory(both.thread, NULL))
            break;
    }
    return err;
}

static int open_if_mapped(const char *path, const struct mapping *mapping)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) || status.st_ino != mapping->inode)) {
        close(fd);
        return -1;
    }
    return fd;
}

int proc_open_mapped(const struct mapping *mapping)
{
    pid_t pid = mapping->thread;
    char path[PATH_MAX + 64];
    int fd, err;

    snprintf(path, sizeof(path), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
             mapping->end);
    fd = open(path, O_PATH | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    err = errno == EPERM || errno == EACCES ? -ESTALE : -errno;

    /* That needs a capability of its own, and a process that still has the mapping. */
    snprintf(path, sizeof(path), "/proc/%d/exe", pid);
    fd = open_if_mapped(path, mapping);
    snprintf(path, sizeof(path), "/proc/%d/root%s", pid, mapping->path);
    if (fd < 0)
        fd = open_if_mapped(path, mapping);
    if (fd < 0)
        fd = open_if_mapped(mapping->path, mapping);
    return fd < 0 ? err : fd;
}

int proc_read_memory(pid_t pid, uint64_t address, void *into, size_t size)
{
    struct iovec local = {into, size};
    struct iovec remote = {(void *)address, size}; /* NOLINT(performance-no-int-to-ptr) */
    ssize_t got = process_vm_readv(pid, &local, 1, &remote, 1, 0);

    for (int i = 0; i < THREAD_TRIES && got < 0 && errno == ESRCH; i++) {
        pid_t thread = proc_living_thread(pid);

        if (thread == pid)
            return -ESRCH;
        got = process_vm_readv(thread, &local, 1, &remote, 1, 0);
    }
    if (got < 0)
        return -errno;
    return (size_t)got == size ? 0 : -EFAULT;
}

const char *proc_read_remedy(pid_t pid)
{
    static const char *const by_yama_scope[] = {
        "it has made itself private, or a security module or seccomp filter forbids it; run "
        "vmtally with sudo",
        "Yama lets you read only what vmtally starts; give it as -- COMMAND, run vmtally with "
        "sudo, or `sudo sysctl kernel.yama.ptrace_scope=0`",
        "Yama lets only root read a process; run vmtally with sudo, or `sudo sysctl "
        "kernel.yama.ptrace_scope=0`",
        "Yama lets nobody read a process; boot with a lower kernel.yama.ptrace_scope",
    };
    FILE *yama = fopen("/proc/sys/kernel/yama/ptrace_scope", "re");
    unsigned scope = yama ? (unsigned)(fgetc(yama) - '0') : 0;
    char user[64] = "";

    if (yama)
        fclose(yama);
    if (!proc_field(pid, "status", "Uid:", user, sizeof(user)) &&
        strtoul(user, NULL, 10) != getuid() && scope != 3)
        return "it is another user's; run vmtally as that user, or with sudo";
    return by_yama_scope[scope <= 3 ? scope : 0];
}
