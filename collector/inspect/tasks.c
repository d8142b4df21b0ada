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
#define FUTURE_RESULT 6

/* Cython has types of these names too, in a module of its own. */
static bool has_frame(uint64_t object)
{
    const char *type = object_type_name(object);

    return strcmp(type, "coroutine") == 0 || strcmp(type, "generator") == 0 ||
           strcmp(type, "async_generator") == 0;
}

/* Negative if it has yet to start or is suspended, and positive once it has finished. */
static int compare_state(uint64_t coroutine)
{
    const uint32_t *offsets = reader_python()->offsets;
    int8_t state;

    reader_read(&state, 1, coroutine + offsets[COROUTINE_STATE]);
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
    uint64_t table, mask, reference;

    if (!object_is(hints->set, "set"))
        hints->set =
            object_attribute(object_global(interpreter, "_asyncio", "_scheduled_tasks"), "data");
    table = reader_field(hints->set, SET_TABLE);
    mask = reader_field(hints->set, SET_MASK);
    for (uint64_t i = 0; i <= mask && list->steps++ < OBJECTS_LIMIT &&
                         reader_read(&reference, WORD, table + 2 * i * WORD);
         i++) {
        uint64_t task =
            object_is(reference, "ReferenceType") ? reader_word(object_slot(reference, 0)) : 0;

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

/* Until its name is asked for, a task has only the number. */
char *task_name(const struct task *task)
{
    uint64_t name = reader_word(task->fields + TASK_NAME);

    return reader_string(name) ?: memory_printf("Task-%" PRIu64, object_small_int(name));
}

uint64_t task_serial(const struct task *task)
{
    uint64_t name = reader_word(task->fields + TASK_NAME);

    return object_small_int(name) ?: name ^ reader_word(task->fields) << 16;
}

/* What a suspended frame awaits is on top of its stack. From 3.15 an empty slot lies above it. */
static uint64_t awaited_by(uint64_t frame)
{
    uint64_t locals = frame + reader_python()->offsets[FRAME_LOCALS],
             top = reader_field(frame, FRAME_TOP);
    uint32_t variables =
        (uint32_t)reader_field(reader_field(frame, FRAME_CODE) & ~REFERENCE_TAGS, CODE_VARIABLES);
    uint64_t awaited = 0;

    if (reader_minor() < 14)
        top = locals + (uint32_t)top * WORD;
    for (int i = 1; !awaited && i <= 2 && top - i * WORD >= locals + variables * WORD; i++)
        awaited = reader_word(top - i * WORD) & ~REFERENCE_TAGS;
    /* These only wrap a coroutine or an asynchronous generator. */
    if (object_is(awaited, "coroutine_wrapper") ||
        text_starts_with(object_type_name(awaited), "async_generator_a"))
        awaited = reader_word(object_slot(awaited, 0));
    return awaited;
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
        *--innermost = coroutine + reader_python()->offsets[COROUTINE_FRAME];
        coroutine = is_running ? 0 : awaited_by(*innermost);
    } while (innermost > addresses && has_frame(coroutine) && compare_state(coroutine) < 0);
    frames = reader_name_frames(task->interpreter, innermost,
                                (size_t)(addresses + EVENT_DEPTH - innermost));
    if (is_running)
        *awaited = NULL;
    else if (!future || reader_word(object_slot(future, FUTURE_RESULT)))
        *awaited = "cpu";
    else if (object_is(future, "Task") || object_is(future, "_GatheringFuture"))
        *awaited = "tasks";
    else
        *awaited = name_future(frames);
    return frames;
}
