#include "dump/dump.h"

#include <errno.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/proc.h"
#include "inspect/tasks.h"
#include "inspect/thread_names.h"

#define TRIES 8
#define TRIES_FOR_C_FRAMES 4

static bool lacks_frames(const struct listing *listing, bool wants_c)
{
    FOR_EACH_THREAD (listing) {
        if (thread->place.flags & EVENT_IS_LOST || (wants_c && thread->lacks_c_frames))
            return true;
    }
    return false;
}

/* A running thread can change its frames while they are read, so it may take several tries. */
static void add_threads(struct dump *dump, struct dumped_process *process, struct stream *stream,
                        struct cpython *python)
{
    for (int tries = 1;; tries++) {
        listing_take(&process->listing, stream, process->pid);
        FOR_EACH_THREAD (&process->listing)
            thread->is_located = true;
        listing_locate(&process->listing,
                       &(struct listing_plan){python, &dump->stacks, dump->natives,
                                              .finds_holders = true, .takes_running = true});
        if (tries == TRIES || !lacks_frames(&process->listing, tries < TRIES_FOR_C_FRAMES))
            return;
        listing_release(&process->listing);
    }
}

static void name_thread(void *context, uint32_t tid, const char *text)
{
    struct dumped_process *process = context;

    FOR_EACH_THREAD (&process->listing) {
        char **name = &process->thread_names[thread - process->listing.threads];

        if (thread->record->tid == tid && !*name)
            *name = memory_strdup(text);
    }
}

/* As `threading` knows them, or else the kernel. */
static void name_threads(struct dumped_process *process)
{
    process->thread_names = memory_alloc(process->listing.count, sizeof(char *));
    thread_names_visit(name_thread, process);
    FOR_EACH_THREAD (&process->listing) {
        char **name = &process->thread_names[thread - process->listing.threads];
        const struct wait_record *record = thread->record;

        *name = *name
                    ?: memory_strdup(record->flags & WAIT_IS_FIRST_THREAD ? "MainThread"
                                                                          : record->thread_name);
    }
}

static void add_tasks(struct dump *dump, struct dumped_process *process)
{
    struct task *tasks = tasks_list(&(struct task_hints){0}, &process->task_count);

    process->tasks = memory_alloc(process->task_count, sizeof(*process->tasks));
    for (size_t i = 0; i < process->task_count; i++) {
        struct dumped_task *task = &process->tasks[i];
        const struct frames *frames = task_unwind(&tasks[i], &task->awaited);

        codes_add_stack(frames->codes, frames->record, &dump->stacks, &task->stack);
        task->name = task_name(&tasks[i]);
    }
    free(tasks);
}

int dump_add(struct dump *dump, struct stream *stream, pid_t pid)
{
    struct dumped_process *process;
    struct cpython python;
    enum python_verdict verdict = reader_find_python(pid, &python);

    if (reader_was_denied())
        return -EPERM;
    if (verdict != PYTHON)
        return verdict == UNREADABLE_PYTHON ? -ENOTSUP : proc_is_running(pid) ? -ENOEXEC : -ESRCH;
    process = memory_alloc(1, sizeof(*process));
    process->pid = pid;
    ARRAY_APPEND(dump->processes, dump->count, process);
    add_threads(dump, process, stream, &python);
    name_threads(process);
    add_tasks(dump, process);
    return process->listing.error ?: process->listing.count ? 0 : -ESRCH;
}

void dump_release(struct dump *dump)
{
    for (size_t i = 0; i < dump->count; i++) {
        struct dumped_process *process = dump->processes[i];

        for (size_t j = 0; j < process->listing.count; j++)
            free(process->thread_names[j]);
        for (size_t j = 0; j < process->task_count; j++)
            free(process->tasks[j].name);
        listing_release(&process->listing);
        free(process->thread_names);
        free(process->tasks);
        free(process);
    }
    free(dump->processes);
    stacks_clear(&dump->stacks);
    natives_free(dump->natives);
}
