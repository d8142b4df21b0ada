/* Allocation that does not fail: without memory, the collector says so and ends.
 *
 * That end is as safe as being killed, which the rest of the collector is built for: the kernel
 * removes the probes, the cleanup process wakes the agents, a COMMAND runs on or is never started,
 * and an output file is replaced only by a whole one. For the main thread only. */
#ifndef BASE_MEMORY_H
#define BASE_MEMORY_H

#include <stdarg.h>
#include <stddef.h>

#define NEVER_NULL __attribute__((returns_nonnull))

/* Free what these return. A count may be 0. Only memory_alloc() fills with zeros. */
NEVER_NULL void *memory_alloc(size_t count, size_t size);
NEVER_NULL void *memory_resize(void *items, size_t count, size_t size);
NEVER_NULL char *memory_strdup(const char *text);
NEVER_NULL char *memory_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
NEVER_NULL char *memory_vprintf(const char *format, va_list arguments)
    __attribute__((format(printf, 1, 0)));

/* For what a library allocates. */
NEVER_NULL void *memory_check(void *allocated);
_Noreturn void memory_exhausted(void);

/* What to exit with, if not STATUS_FAILED. */
void memory_set_exit_status(int status);

/* Undoes, at such an end, what the kernel would not. It must stay in place until removed. */
struct memory_cleanup {
    void (*run)(void *context);
    void *context;
    struct memory_cleanup *next; /* private */
};

void memory_add_cleanup(struct memory_cleanup *cleanup);
void memory_remove_cleanup(struct memory_cleanup *cleanup);

#endif
