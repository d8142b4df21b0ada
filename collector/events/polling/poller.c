#include "events/polling/poller.h"

#include <errno.h>
#include <sched.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/message.h"
#include "base/random.h"
#include "events/polling/threads.h"
#include "process/programs.h"

#define PERIOD_PER_WORK 4 /* at least; so polls take a quarter of a CPU at most */
#define POLLS_BETWEEN_SEARCHES 32
#define LINKING_NS (5 * MILLISECOND) /* of CPU time */
#define SCAN_REST_PER_WORK 1000
#define SHORTEST_SLICE_NS 100000

struct polled {
    pid_t pid;
    struct polled_threads threads; /* only if the verdict is PYTHON */
    uint64_t clock_ns;
    enum python_verdict verdict;
    bool was_unreadable;    /* at the last search */
    uint64_t unreadable_ns; /* its clock when that began */
    bool is_denied;
    uint64_t busy_polls; /* since its exec */
    UT_hash_handle hh;
};

struct poller {
    struct poller_plan plan;
    struct waiters *waiters;
    struct polled *table;
    pid_t parent;          /* the one that is being polled */
    struct poll_time time; /* of this poll */
    uint64_t due, scan_due;
    uint64_t period_ns;
    uint64_t work_ns; /* of a poll, lately */
    struct filter filter;
};

int poller_open(const struct poller_plan *plan, struct poller **opened)
{
    const struct proc_thread own = {getpid(), getpid(), -1};
    struct poller *poller = memory_alloc(1, sizeof(*poller));
    struct thread_accounts accounts;

    *opened = poller;
    poller->plan = *plan;
    poller->due = NEVER;
    poller->period_ns = plan->stream->period_ns;
    if (proc_thread_accounts(&own, &accounts) || !accounts.arrivals)
        return message_error(-ENOTSUP,
                             "sampling without BPF needs /proc/PID/schedstat; use a kernel with "
                             "CONFIG_SCHED_INFO, or run vmtally with sudo");
    return 0;
}

struct filter *poller_filter(struct poller *poller)
{
    return &poller->filter;
}

static void send_change(const struct poller *poller, const struct polled *polled,
                        enum process_change change)
{
    struct process_record record = {RECORD_PROCESS, change, .program.pid = (uint32_t)polled->pid,
                                    .cpu_ns = polled->clock_ns};

    record.parent = change == PROCESS_FORKED ? (uint32_t)poller->parent : 0;
    poller->plan.visit(poller->plan.context, &record, sizeof(record));
}

static struct polled *add_process(struct poller *poller, pid_t pid)
{
    struct polled *polled = memory_alloc(1, sizeof(*polled));

    polled->pid = pid;
    HASH_ADD_INT(poller->table, pid, polled);
    filter_add(&poller->filter, (uint32_t)pid);
    return polled;
}

/* It is polled later in the same round. A zombie stays on its parent's list. */
static void on_child(pid_t pid, void *context)
{
    struct poller *poller = context;
    struct program_reading program;
    struct polled *polled;

    HASH_FIND_INT(poller->table, &pid, polled);
    if (!polled && !reading_take_program(&program, pid))
        send_change(poller, add_process(poller, pid), PROCESS_FORKED);
}

static int add_children_of(pid_t tid, void *context)
{
    const struct poller *poller = context;

    proc_thread_visit_children(&(struct proc_thread){poller->parent, tid, -1}, on_child, context);
    return 0;
}

static void end_program(const struct poller *poller, struct polled *polled)
{
    polled_threads_end(&polled->threads);
    if (polled->verdict == PYTHON)
        ticks_send(&polled->threads.looks.ticks, poller->plan.visit, poller->plan.context);
}

static void remove_process(struct poller *poller, struct polled *polled)
{
    *filter_word(&poller->filter, (uint32_t)polled->pid) &= ~filter_bit((uint32_t)polled->pid);
    HASH_DEL(poller->table, polled); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(polled);
}

