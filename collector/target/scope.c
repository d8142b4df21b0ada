#include "target/scope.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/proc.h"
#include "target/binaries.h"
#include "target/cgroup.h"

#define DESCENDANTS_PERIOD (100 * MILLISECOND)

/* A named process or COMMAND. The descriptor stays true if the PID is reused. */
struct root {
    pid_t pid;
    int fd; /* -1 once it has ended */
};

struct scope {
    const struct target_options *options;
    struct filter *filter;
    uint64_t cgroup;
    uint32_t pid_namespace;
    int ends; /* an epoll of the roots */
    struct root roots[TARGET_PIDS_LIMIT];
    size_t root_count;
    size_t running;
    pid_t survivor; /* the descendant that was last seen running */
};

static int explain_root(pid_t pid, int error)
{
    char process[16];

    if (!proc_field(pid, "status", "Tgid:", process, sizeof(process)) &&
        strtol(process, NULL, 10) != pid)
        return message_error(error, "%d is a thread; give its process, %s", pid, process);
    if (error == -ESRCH)
        return binaries_explain(pid, error);
    return message_error(error, "cannot watch process %d: %s", pid, strerror(-error));
}

static int add_root(struct scope *scope, pid_t pid)
{
    struct root *root = &scope->roots[scope->root_count];
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = root};

    *root = (struct root){pid, (int)syscall(SYS_pidfd_open, pid, 0)};
    if (root->fd < 0)
        return explain_root(pid, -errno);
    scope->root_count++;
    scope->running++;
    if (epoll_ctl(scope->ends, EPOLL_CTL_ADD, root->fd, &event))
        return explain_root(pid, -errno);
    return proc_is_running(pid) ? 0 : explain_root(pid, -ESRCH);
}

int scope_open(const struct target_options *options, pid_t command, struct scope **opened)
{
    struct scope *scope = memory_alloc(1, sizeof(*scope));
    int err;

    *opened = scope;
    scope->options = options;
    scope->ends = epoll_create1(EPOLL_CLOEXEC);
    if (scope->ends < 0)
        return message_error(-errno, "cannot watch processes: %s", strerror(errno));
    err = proc_pid_namespace(&scope->pid_namespace);
    if (err)
        return message_error(err, "/proc does not show our own PID namespace; mount it, as "
                                  "unshare --mount-proc does");
    if (options->cgroup)
        err = cgroup_find(options->cgroup, &scope->cgroup);
    if (!err && command)
        err = add_root(scope, command);
    for (size_t i = 0; !err && i < options->pid_count; i++)
        err = add_root(scope, options->pids[i]);
    return err;
}

void scope_close(struct scope *scope)
{
    if (!scope)
        return;
    for (size_t i = 0; i < scope->root_count; i++) {
        if (scope->roots[i].fd >= 0)
            close(scope->roots[i].fd);
    }
    if (scope->ends >= 0)
        close(scope->ends);
    free(scope);
}

static void note_ends(struct scope *scope)
{
    struct epoll_event event;

    while (epoll_wait(scope->ends, &event, 1, 0) == 1) {
        struct root *root = event.data.ptr;

        epoll_ctl(scope->ends, EPOLL_CTL_DEL, root->fd, NULL);
        close(root->fd);
        root->fd = -1;
        scope->running--;
    }
}

struct adoption {
    struct filter *filter;
    bool grew;
};

static bool is_member(struct filter *filter, pid_t pid)
{
    return pid && filter_has(filter, (__u32)pid);
}

/* An orphan has lost its parent, but still has the session and the process group that it was
 * born in. A shell also puts the rest of a pipeline into a group: those are its own children,
 * in its own session. */
static bool descends(struct filter *filter, const struct proc_stat *own)
{
    struct proc_stat parent;

    if (is_member(filter, own->parent) || is_member(filter, own->session))
        return true;
    return is_member(filter, own->group) && !proc_stat(own->parent, &parent) &&
           parent.session != own->session;
}

static int adopt(pid_t pid, void *context)
{
    struct adoption *adoption = context;
    struct proc_stat stat;
    int err;

    if (is_member(adoption->filter, pid))
        return 0;
    err = proc_stat(pid, &stat);
    if (err == -ENOMEM || err == -EMFILE)
        return err;
    if (!err && descends(adoption->filter, &stat)) {
        filter_add(adoption->filter, (__u32)pid);
        adoption->grew = true;
    }
    return 0;
}

/* BPF adds what a member forks from now on, so a pass that adds nothing is the last. */
int scope_adopt(struct scope *scope)
{
    struct adoption adoption = {scope->filter, true};
    int err = 0;

    while (!err && adoption.grew) {
        adoption.grew = false;
        err = proc_visit(adopt, &adoption);
    }
    return err;
}

int scope_start(struct scope *scope, struct filter *filter)
{
    const struct target_options *options = scope->options;
    int err;

    scope->filter = filter;
    filter->pid_namespace = scope->pid_namespace;
    filter->cgroup = scope->cgroup;
    if (options->all)
        filter->mode = FILTER_ALL;
    else
        filter->mode = target_is_pids_alone(options) ? FILTER_PIDS : FILTER_TREE;
    note_ends(scope);
    for (size_t i = 0; i < scope->root_count; i++) {
        if (scope->roots[i].fd >= 0)
            filter_add(filter, (__u32)scope->roots[i].pid);
    }
    err = options->children ? scope_adopt(scope) : 0;
    return err ? message_error(err, "cannot look for descendants in /proc: %s", strerror(-err)) : 0;
}

bool scope_has(const struct scope *scope, pid_t pid)
{
    return filter_has(scope->filter, (__u32)pid) && pid != getpid() &&
           (!scope->cgroup || cgroup_may_hold(scope->cgroup, pid));
}

int scope_fd(const struct scope *scope)
{
    return scope->ends;
}

static int find_survivor(pid_t pid, void *context)
{
    return scope_has(context, pid) && proc_is_running(pid) ? pid : 0;
}

bool scope_is_empty(struct scope *scope)
{
    return !proc_visit(find_survivor, scope);
}

bool scope_has_ended(struct scope *scope, uint64_t *look_again)
{
    note_ends(scope);
    if (scope->options->all || scope->running)
        return false;
    if (!scope->options->children)
        return true;
    if (!scope->survivor || !find_survivor(scope->survivor, scope))
        scope->survivor = proc_visit(find_survivor, scope);
    *look_again = clock_now() + DESCENDANTS_PERIOD;
    return scope->survivor <= 0;
}
