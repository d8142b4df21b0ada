/* The probed files that have been found, each once, by path or through a process. */
#ifndef TARGET_BINARIES_H
#define TARGET_BINARIES_H

#include "elf/binary.h"
#include "target/proc.h"

#define BINARIES_LIMIT 256

struct binaries;

struct binaries *binaries_new(void);
void binaries_free(struct binaries *binaries); /* and every binary in it */

size_t binaries_count(const struct binaries *binaries);
const struct binary *binaries_get(const struct binaries *binaries, unsigned number); /* or NULL */

/* Readable when a file has been rewritten in place; -1 if we cannot be told. */
int binaries_rewrites_fd(const struct binaries *binaries);

/* The next such file, or NULL. It stays valid, but its new contents will be another binary. */
const struct binary *binaries_take_rewritten(struct binaries *binaries);

/* The rest are silent. They fail as binary_read() does, with -E2BIG past the limit,
 * or with the error from opening the file or the process. */

/* The file behind a program's name or path: through PATH, symlinks (so venvs),
 * "#!" lines and a shared libpython. */
int binaries_of_program(struct binaries *binaries, const char *program,
                        const struct binary **binary);

/* The interpreter that was built or installed with this program. */
int binaries_bundled(struct binaries *binaries, const struct binary **binary);

int binaries_of_mapping(struct binaries *binaries, pid_t pid, const struct mapping *mapping,
                        const struct binary **binary);

/* The interpreter that a process runs, and the address of its anchor there. */
int binaries_of_process(struct binaries *binaries, pid_t pid, const struct binary **binary,
                        uint64_t *anchor);

/* Reports a failure of binaries_of_process(), with its remedy, and returns `error`. */
int binaries_explain(pid_t pid, int error);

#endif
