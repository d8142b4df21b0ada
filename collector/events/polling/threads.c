#include "events/polling/threads.h"

#include <errno.h>

#include "base/array.h"
#include "base/clock.h"

/* A thread that has slept so long is dormant. Those are passed over while the process's clock shows
 * that none has run. That shows late, so once one has, all are looked at for a while. */
#define DORMANT_NS SECOND
#define ALERT_NS (2 * SECOND)

#define FOR_EACH_POLLED(threads)                                                                   \
    for (struct polled_thread *thread = (threads)->items;                                          \
         thread && thread < (threads)->items + (threads)->count; thread++)

static void visit_children(const struct polled_threads *threads, const struct polled_thread *thread)
{
    if (threads->on_child)
        proc_thread_visit_children(&thread->files, threads->on_child, threads->context);
}

/* One that has ended keeps its room, without an ID, until remove_ended(). */
static bool look_at(struct polled_threads *threads, struct polled_thread *thread)
{
    int outcome = looks_take(&threads->looks, thread);

    if (outcome == -ESRCH) {
        looks_end(&threads->looks, thread);
        thread->files.tid = 0;
    } else if (outcome > 0) {
        visit_children(threads, thread);
    }
    return outcome != 0;
}

static void remove_ended(struct polled_threads *threads)
{
    size_t kept = 0;

    FOR_EACH_POLLED (threads) {
        if (thread->files.tid)
            threads->items[kept++] = *thread;
    }
    /* Its children have gone to another thread, which is the first if that lives. */
    if (kept && kept < threads->count)
        visit_children(threads, threads->items);
    threads->count = kept;
}

static bool is_dormant(const struct polled_thread *thread, uint64_t now)
{
    return thread->flags & WAIT_IS_ASLEEP && thread->last.time_ns + DORMANT_NS < now;
}

static uint64_t unexplained_ns(const struct polled_threads *threads, uint64_t clock_ns)
{
    FOR_EACH_POLLED (threads)
        clock_ns -= thread->files.tid ? thread->last.accounts.cpu_ns : 0;
    return clock_ns;
}

bool polled_threads_look(struct polled_threads *threads, uint64_t clock_ns)
{
    const uint64_t now = clock_now();
    bool has_run = false;

    FOR_EACH_POLLED (threads) {
        if (!is_dormant(thread, now))
            has_run |= look_at(threads, thread);
    }
    if (unexplained_ns(threads, clock_ns) != threads->unexplained_ns ||
        now < threads->roused_ns + ALERT_NS) {
        FOR_EACH_POLLED (threads) {
            if (thread->files.tid && is_dormant(thread, now) && look_at(threads, thread))
                threads->roused_ns = now;
        }
        threads->unexplained_ns = unexplained_ns(threads, clock_ns);
    }
    remove_ended(threads);
    return has_run || threads->roused_ns == now;
}

static int compare_ids(const void *a, const void *b)
{
    return COMPARE(((const struct polled_thread *)a)->files.tid,
                   ((const struct polled_thread *)b)->files.tid);
}

static int add_thread(pid_t tid, void *context)
{
    struct polled_threads *threads = context;
    struct polled_thread thread = {.files.tid = tid};
    size_t index;

    if (ARRAY_FIND(threads->items, threads->count, &thread, compare_ids, &index))
        return 0;
    thread.files = proc_thread_open((pid_t)threads->looks.program.id.pid, tid);
    look_at(threads, &thread);
    if (thread.files.tid)
        ARRAY_INSERT(threads->items, threads->count, index, thread);
    return 0;
}

void polled_threads_add_new(struct polled_threads *threads)
{
    const struct program_reading *program = &threads->looks.program;

    if (threads->count + (program->stat.state == 'Z') != program->stat.threads)
        proc_visit_threads((pid_t)program->id.pid, add_thread, threads);
}

void polled_threads_weigh_ticks(struct polled_threads *threads)
{
    FOR_EACH_POLLED (threads)
        ticks_weigh_thread(&threads->looks.ticks, thread->last.status.own_tid, &thread->account,
                           thread->last.accounts.cpu_ns);
}

void polled_threads_end(struct polled_threads *threads)
{
    FOR_EACH_POLLED (threads)
        looks_end(&threads->looks, thread);
    free(threads->items);
    threads->items = NULL;
    threads->count = 0;
}
