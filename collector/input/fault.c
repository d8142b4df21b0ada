#include "input/fault.h"

#include <errno.h>
#include <stdio.h>

#include "model/result.h"

void fault_set(struct fault *fault, size_t line, const char *format, ...)
{
    va_list arguments;

    if (fault->error)
        return;
    fault->error = -EINVAL;
    fault->line = line;
    va_start(arguments, format);
    vsnprintf(fault->reason, sizeof(fault->reason), format, arguments);
    va_end(arguments);
}

void fault_check(struct fault *fault, int error)
{
    if (error && !fault->error) {
        fault_set(fault, 0, "%s", result_strerror(error));
        fault->error = error;
    }
}