static void begin_program(struct poller *poller, struct polled *polled)
{
    bool has_past = poller->due == NEVER || polled->threads.looks.program.id.pid;

    polled->threads = (struct polled_threads){
        {.plan = poller->plan.stream,
         .ticks = {.period_ns = poller->plan.stream->period_ns, .poll_ns = poller->period_ns},
         .waiters = poller->waiters,
         .time = &poller->time,
         .has_past = has_past},
        .on_child = poller->filter.mode == FILTER_TREE ? on_child : NULL,
        .context = poller,
    };
    polled->verdict = UNDECIDED;
    polled->was_unreadable = polled->is_denied = false;
    polled->busy_polls = 0;
}

/* A library can be loaded at any time, but mostly is soon after an exec. */
static bool is_search_due(const struct polled *polled)
{
    return polled->busy_polls <= POLLS_BETWEEN_SEARCHES / 2 ||
           polled->busy_polls % POLLS_BETWEEN_SEARCHES == 0;
}

static void search(struct poller *poller, struct polled *polled)
{
    struct looks *looks = &polled->threads.looks;
    struct python_record record = {RECORD_PYTHON, (uint32_t)looks->program.stat.parent,
                                   looks->program.id, .cpu_ns = polled->clock_ns};
    enum python_verdict verdict = reader_find_python(polled->pid, &record.python);
    struct process *process = processes_find(poller->plan.processes, polled->pid);
    bool is_early;

    /* It may look so while the dynamic linker is at work, for many polls on a busy machine. */
    if (!polled->was_unreadable)
        polled->unreadable_ns = polled->clock_ns;
    polled->was_unreadable = verdict == UNREADABLE_PYTHON;
    is_early = polled->was_unreadable && looks->program.stat.state != 'S' &&
               polled->clock_ns - polled->unreadable_ns < LINKING_NS;
    if (reader_was_denied() && !polled->is_denied && process) {
        polled->is_denied = true;
        poller->plan.on_denial(poller->plan.context, process);
    }
    if (verdict <= NOT_PYTHON || is_early)
        return;
    record.verdict = polled->verdict = verdict;
    looks->python = record.python;
    poller->plan.visit(poller->plan.context, &record, sizeof(record));
}

/* For a process that has run, and so may have begun threads or processes, or another program.
 * Returns false if it has ended. */
static bool follow(struct poller *poller, struct polled *polled)
{
    struct looks *looks = &polled->threads.looks;
    const struct program_id *known = &looks->program.id;
    struct program_reading program;
    int err = reading_take_program(&program, polled->pid);

    if (err || (known->pid && known->started_ns != program.id.started_ns))
        return err && err != -ESRCH;
    if (known->pid && known->execs != program.id.execs) {
        end_program(poller, polled);
        send_change(poller, polled, PROCESS_EXECUTED);
    }
    if (!known->pid || known->execs != program.id.execs)
        begin_program(poller, polled);
    looks->program = program;
    polled->busy_polls++;
    if (polled->verdict == UNDECIDED && is_search_due(polled))
        search(poller, polled);
    if (polled->verdict != PYTHON && polled->threads.on_child)
        proc_visit_threads(polled->pid, add_children_of, poller);
    if (polled->verdict != PYTHON)
        return true;
    if (looks->plan->regions && !looks->python.regions && is_search_due(polled))
        reader_find_agent(polled->pid, &looks->python);
    polled_threads_add_new(&polled->threads);
    looks->has_past = false;
    return true;
}

/* Returns false if it has ended. */
static bool poll_process(struct poller *poller, struct polled *polled)
{
    struct looks *looks = &polled->threads.looks;
    uint64_t clock_ns = polled->clock_ns, now = clock_now();
    bool is_there = proc_cpu_time(polled->pid, &clock_ns) && clock_ns >= polled->clock_ns;
    bool has_run = clock_ns != polled->clock_ns || !looks->program.id.pid;

    if (!is_there)
        return false;
    poller->parent = polled->pid;
    looks->ticks.poll_ns = poller->period_ns;
    if (polled->verdict == PYTHON)
        has_run |= polled_threads_look(&polled->threads, clock_ns);
    is_there = !has_run || follow(poller, polled);
    if (polled->verdict == PYTHON)
        looks->ticks.shared_ns += (int64_t)(clock_ns - polled->clock_ns);
    polled->clock_ns = clock_ns;
    looks->polled_ns = now;
    return is_there;
}

