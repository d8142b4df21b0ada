/* Finds the GIL, and tells whether a thread has it or waits for it. */
#ifndef UNWIND_GIL_H
#define UNWIND_GIL_H

#include "unwind/python.h"

#define MUSL_CONDITION_STRIDE 88 /* a condition and a mutex */
#define MUSL_FIRST_WAITER 8
#define MUSL_NEXT_WAITER 8
#define MUSL_WAITER_FUTEX 20
#define MUSL_WAITERS_LIMIT 256

/* 0 if it cannot be read. */
static __always_inline __u64 find_gil(const struct cpython *python, __u64 interpreter)
{
    __u64 gil = python->runtime + python->offsets[RUNTIME_GIL];

    if (!python->offsets[RUNTIME_GIL])
        PEEK(gil, interpreter + python->offsets[INTERPRETER_GIL]);
    return gil;
}

/* Before 3.12 there is one GIL, and the runtime says which state has it. That field follows two
 * mutexes, and so lies two words later with aarch64's glibc. */
static __always_inline bool has_the_one_gil(const struct cpython *python, __u64 state)
{
    __u64 words[3];

    PEEK(words, python->runtime + python->offsets[RUNTIME_THREAD]);
    return words[0] == state || words[2] == state;
}

/* On musl, a thread that waits for a condition sleeps on a node in its own stack, which is in that
 * condition's list. `conditions` are the GIL's two. Where musl has a list, glibc has a count. */
__noinline int waits_in_musl(__u64 conditions, __u64 futex)
{
    __u64 node;

    for (__u64 i = 0; i < 2; i++) {
        PEEK(node, conditions + i * MUSL_CONDITION_STRIDE + MUSL_FIRST_WAITER);
        for (int steps = 0; steps < MUSL_WAITERS_LIMIT && node >> 32; steps++) {
            if (futex == node + MUSL_WAITER_FUTEX)
                return true;
            PEEK(node, node + MUSL_NEXT_WAITER);
        }
    }
    return false;
}

static __always_inline bool is_futex_of_gil(const struct cpython *python, __u64 gil, __u64 futex)
{
    return futex - gil < GIL_BYTES ||
           waits_in_musl(gil + GIL_CONDITION(python->is_free_threaded), futex);
}

#endif
