/* What every command's option parser shares. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include <argp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/message.h"
#include "base/status.h"

/* argp_parse() for a command: argv[0] is the command's name, such as "stat".
 * Wrong usage exits with STATUS_USAGE. */
void options_parse(const struct argp *argp, int argc, char **argv, unsigned flags, void *input);

/* Reports wrong usage, and exits with STATUS_USAGE. */
_Noreturn void options_refuse(const char *format, ...) PRINTF_LIKE(1, 2);

/* The value of `option`, which must be a whole number from `least` to `most`. */
uint64_t options_count(const char *option, const char *text, uint64_t least, uint64_t most);
pid_t options_pid(const char *option, const char *text);

/* The value of `option`, which must be a finite number, 0 or more. */
double options_number(const char *option, const char *text);

/* For a command whose only formats are these two. `what` is its output, such as "a trace". */
const char *options_text_or_json(const char *format, const char *what);
bool options_want_json(const char *format, const char *path); /* either may be NULL */

const char *options_output(const char *path); /* the value of -o */

/* The path to give for a file that the user named. A bare name is looked up in PATH later,
 * unless it is a file in the current folder. The text lasts until the program ends. */
const char *options_file(const char *name);

#endif
