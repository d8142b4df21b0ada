#include "agent/stores.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <sys/uio.h>

#include "base/proc.h"

int stores_make(pid_t pid, const struct store stores[STORES_LIMIT],
                bool (*check)(const void *context), const void *context)
{
    struct iovec local[STORES_LIMIT], remote[STORES_LIMIT];
    struct sched_param priority, urgent = {.sched_priority = 1};
    pid_t thread = proc_living_thread(pid);
    int policy = sched_getscheduler(0), result = 0;
    size_t count = 0;
    sigset_t all, before;
    bool raised;

    for (; count < STORES_LIMIT && stores[count].address; count++) {
        local[count] = (struct iovec){(void *)stores[count].bytes, stores[count].size};
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        remote[count] = (struct iovec){(void *)stores[count].address, stores[count].size};
    }
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    raised = !sched_getparam(0, &priority) && !priority.sched_priority &&
             !sched_setscheduler(0, SCHED_FIFO, &urgent);
    if (check(context))
        result = process_vm_writev(thread, local, count, remote, count, 0) < 0 ? -errno : 1;
    if (raised)
        sched_setscheduler(0, policy, &priority);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
