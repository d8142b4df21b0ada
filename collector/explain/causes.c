#include "explain/causes.h"

#include <fnmatch.h>
#include <string.h>

#include "base/array.h"

#define AS_TRAITS(ID, name, needs, is_upper_bound) {name, needs, is_upper_bound},
const struct cause_traits cause_traits[CAUSE_COUNT] = {CAUSES(AS_TRAITS)};

/* The first that fits decides. */
static const struct clue clues[] = {
    {"gc.*.pause_ns", CAUSE_GC, 1},
    {"gc.*.collections", CAUSE_GC, 0},
    {"exception.origin", CAUSE_EXCEPTIONS, 3000},
    {"event.raise", CAUSE_EXCEPTIONS, 1000},
    {"spec.*.miss", CAUSE_SPECIALIZATION, 300},
    {"spec.*.miss_reason.*", CAUSE_SPECIALIZATION, 0},
    {"instance.lost_inline_values", CAUSE_SPECIALIZATION, 0},
    {"alloc.objects", CAUSE_ALLOCATION, 50},
    {"alloc.bytes", CAUSE_ALLOCATION, 0.25},
    {"import.statements", CAUSE_IMPORTS, 3000},
    {"import.load_ns", CAUSE_IMPORTS, 1},
    {"import.loads", CAUSE_IMPORTS, 0},
    {"class.created", CAUSE_CLASS_CREATION, 500000},
    {"rare.set_bases", CAUSE_RARE_EVENT, 100000},
    {"rare.*", CAUSE_RARE_EVENT, 2000},
};

#define QUERIES                                                                                    \
    CAUSE_HOT_LINE, "database queries",                                                            \
        "If this runs in a loop, fetch all the rows with one query before it."

#define SERVING CAUSE_HOT_LINE, "the server or the event loop itself", NULL

static const struct errand errands[] = {
    {"*/socketserver.py", "*.serve_forever", SERVING},
    {"*/asyncio/*", "*run*", SERVING},
    {"*/uvicorn/*", "*", SERVING},
    {"*/gunicorn/*", "*", SERVING},
    {"<frozen importlib.*", "*", CAUSE_IMPORTS, NULL, NULL},
    {"*/collections/__init__.py", "namedtuple", CAUSE_CLASS_CREATION, NULL, NULL},
    {"*/dataclasses.py", "_process_class", CAUSE_CLASS_CREATION, NULL, NULL},
    {"*/enum.py", "Enum*.__new__", CAUSE_CLASS_CREATION, NULL, NULL},
    {"*/django/db/*", "*", QUERIES},
    {"*/sqlalchemy/*", "*", QUERIES},
    {"*/re/_compiler.py", "compile", CAUSE_HOT_LINE, "compiling regular expressions",
     "Compile each pattern once, and keep it: re's own cache holds only 512."},
    {"*/copy.py", "deepcopy", CAUSE_HOT_LINE, "copy.deepcopy",
     "Copy only the parts that will change."},
    {"*/logging/__init__.py", "*", CAUSE_HOT_LINE, "logging",
     "Log less here, or at a level that is switched off."},
};

const struct clue *clue_of(const char *counter)
{
    for (const struct clue *clue = clues; clue < clues + ARRAY_LENGTH(clues); clue++) {
        if (fnmatch(clue->glob, counter, 0) == 0)
            return clue;
    }
    return NULL;
}

const struct errand *errand_of(const struct stack_frame *frame)
{
    for (const struct errand *one = errands; one < errands + ARRAY_LENGTH(errands); one++) {
        if (fnmatch(one->file, frame->file, 0) == 0 &&
            fnmatch(one->function, frame->function, 0) == 0)
            return one;
    }
    return NULL;
}

const struct errand *errand_named(const char *name)
{
    for (const struct errand *one = errands; one < errands + ARRAY_LENGTH(errands); one++) {
        if (one->name && strcmp(one->name, name) == 0)
            return one;
    }
    return NULL;
}
