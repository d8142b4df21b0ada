#include "inspect/tasks.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/text.h"
#include "inspect/objects.h"
#include "unwind/constants.h"

#define WORD ((int64_t)sizeof(uint64_t))
#define TASK_WORDS 24
#define FIRST_MINOR_WITH_LISTS 14

/* _asyncio's structures are in no header. Every version ends a task with these, in this order. */
#define TASK_FUTURE (-WORD)
#define TASK_NAME WORD
#define TASK_CONTEXT (2 * WORD)
#define TASK_LINK (3 * WORD) /* from 3.14 */
#define FUTURE_TRACEBACK 5

/* Cython has types of these names too, in a module of its own. */
static bool has_frame(uint64_t object)
{
    const char *type = object_type_name(object);

    return strcmp(type, "coroutine") == 0 || strcmp(type, "generator") == 0 ||
           strcmp(type, "async_generator") == 0;
}

static uint64_t frame_of(uint64_t coroutine)
{
    uint64_t field = coroutine + reader_python()->offsets[COROUTINE_FRAME];

    return reader_minor() < 11 ? reader_word(field) : field;
}

/* Negative if it has yet to start or is suspended, and positive once it has finished. */
static int compare_state(uint64_t coroutine)
{
    const uint32_t *offsets = reader_python()->offsets;
    uint64_t holder = reader_minor() < 11 ? frame_of(coroutine) : coroutine;
    int8_t state;

    if (!reader_read(&state, 1, holder + offsets[COROUTINE_STATE]))
        return 1;
    return state - (int)offsets[COROUTINE_EXECUTING];
}

struct list {
    struct task *tasks;
    size_t count;
    uint64_t steps; /* so far; any list that we follow may be a circle */
};

static void add_task(struct list *list, uint64_t interpreter, uint64_t fields)
{
    uint64_t coroutine = reader_word(fields);

    if (has_frame(coroutine) && compare_state(coroutine) <= 0)
        ARRAY_APPEND(list->tasks, list->count, (struct task){interpreter, fields});
}

/* Each thread has a ring of its tasks. If one ends as we pass it, the rest are missed. */
static void add_linked(struct list *list, uint64_t interpreter)
{
    uint64_t state = reader_field(interpreter, INTERPRETER_THREADS);

    for (; state && list->steps++ < OBJECTS_LIMIT; state = reader_field(state, THREAD_NEXT)) {
        uint64_t head = state + reader_python()->offsets[THREAD_TASKS], checkpoint = head;

        for (uint64_t link = reader_word(head);
             link && link != head && link != checkpoint && list->steps++ < OBJECTS_LIMIT;
             link = reader_word(link)) {
            add_task(list, interpreter, link - TASK_LINK);
            checkpoint = list->steps & (list->steps - 1) ? checkpoint : link;
        }
    }
}

static uint64_t find_offset(uint64_t task)
{
    for (uint64_t offset = TASK_WORDS * WORD; offset; offset -= WORD) {
        if (has_frame(reader_word(task + offset)) &&
            object_is(reader_word(task + offset + TASK_CONTEXT), "Context"))
            return offset;
    }
    return 0;
}

/* A set's entry is an object and its hash. */
static void add_weak_set(struct list *list, uint64_t interpreter, struct task_hints *hints)
{
    const char *name = reader_minor() < 12 ? "_all_tasks" : "_scheduled_tasks";
    uint64_t table, mask, reference;

    if (!object_is(hints->set, "set"))
        hints->set = object_attribute(object_global(interpreter, "_asyncio", name), "data");
    table = reader_field(hints->set, SET_TABLE);
    mask = reader_field(hints->set, SET_MASK);
    for (uint64_t i = 0; i <= mask && list->steps++ < OBJECTS_LIMIT &&
                         reader_read(&reference, WORD, table + 2 * i * WORD);
         i++) {
        uint64_t task = object_is(reference, reader_minor() < 10 ? "weakref" : "ReferenceType")
                            ? reader_word(object_slot(reference, 0))
                            : 0;

        if (!task || object_is(task, "NoneType"))
            continue;
        hints->offset = hints->offset ?: find_offset(task);
        add_task(list, interpreter, task + hints->offset);
    }
}

struct task *tasks_list(struct task_hints *hints, size_t *count)
{
    uint64_t interpreter = reader_field(reader_python()->runtime, RUNTIME_INTERPRETERS), next;
    struct list list = {0};

