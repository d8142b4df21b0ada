#include "attach/uprobes.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "attach/links.h"
#include "base/array.h"
#include "base/memory.h"
#include "base/message.h"

#define CLOSERS 32
#define REMOVAL_LOOKS 5000
#define REMOVAL_PAUSE_US 200

struct link {
    int fd;
    unsigned binary;
    uint32_t pinned_id;
};

struct uprobes {
    bool per_process;
    bool multi;
    struct link *links;
    size_t count;
    atomic_size_t closed;
};

struct uprobes *uprobes_new(bool per_process)
{
    struct uprobes *uprobes = memory_alloc(1, sizeof(*uprobes));

    /* A fork inherits breakpoints and semaphores. Only a perf event for one process
     * withdraws them from the child, so it is worth its slower close. */
    if (!(per_process && link_perf_works()))
        uprobes->multi = link_multi_works();
    uprobes->per_process = per_process;
    return uprobes;
}

void uprobes_mention_forks(const struct uprobes *uprobes)
{
    if (uprobes->per_process && uprobes->multi)
        message_note("without CAP_SYS_ADMIN, forks of the target stay switched on until we stop");
}

bool uprobes_kernel_has_multi(void)
{
    return link_multi_works();
}

void uprobes_prepare(const struct uprobes *uprobes, struct bpf_program *program)
{
    if (uprobes->multi)
        bpf_program__set_expected_attach_type(program, LINK_UPROBE_MULTI);
}

static int explain(const struct binary *binary, int error)
{
    if (error == -ESRCH)
        return error;
    if (error == -EACCES || error == -EPERM)
        return message_error(error,
                             "no permission to place probes in %s; run vmtally with sudo, or see "
                             "`vmtally doctor` for the capabilities that it needs",
                             binary->path);
    return message_error(error, "cannot place probes in %s: %s; run `vmtally doctor`", binary->path,
                         strerror(-error));
}

int uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program,
                   const struct probe_list *list, pid_t pid)
{
    unsigned needed = uprobes->multi ? 1 : list->count;
    int fd = bpf_program__fd(program);

    if (!list->count)
        return 0;
    for (unsigned i = 0; i < needed; i++) {
        int link = uprobes->multi ? link_multi(fd, list, pid) : link_perf(fd, list, i, pid);

        if (link < 0)
            return explain(list->binary, link);
        ARRAY_APPEND(uprobes->links, uprobes->count, (struct link){link, list->binary->number, 0});
    }
    return 0;
}

void uprobes_detach(struct uprobes *uprobes, const struct binary *binary)
{
    size_t kept = 0;

    for (size_t i = 0; i < uprobes->count; i++) {
        if (uprobes->links[i].binary == binary->number)
            close(uprobes->links[i].fd);
        else
            uprobes->links[kept++] = uprobes->links[i];
    }
    uprobes->count = kept;
}

static void *close_links(void *context)
{
    struct uprobes *uprobes = context;

    for (size_t i; (i = uprobes->closed++) < uprobes->count;)
        close(uprobes->links[i].fd);
    return NULL;
}

/* Each close waits out RCU grace periods, which closes from several threads share. */
static void close_together(struct uprobes *uprobes)
{
    pthread_t threads[CLOSERS];
    size_t started = 0;

    while (started < CLOSERS && started + 1 < uprobes->count &&
           !pthread_create(&threads[started], NULL, close_links, uprobes))
        started++;
    close_links(uprobes);
    while (started)
        pthread_join(threads[--started], NULL);
}

/* If a link's last reference is a pin, a kernel worker removes its probes and then does the
 * waiting. We stay only until it has begun. */
static void close_through_pins(struct uprobes *uprobes, int pins)
{
    for (size_t i = 0; i < uprobes->count; i++)
        uprobes->links[i].pinned_id = link_pin(uprobes->links[i].fd, pins);
    close_links(uprobes);
    close(pins);
    for (size_t i = 0, looks = 0; i < uprobes->count; i++) {
        while (link_exists(uprobes->links[i].pinned_id) && looks++ < REMOVAL_LOOKS)
            usleep(REMOVAL_PAUSE_US);
    }
}

void uprobes_free(struct uprobes *uprobes, bool are_idle)
{
    int pins;

    if (!uprobes)
        return;
    if (are_idle && uprobes->multi && (pins = link_pins_open()) >= 0)
        close_through_pins(uprobes, pins);
    else
        close_together(uprobes);
    free(uprobes->links);
    free(uprobes);
}
