/* From a program's name to the file that would hold its CPython, without running it. */
#ifndef ELF_PROGRAM_H
#define ELF_PROGRAM_H

#include <limits.h>

/* Goes through PATH, "#!" lines, symlinks and a needed libpython. Returns 0 or a
 * negative errno. A wrong guess costs only the start of the interpreter's run. */
int program_resolve(const char *program, char path[PATH_MAX]);

/* `relative`, from the folder of our own executable. */
int program_beside_us(const char *relative, char path[PATH_MAX]);

#endif
