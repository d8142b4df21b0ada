#include "inspect/thread_names.h"

#include <stdlib.h>

#include "inspect/objects.h"

/* 0 after the last. */
static uint64_t next_interpreter(uint64_t interpreter, unsigned *steps)
{
    if ((*steps)++ == INTERPRETERS_LIMIT)
        return 0;
    return interpreter ? reader_field(interpreter, INTERPRETER_NEXT)
                       : reader_field(reader_python()->runtime, RUNTIME_INTERPRETERS);
}

void thread_names_visit(void (*visit)(void *context, uint32_t tid, const char *name), void *context)
{
    unsigned steps = 0;

    for (uint64_t interpreter = 0; (interpreter = next_interpreter(interpreter, &steps));) {
        struct dict_items active = dict_open(object_global(interpreter, "threading", "_active"));

        for (uint64_t i = 0; i < active.count; i++) {
            uint64_t thread = dict_value(&active, i);
            uint64_t tid = thread ? object_small_int(object_attribute(thread, "_native_id")) : 0;
            char *name = tid ? reader_string(object_attribute(thread, "_name")) : NULL;

            if (name)
                visit(context, (uint32_t)tid, name);
            free(name);
        }
    }
}

uint64_t thread_names_serial(void)
{
    unsigned steps = 0;
    uint64_t sum = 0;

    for (uint64_t interpreter = 0; (interpreter = next_interpreter(interpreter, &steps));) {
        uint64_t newest = reader_field(interpreter, INTERPRETER_THREADS);

        sum += reader_field(newest, THREAD_NEXT) ? reader_field(newest, THREAD_SERIAL) : 0;
    }
    return sum;
}