static void poll_all(struct poller *poller, uint64_t due_ns)
{
    poller->time = (struct poll_time){due_ns, clock_now() - due_ns < POLL_LATE_NS};
    for (struct polled *polled = poller->table, *next; polled; polled = next) {
        bool is_there = poll_process(poller, polled);

        next = polled->hh.next;
        if (is_there)
            continue;
        end_program(poller, polled);
        send_change(poller, polled, PROCESS_ENDED);
        remove_process(poller, polled);
    }
}

static int add_if_member(pid_t pid, void *context)
{
    struct poller *poller = context;

    if (pid != getpid() && filter_has(&poller->filter, (uint32_t)pid))
        on_child(pid, poller);
    return 0;
}

/* For those whose parents have ended between two polls. */
static void add_orphans(struct poller *poller)
{
    uint64_t before_ns = clock_own_cpu();

    poller->parent = 0;
    targets_adopt(poller->plan.targets);
    proc_visit(add_if_member, poller);
    poller->scan_due =
        clock_now() + MAX(SECOND, (clock_own_cpu() - before_ns) * SCAN_REST_PER_WORK);
}

/* A poll that has to wait for a target's CPU would mostly find that target going to sleep. From
 * Linux 6.12, a thread that asks for short turns gets them sooner. And a timer that may be late is
 * joined with others, such as the one that wakes a target. */
static void ask_to_be_on_time(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } wish;

    prctl(PR_SET_TIMERSLACK, 1);
    if (syscall(SYS_sched_getattr, 0, &wish, sizeof(wish), 0) || wish.policy != SCHED_OTHER)
        return;
    wish.runtime_ns = SHORTEST_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &wish, 0);
}

void poller_start(struct poller *poller, struct waiters *waiters)
{
    poller->waiters = waiters;
    FOR_EACH_PROCESS (poller->plan.processes) {
        if (program_is_running(&process->program))
            add_process(poller, process->pid)->clock_ns = process->program.clock_ns;
    }
    ask_to_be_on_time();
    poll_all(poller, 0);
    poller->due = clock_now() + poller->period_ns;
    poller->scan_due = poller->filter.mode == FILTER_TREE ? clock_now() + SECOND / 4 : NEVER;
}

uint64_t poller_due(const struct poller *poller)
{
    return poller->due;
}

/* The times are random, to be in step with no timer of the program's. */
void poller_update(struct poller *poller)
{
    uint64_t now = clock_now(), before_ns, gap_ns;

    if (now < poller->due)
        return;
    before_ns = clock_own_cpu();
    poll_all(poller, poller->due);
    poller->work_ns = (15 * poller->work_ns + clock_own_cpu() - before_ns) / 16;
    poller->period_ns = MAX(poller->plan.stream->period_ns, poller->work_ns * PERIOD_PER_WORK);
    gap_ns = poller->period_ns / 2 + poller->period_ns / 1000 * random_below(1000);
    poller->due = MAX(poller->due + gap_ns, clock_now() + gap_ns / 2);
    if (now >= poller->scan_due)
        add_orphans(poller);
}

void poller_deliver(struct poller *poller)
{
    if (poller->due == NEVER)
        return;
    poll_all(poller, 0);
    for (struct polled *polled = poller->table; polled; polled = polled->hh.next) {
        if (polled->verdict != PYTHON)
            continue;
        polled_threads_weigh_ticks(&polled->threads);
        ticks_send(&polled->threads.looks.ticks, poller->plan.visit, poller->plan.context);
    }
}

void poller_stop(struct poller *poller)
{
    while (poller->table) {
        end_program(poller, poller->table); /* NOLINT(clang-analyzer-unix.Malloc) */
        remove_process(poller, poller->table);
    }
    poller->due = NEVER;
}

void poller_close(struct poller *poller)
{
    if (poller)
        poller_stop(poller);
    free(poller);
}
