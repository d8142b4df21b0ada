/* Preloaded, it fails one allocation. An allocation's name is a hash of its call stack, or
 * with NAME_BY_NUMBER its number.
 *
 *   LIST_ALLOCATIONS=FILE  appends each allocation's name, and the library or program that asks
 *   FAIL_ALLOCATION=NAME   fails the first of that name
 *   SHALLOW_STACKS=1       hashes only the nearest callers, which gives fewer names */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEPTH 9
#define SHALLOW_DEPTH 5 /* three of them are in this file */
#define SEEN_SLOTS 65521

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t nmemb, size_t size);
void *__libc_realloc(void *ptr, size_t size);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static pid_t owner;
static int list = -1;
static uint64_t doomed;
static bool by_number;
static int depth;
static __thread bool inside;

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("LIST_ALLOCATIONS");
    const char *name = getenv("FAIL_ALLOCATION");
    void *frame;

    backtrace(&frame, 1); /* the first call loads the unwinder */
    if (path)
        list = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (name)
        doomed = strtoull(name, NULL, 10);
    by_number = getenv("NAME_BY_NUMBER") != NULL;
    depth = getenv("SHALLOW_STACKS") ? SHALLOW_DEPTH : DEPTH;
    unsetenv("LD_PRELOAD");
    owner = getpid();
}

/* Of each address, only the offset in its page is the same from run to run. */
static uint64_t name_allocation(void)
{
    static uint64_t count;
    void *frames[DEPTH];
    uint64_t hash = 1;

    if (by_number)
        return ++count;
    for (int i = backtrace(frames, depth); i-- > 0;)
        hash = hash * 1000003 + (uintptr_t)frames[i] % 4096;
    return hash;
}

/* The nearest file on the stack that is neither this one nor libc. */
static const char *asking_file(void)
{
    void *frames[DEPTH];
    int count = backtrace(frames, DEPTH);
    Dl_info file;

    for (int i = 0; i < count && dladdr(frames[i], &file); i++) {
        if (!strstr(file.dli_fname, "failing_malloc") && !strstr(file.dli_fname, "/libc.so"))
            return file.dli_fname;
    }
    return "?";
}

static bool fails(void)
{
    static uint64_t seen[SEEN_SLOTS];

    if (inside || (list < 0 && !doomed) || owner != getpid())
        return false;
    inside = true;

    uint64_t name = name_allocation();
    if (list >= 0 && seen[name % SEEN_SLOTS] != name)
        dprintf(list, "%llu %s\n", (unsigned long long)name, asking_file());
    seen[name % SEEN_SLOTS] = name;
    inside = false;
    if (name != doomed)
        return false;
    doomed = 0;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return fails() ? NULL : __libc_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : __libc_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : __libc_realloc(ptr, size);
}
