/* Shows the sampler made-up frames, while the thread spins in C and so never uses them itself. */
#include <Python.h>
#include <stdbool.h>

#include "frameobject.h"
#if PY_MINOR_VERSION >= 11
#include "pycore_frame.h"
#endif
#include "pycore_interp.h"
#if PY_MINOR_VERSION >= 14
#include "pycore_interpframe_structs.h"
#endif

#if PY_MINOR_VERSION == 9
#define co_linetable co_lnotab
#endif
#if PY_MINOR_VERSION < 11
#define _PyInterpreterFrame PyFrameObject
#define previous f_back
#define co_qualname co_name
#define CURRENT(thread) (thread)->frame
#define CODE(frame) (*(uintptr_t *)&(frame).f_code)
#define AT(frame) (frame).f_lasti
#define START(code) 0
#define UNITS(code) (PyBytes_GET_SIZE((code)->co_code) / 2)
#else
#define START(code) (uintptr_t)(code)->co_code_adaptive
#define UNITS(code) (code)->ob_base.ob_size
#endif

#if PY_MINOR_VERSION >= 13
#define CURRENT(thread) (thread)->current_frame
#define CODE(frame) (*(uintptr_t *)&(frame).f_executable)
#define AT(frame) (*(uintptr_t *)&(frame).instr_ptr)
#elif PY_MINOR_VERSION >= 11
#define CURRENT(thread) (thread)->cframe->current_frame
#define CODE(frame) (*(uintptr_t *)&(frame).f_code)
#define AT(frame) (*(uintptr_t *)&(frame).prev_instr)
#endif

#define FRAMES 8
#define SPIN_NS 100000

enum damage {
    NOISE,
    NO_CODE,
    OUTSIDE_CODE,
    ODD_INSTRUCTION,
    NO_OWNER,
    BAD_FILE,
    BAD_NAME,
    BAD_LINES,
    CIRCLE,
    WILD_CALLER,
    THREAD_CIRCLE,
    DAMAGES
};

static _PyInterpreterFrame frames[FRAMES];
static uintptr_t noise[4096];
static PyCodeObject *forged = (PyCodeObject *)(uintptr_t[512]){0};

/* Anything but a code object, a string or bytes. */
static uintptr_t wild(void)
{
    const uintptr_t choices[] = {
        (uintptr_t)lrand48() << 32 ^ (uintptr_t)lrand48(),
        (uintptr_t)lrand48() % 4096 + 1,
        (uintptr_t)&noise[lrand48() % 2048],
        (uintptr_t)noise + (uintptr_t)lrand48() % 2048,
        (uintptr_t)Py_None,
        (uintptr_t)&PyCode_Type,
        UINTPTR_MAX - (uintptr_t)lrand48() % 64,
    };

    return choices[lrand48() % (long)Py_ARRAY_LENGTH(choices)];
}

static void forge_code(_PyInterpreterFrame *frame, const PyCodeObject *code, enum damage damage)
{
    memcpy(forged, code, sizeof(*code) + (PY_MINOR_VERSION < 11 ? 0 : 2 * (size_t)UNITS(code)));
    *(damage == BAD_FILE   ? &forged->co_filename
      : damage == BAD_NAME ? &forged->co_qualname
                           : &forged->co_linetable) = (PyObject *)wild();
    CODE(*frame) = (uintptr_t)forged;
#ifndef Py_GIL_DISABLED
    AT(*frame) = START(forged);
#endif
}

static void spoil(PyThreadState *thread, const PyCodeObject *code, enum damage damage, long depth)
{
    _PyInterpreterFrame *frame = &frames[depth];

    if (damage == NOISE) {
        for (size_t i = 0; i < sizeof(*frame) / sizeof(uintptr_t); i++)
            ((uintptr_t *)frame)[i] = wild();
#if PY_MINOR_VERSION >= 11
        frame->owner = (char)(lrand48() % 3);
#endif
    } else if (damage == NO_CODE) {
        CODE(*frame) = wild();
    } else if (damage == OUTSIDE_CODE) {
        AT(*frame) += lrand48() % 2 ? 2 * UNITS(code) + lrand48() % 64 * 2 : -4;
    } else if (damage == ODD_INSTRUCTION) {
        AT(*frame) += 1;
#if PY_MINOR_VERSION >= 11
    } else if (damage == NO_OWNER) {
        frame->owner = (char)(5 + lrand48() % 250);
#endif
    } else if (damage <= BAD_LINES) {
        forge_code(frame, code, damage);
    } else if (damage == CIRCLE) {
        frame->previous = &frames[lrand48() % (depth + 1)];
    } else if (damage == WILD_CALLER) {
        /* Before 3.11, any frame may be the outermost. */
        frame->previous = lrand48() % 4 || PY_MINOR_VERSION < 11
                              ? (_PyInterpreterFrame *)(wild() | 1ULL << 62)
                              : NULL;
    } else {
        thread->next = thread;
#if PY_MINOR_VERSION >= 11
        thread->native_thread_id++;
#endif
        thread->thread_id = 1;
    }
}

static long long thread_time(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Puts frames of `code` on top of the stack, `rounds` times. With a seed of 0 they are sound. If
 * not, one of them is damaged: with `anywhere` any, and else the innermost. */
void show_frames(PyCodeObject *code, long seed, long rounds, bool anywhere)
{
    PyThreadState *thread = PyThreadState_Get(), saved = *thread;
    _PyInterpreterFrame *real = CURRENT(thread);

    srand48(seed);
    for (size_t i = 0; i < Py_ARRAY_LENGTH(noise); i++)
        noise[i] = (uintptr_t)lrand48() << 32 ^ (uintptr_t)lrand48();
    while (rounds--) {
        enum damage damage = lrand48() % DAMAGES;

        for (int i = 0; i < FRAMES; i++) {
            frames[i] = (_PyInterpreterFrame){.previous = i + 1 < FRAMES ? &frames[i + 1] : real};
            CODE(frames[i]) = (uintptr_t)code;
            AT(frames[i]) = START(code);
        }
        if (!anywhere && (damage == CIRCLE || damage == WILD_CALLER))
            damage = NOISE;
        if ((damage == NO_OWNER && PY_MINOR_VERSION < 11) ||
            (damage == ODD_INSTRUCTION && PY_MINOR_VERSION == 10))
            damage = NO_CODE;
        if (seed)
            spoil(thread, code, damage, anywhere ? lrand48() % FRAMES : 0);
        __atomic_store_n(&CURRENT(thread), frames, __ATOMIC_SEQ_CST);
        for (long long end = thread_time() + SPIN_NS; thread_time() < end;)
            ;
        __atomic_store_n(&CURRENT(thread), real, __ATOMIC_SEQ_CST);
        thread->next = saved.next;
#if PY_MINOR_VERSION >= 11
        thread->native_thread_id = saved.native_thread_id;
#endif
        thread->thread_id = saved.thread_id;
    }
}
