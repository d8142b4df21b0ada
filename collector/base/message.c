#include "base/message.h"

#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"

void message_say(const char *kind, const char *format, va_list arguments)
{
    char *text;

    if (vasprintf(&text, format, arguments) < 0)
        text = NULL;

    /* One write, so that a COMMAND's own output cannot split the line. */
    char *printable = text ? text_printable_copy(text) : NULL;
    fprintf(stderr, "vmtally: %s%s\n", kind, printable ? printable : "out of memory");
    free(printable);
    free(text);
}

void message_note(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    message_say("", format, arguments);
    va_end(arguments);
}

void message_warning(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    message_say("warning: ", format, arguments);
    va_end(arguments);
}

int message_error(int error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    message_say("", format, arguments);
    va_end(arguments);
    return error;
}
