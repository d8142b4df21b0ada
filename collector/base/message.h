/* One line on stderr, starting "vmtally: ". Control characters are spelled out,
 * so arguments may be untrusted. An error says what failed, on what, and what to try. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include <stdarg.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

/* The last sentence of a message that says that we lack one of these. */
#define WITHOUT_BPF                                                                                \
    "`vmtally stat -- COMMAND` needs neither privileges nor BPF, nor do `explain`, `top` and "     \
    "`dump` on your own processes"

void message_note(const char *format, ...) PRINTF_LIKE(1, 2);
void message_warning(const char *format, ...) PRINTF_LIKE(1, 2);

/* Returns `error`, so that one statement reports and fails. */
int message_error(int error, const char *format, ...) PRINTF_LIKE(2, 3);

/* What the others are made of; `kind` goes before the text, as "warning: " does. */
void message_say(const char *kind, const char *format, va_list arguments) PRINTF_LIKE(2, 0);

#endif
