#include "base/memory.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <utlist.h>

#include "base/status.h"

static int exit_status = STATUS_FAILED;
static struct memory_cleanup *cleanups;

void memory_set_exit_status(int status)
{
    exit_status = status;
}

void memory_add_cleanup(struct memory_cleanup *cleanup)
{
    LL_PREPEND(cleanups, cleanup);
}

void memory_remove_cleanup(struct memory_cleanup *cleanup)
{
    LL_DELETE(cleanups, cleanup);
}

/* Not through `stderr`, which doctor replaces; nor exit(), which would flush unfinished output. */
void memory_exhausted(void)
{
    static const char message[] = "vmtally: out of memory\n";

    for (struct memory_cleanup *cleanup = cleanups; cleanup; cleanup = cleanup->next)
        cleanup->run(cleanup->context);
    TEMP_FAILURE_RETRY(write(STDERR_FILENO, message, strlen(message)));
    _exit(exit_status);
}

void *memory_check(void *allocated)
{
    if (!allocated)
        memory_exhausted();
    return allocated;
}

void *memory_alloc(size_t count, size_t size)
{
    return memory_check(calloc(count ?: 1, size ?: 1));
}

void *memory_resize(void *items, size_t count, size_t size)
{
    return memory_check(reallocarray(items, count ?: 1, size ?: 1));
}

char *memory_strdup(const char *text)
{
    return memory_check(strdup(text));
}

char *memory_vprintf(const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        memory_exhausted();
    return text;
}

char *memory_printf(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = memory_vprintf(format, arguments);
    va_end(arguments);
    return text;
}
