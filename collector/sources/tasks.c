/* The set `tasks`. A suspended task is on no thread's stack, so we look at all tasks now and then.
 * A blocked loop shows in the events of a thread that is inside a coroutine. */
#include <sys/param.h>

#include "base/clock.h"
#include "base/random.h"
#include "inspect/tasks.h"
#include "process/programs.h"
#include "sources/source.h"

#define SUSPENDED "task.wait_ns"
#define BLOCKED "loop.blocked_ns"

#define SHORTEST_PERIOD (20 * MILLISECOND)
#define PERIOD_WITHOUT_TASKS (100 * MILLISECOND)
#define REST_PER_WORK 200
#define TASKS_A_LOOK 64 /* whose frames are read; each then stands for several */
#define LONG_LIFE (5 * SECOND)
#define LONG_STEP (50 * MILLISECOND)
#define LOOPS 32

struct known_task {
    struct task_key {
        uint64_t pid, fields, serial;
    } key;
    uint64_t found_ns; /* 0 if it was there when the run began */
    uint64_t seen_ns;
    UT_hash_handle hh;
};

struct tasks_source {
    struct source_head head;
    bool wants_suspended, wants_blocked;
    uint64_t looked_ns; /* 0 before the first look */
    uint64_t due;
    uint64_t work_ns; /* of a look, lately */
    struct known_task *known;
    pid_t denied;
};

struct async_program {
    struct task_hints hints;
    bool has_tasks; /* or has had; a coroutine can also be run by hand */
    struct step {
        uint64_t tid, number, cpu_ns, seen_ns;
    } steps[LOOPS];
};

static void plan(void *self, struct targets_plan *targets, struct stream_plan *stream)
{
    struct tasks_source *tasks = self;
    const struct vmt_selection *selection = tasks->head.run->options->selection;

    (void)targets;
    tasks->wants_suspended = vmt_selection_samples(selection, SUSPENDED);
    tasks->wants_blocked = vmt_selection_samples(selection, BLOCKED);
    stream->triggers |= 1 << TRIGGER_TICK | 1 << TRIGGER_SWITCH;
    if (tasks->wants_blocked)
        stream->depth = EVENT_DEPTH;
}

static bool is_long_lived(struct tasks_source *tasks, pid_t pid, const struct task *task,
                          uint64_t now)
{
    const struct task_key key = {(uint64_t)pid, task->fields, task_serial(task)};
    struct known_task *known;

    /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): it is hashed as bytes */
    HASH_FIND(hh, tasks->known, &key, sizeof(key), known);
    if (!known) {
        known = memory_alloc(1, sizeof(*known));
        *known = (struct known_task){key, .found_ns = tasks->looked_ns ? now : 0};
        HASH_ADD(hh, tasks->known, key, sizeof(key), known);
    }
    known->seen_ns = now;
    return !known->found_ns || now - known->found_ns >= LONG_LIFE;
}

/* A look can miss a task, so one is kept for a while. */
static void forget_tasks(struct tasks_source *tasks, uint64_t unseen_since)
{
    struct known_task *known, *next;

    HASH_ITER (hh, tasks->known, known, next) {
        if (known->seen_ns < unseen_since) {
            HASH_DEL(tasks->known, known); /* NOLINT(clang-analyzer-unix.Malloc) */
            free(known);
        }
    }
}

static void add_task(struct run *run, struct process *process, const struct task *task, bool is_old,
                     uint64_t weight_ns)
{
    const struct stack_frame root = {.function = is_old ? VMT_SAMPLED_OLD_TASK : "[task]",
                                     .kind = FRAME_TASK};
    struct stacks *stacks = events_stacks(run->events);
    struct key key = programs_key(&run->processes, process, 0);
    const struct frames *frames = task_unwind(task, &key.detail);

    if (!key.detail)
        return;
    key.by |= run->options->by & BY_DETAIL;
    if (run->options->by & BY_CODE && !(frames->record->flags & EVENT_IS_LOST) &&
        !stacks_push(stacks, NULL, &root, &key.stack) &&
        !codes_add_stack(frames->codes, frames->record, stacks, &key.stack)) {
        key.by |= run->options->by & BY_CODE;
        key_set_frame(&key, key.stack->frame);
    }
    events_add(run->events, &key, SUSPENDED, weight_ns);
}