    /* The first to be made is the last in the list. */
    for (int i = 0; interpreter && i < INTERPRETERS_LIMIT; i++, interpreter = next) {
        next = reader_field(interpreter, INTERPRETER_NEXT);
        if (reader_minor() >= FIRST_MINOR_WITH_LISTS)
            add_linked(&list, interpreter);
        else
            add_weak_set(&list, interpreter, next ? &(struct task_hints){0} : hints);
    }
    *count = list.count;
    return list.tasks;
}

/* From 3.12, until its name is asked for, a task has only the number. */
char *task_name(const struct task *task)
{
    uint64_t name = reader_word(task->fields + TASK_NAME);

    return reader_string(name) ?: memory_printf("Task-%" PRIu64, object_small_int(name));
}

/* Addresses are soon reused. The end of a name has the number, unless the program gave the name. */
uint64_t task_serial(const struct task *task)
{
    uint64_t name = reader_word(task->fields + TASK_NAME);
    uint64_t end = name + reader_python()->offsets[STRING_DATA] + reader_field(name, STRING_LENGTH);

    return object_small_int(name)
               ?: name ^ reader_word(task->fields) << 16 ^ reader_word(end - WORD);
}

static uint64_t top_of_stack(uint64_t frame)
{
    uint64_t top = reader_field(frame, FRAME_TOP);

    if (reader_minor() == 9 || reader_minor() >= 14)
        return top;
    return (uint32_t)top * WORD + (reader_minor() == 10
                                       ? frame_stack(frame)
                                       : frame + reader_python()->offsets[FRAME_LOCALS]);
}

/* What a suspended frame awaits is on top of its stack. From 3.15 an empty slot lies above it. */
static uint64_t awaited_by(uint64_t frame)
{
    uint64_t stack = frame_stack(frame), top = top_of_stack(frame), awaited = 0;

    for (int i = 1; !awaited && i <= 2 && top - i * WORD >= stack; i++)
        awaited = reader_word(top - i * WORD) & ~REFERENCE_TAGS;
    /* These only wrap a coroutine or an asynchronous generator. */
    if (object_is(awaited, "coroutine_wrapper") ||
        text_starts_with(object_type_name(awaited), "async_generator_a"))
        awaited = reader_word(object_slot(awaited, 0));
    return awaited;
}

/* A future has its exception's traceback, its result and, in debug mode, the stack that made it.
 * Early releases of 3.10, and 3.9, lack the first. */
static bool is_done(uint64_t future)
{
    uint64_t second = reader_word(object_slot(future, FUTURE_TRACEBACK + 1));

    return reader_word(object_slot(future, FUTURE_TRACEBACK)) ||
           (second && !object_is(second, "StackSummary"));
}

/* asyncio's own coroutines all await a plain future, so they go by their files. */
static const char *name_future(const struct frames *frames)
{
    static const struct {
        const char *file, *function, *word;
    } known[] = {
        {"/asyncio/tasks.py", "sleep", "sleep"},
        {"/asyncio/tasks.py", "", "tasks"},
        {"/asyncio/taskgroups.py", "", "tasks"},
        {"/asyncio/locks.py", "", "lock"},
        {"/asyncio/queues.py", "", "lock"},
        {"/asyncio/streams.py", "", "socket"},
        {"/asyncio/selector_events.py", "", "socket"},
    };
    struct stack_frame frame;

    if (!frames->record->depth || !codes_locate(frames->codes, frames->record->frames, &frame))
        return "future";
    for (size_t i = 0; i < ARRAY_LENGTH(known); i++) {
        if (text_ends_with(frame.file, known[i].file) &&
            text_starts_with(frame.function, known[i].function))
            return known[i].word;
    }
    return "future";
}

const struct frames *task_unwind(const struct task *task, const char **awaited)
{
    uint64_t addresses[EVENT_DEPTH], *innermost = addresses + EVENT_DEPTH;
    uint64_t coroutine = reader_word(task->fields),
             future = reader_word(task->fields + TASK_FUTURE);
    bool is_running = compare_state(coroutine) >= 0;
    const struct frames *frames;

    do {
        *--innermost = frame_of(coroutine);
        coroutine = is_running ? 0 : awaited_by(*innermost);
    } while (innermost > addresses && has_frame(coroutine) && compare_state(coroutine) < 0);
    frames = reader_name_frames(task->interpreter, innermost,
                                (size_t)(addresses + EVENT_DEPTH - innermost));
    if (is_running)
        *awaited = NULL;
    else if (!future || is_done(future))
        *awaited = "cpu";
    else if (object_is(future, "Task") || object_is(future, "_GatheringFuture"))
        *awaited = "tasks";
    else
        *awaited = name_future(frames);
    return frames;
}
