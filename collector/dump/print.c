/* A dump, for people and as JSON. */
#include "dump/dump.h"

#include "base/text.h"
#include "events/wait_cause.h"

/* NULL if it is running. */
static const char *waiting_for(const struct listed_thread *thread)
{
    return thread->record->flags & WAIT_IS_RUNNING ? NULL : thread->place.cause ?: CAUSE_CPU;
}

/* Each circle is told once, from its earliest thread. */
static bool begins_deadlock(const struct listed_thread *first)
{
    const struct listed_thread *thread = first;

    if (!first->is_deadlocked)
        return false;
    do
        thread = thread->holder;
    while (thread > first);
    return thread == first;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most EVENT_DEPTH + C_FRAMES_LIMIT deep */
static void visit_outermost_first(FILE *out, const struct stack *stack,
                                  void (*print)(FILE *out, const struct stack *stack))
{
    if (!stack)
        return;
    visit_outermost_first(out, stack->caller, print);
    print(out, stack);
}

static void print_place(FILE *out, const struct stack_frame *frame)
{
    text_put_printable(out, frame->function);
    fputs(frame->file[0] ? " (" : "", out);
    text_put_printable(out, frame->file);
    if (frame->line)
        fprintf(out, ":%d", frame->line);
    fputs(frame->file[0] ? ")\n" : "\n", out);
}

static void print_frame_text(FILE *out, const struct stack *stack)
{
    fputs("    ", out);
    print_place(out, stack->frame);
}

static void print_thread_text(FILE *out, const struct listed_thread *thread, const char *name)
{
    fprintf(out, "  Thread %u \"", thread->record->tid);
    text_put_printable(out, name);
    fputs(waiting_for(thread) ? "\" waits: " : "\" runs", out);
    text_put_printable(out, waiting_for(thread) ?: "");
    if (thread->holder)
        fprintf(out, ", held by thread %u", thread->holder->record->tid);
    fputs(thread->place.flags & EVENT_IS_LOST ? "\n    (its frames could not be read)\n" : "\n",
          out);
    visit_outermost_first(out, thread->place.stack, print_frame_text);
}

static void print_deadlock_text(FILE *out, const struct listed_thread *first)
{
    const struct listed_thread *thread = first;

    fputs("  Deadlock:\n", out);
    do {
        fprintf(out, "    thread %u waits for thread %u in ", thread->record->tid,
                thread->holder->record->tid);
        print_place(out, thread->place.stack ? stack_place(thread->place.stack)
                                             : &(struct stack_frame){"", "?", .line = 0});
    } while ((thread = thread->holder) != first);
}

void dump_print_text(FILE *out, const struct dump *dump)
{
    for (size_t i = 0; i < dump->count; i++) {
        const struct dumped_process *process = dump->processes[i];

        fprintf(out, "%sProcess %d\n", i ? "\n" : "", process->pid);
        for (size_t j = 0; j < process->listing.count; j++)
            print_thread_text(out, &process->listing.threads[j], process->thread_names[j]);
        for (const struct dumped_task *task = process->tasks;
             task && task < process->tasks + process->task_count; task++) {
            fputs("  Task \"", out);
            text_put_printable(out, task->name);
            fprintf(out, "\" %s%s\n", task->awaited ? "awaits: " : "runs", task->awaited ?: "");
            visit_outermost_first(out, task->stack, print_frame_text);
        }
        FOR_EACH_THREAD (&process->listing) {
            if (begins_deadlock(thread))
                print_deadlock_text(out, thread);
        }
    }
}

static void print_frame_json(FILE *out, const struct stack *stack)
{
    fputs(stack->caller ? ",\n     {\"function\": " : "\n     {\"function\": ", out);
    text_put_json(out, stack->frame->function);
    fputs(", \"file\": ", out);
    text_put_json(out, stack->frame->file);
    fprintf(out, ", \"line\": %d%s}", stack->frame->line,
            stack->frame->kind == FRAME_NATIVE ? ", \"kind\": \"native\"" : "");
}

/* The members that a thread and a task have alike, and the object's end. */
static void print_rest_json(FILE *out, const char *name, const char *waiting,
                            const struct stack *stack)
{
    fputs("\"name\": ", out);
    text_put_json(out, name);
    fputs(waiting ? ", \"waiting\": " : ", \"waiting\": null", out);
    if (waiting)
        text_put_json(out, waiting);
    fputs(", \"stack\": [", out);
    visit_outermost_first(out, stack, print_frame_json);
    fputs("]}", out);
}

static void print_process_json(FILE *out, const struct dumped_process *process)
{
    fprintf(out, "\n {\"pid\": %d,\n  \"threads\": [", process->pid);
    for (size_t i = 0; i < process->listing.count; i++) {
        const struct listed_thread *thread = &process->listing.threads[i];

        fprintf(out, "%s\n   {\"tid\": %u, ", i ? "," : "", thread->record->tid);
        if (thread->holder)
            fprintf(out, "\"holder\": %u, ", thread->holder->record->tid);
        print_rest_json(out, process->thread_names[i], waiting_for(thread), thread->place.stack);
    }
    fputs("],\n  \"tasks\": [", out);
    for (size_t i = 0; i < process->task_count; i++) {
        fputs(i ? ",\n   {" : "\n   {", out);
        print_rest_json(out, process->tasks[i].name, process->tasks[i].awaited,
                        process->tasks[i].stack);
    }
    fputs("]}", out);
}

void dump_print_json(FILE *out, const struct dump *dump)
{
    size_t deadlocks = 0;

    fputs("{\"processes\": [", out);
    for (size_t i = 0; i < dump->count; i++) {
        fputs(i ? "," : "", out);
        print_process_json(out, dump->processes[i]);
    }
    fputs("],\n \"deadlocks\": [", out);
    for (size_t i = 0; i < dump->count; i++) {
        FOR_EACH_THREAD (&dump->processes[i]->listing) {
            if (!begins_deadlock(thread))
                continue;
            fprintf(out, "%s[%u", deadlocks++ ? ", " : "", thread->record->tid);
            for (const struct listed_thread *other = thread->holder; other != thread;
                 other = other->holder)
                fprintf(out, ", %u", other->record->tid);
            putc(']', out);
        }
    }
    fputs("]}\n", out);
}