/* Returns whether it has ever had a task. */
static bool look_at(struct tasks_source *tasks, struct process *process, uint64_t now)
{
    struct async_program *program = source_state(&tasks->head, process, sizeof(*program));
    size_t count, stride, chosen;
    struct task *list;

    reader_begin(&process->program.id, &process->program.python);
    list = tasks_list(&program->hints, &count);
    program->has_tasks |= count > 0;
    tasks->denied = reader_was_denied() ? process->pid : tasks->denied;
    stride = count / TASKS_A_LOOK + 1;
    chosen = random_below((uint32_t)stride);
    for (size_t i = 0; tasks->wants_suspended && i < count; i++) {
        bool is_old = is_long_lived(tasks, process->pid, &list[i], now);

        if (tasks->looked_ns && i % stride == chosen)
            add_task(tasks->head.run, process, &list[i], is_old, (now - tasks->looked_ns) * stride);
    }
    free(list);
    return program->has_tasks;
}

/* A look stands for the time since the last, so that must not depend on what the last one found. It
 * is random, to be in step with no timer of the program's. */
static void look(struct tasks_source *tasks)
{
    uint64_t now = clock_now(), before_ns = clock_own_cpu(), period = PERIOD_WITHOUT_TASKS;

    FOR_EACH_PROCESS (&tasks->head.run->processes) {
        if (program_is_running(&process->program) && process->program.is_readable &&
            look_at(tasks, process, now))
            period = SHORTEST_PERIOD;
    }
    forget_tasks(tasks, MIN(tasks->looked_ns, now - SECOND));
    tasks->work_ns = (15 * tasks->work_ns + clock_own_cpu() - before_ns) / 16;
    period = MAX(period, tasks->work_ns * REST_PER_WORK);
    tasks->looked_ns = now;
    tasks->due = now + period / 2 + period / 1000 * random_below(1000);
}

static uint64_t due(void *self)
{
    const struct tasks_source *tasks = self;

    return tasks->due;
}

static void update(void *self, bool last)
{
    struct tasks_source *tasks = self;

    if (tasks->due != NEVER && (last || clock_now() >= tasks->due))
        look(tasks);
    if (last)
        tasks->due = NEVER;
}

/* That of the thread's loop, or else the one that has gone unused the longest. */
static struct step *step_of(struct async_program *program, uint32_t tid)
{
    struct step *oldest = program->steps;

    for (struct step *step = program->steps; step < program->steps + LOOPS; step++) {
        if (step->tid == tid)
            return step;
        oldest = step->seen_ns < oldest->seen_ns ? step : oldest;
    }
    return oldest;
}

/* What a step has used before it proves long goes to the place where it does so. */
static uint64_t long_step_ns(struct async_program *program, const struct event *event)
{
    const struct event_record *record = event->record;
    struct step *step = step_of(program, record->tid);

    if (step->tid != record->tid || step->number != record->step)
        *step = (struct step){record->tid, record->step, 0, 0};
    step->seen_ns = record->time_ns;
    step->cpu_ns += event->weight_ns;
    if (step->cpu_ns < LONG_STEP)
        return 0;
    return step->cpu_ns - event->weight_ns < LONG_STEP ? step->cpu_ns : event->weight_ns;
}

static void on_event(void *self, struct event *event)
{
    struct tasks_source *tasks = self;
    struct async_program *program;
    struct key key = event->key;
    uint64_t blocked_ns = 0;

    if (!tasks->wants_blocked || !event->process || !(event->flags & EVENT_IS_ASYNC))
        return;
    program = source_state(&tasks->head, event->process, sizeof(*program));
    if (event->trigger == TRIGGER_TICK && event->record) {
        blocked_ns = long_step_ns(program, event);
        key.detail = VMT_SAMPLED_COMPUTING;
    } else if (event->flags & EVENT_IS_ASLEEP && !(event->flags & EVENT_WAITS_FOR_GIL)) {
        blocked_ns = event->weight_ns;
    }
    if (blocked_ns && program->has_tasks)
        events_add(tasks->head.run->events, &key, BLOCKED, blocked_ns);
}

static int check(void *self)
{
    const struct tasks_source *tasks = self;

    return events_check(tasks->head.run->events);
}

static int conclude(void *self, uint64_t from_ns, uint64_t to_ns)
{
    struct tasks_source *tasks = self;
    struct result *result = tasks->head.run->result;

    (void)to_ns;
    if (tasks->due != NEVER && tasks->looked_ns < from_ns)
        look(tasks);
    if (tasks->denied)
        result_warn(result, PROBLEM_NO_PRIVILEGE,
                    "the tasks of process %d are left out, as reading it "
                    "needs CAP_SYS_PTRACE; run vmtally with sudo",
                    tasks->denied);
    result->exact &= !tasks->denied;
    tasks->denied = 0;
    return 0;
}

static void close_tasks(void *self)
{
    forget_tasks(self, NEVER);
}

const struct source source_tasks = {
    .size = sizeof(struct tasks_source),
    .plan = plan,
    .due = due,
    .update = update,
    .on_event = on_event,
    .check = check,
    .conclude = conclude,
    .close = close_tasks,
};
