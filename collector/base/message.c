#include "base/message.h"

#include <stdarg.h>

#include "base/text.h"

#define MESSAGE_LIMIT 8192 /* bytes */

/* Allocates nothing, so that no message is lost when memory is short. */
void message_say(const char *kind, const char *format, va_list arguments)
{
    char text[MESSAGE_LIMIT + 2];
    char printable[TEXT_SPELLED_SIZE(MESSAGE_LIMIT)];

    vsnprintf(text, sizeof(text), format, arguments);
    text_shorten(text, MESSAGE_LIMIT);

    /* One write, so that a COMMAND's own output cannot split the line. */
    fprintf(stderr, "vmtally: %s%s\n", kind, text_printable_into(printable, text));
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
