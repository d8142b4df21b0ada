/* The probed files that have been found, each once, by path or through a process. */
#ifndef TARGET_BINARIES_H
#define TARGET_BINARIES_H

#include "base/proc.h"
#include "elf/binary.h"
#include "target/monitor.h"

#define BINARIES_LIMIT 256

struct binaries;

/* `monitor` tells files apart. Without it, stat() must do. */
struct binaries *binaries_new(struct monitor *monitor);
void binaries_free(struct binaries *binaries); /* and every binary in it */

size_t binaries_count(const struct binaries *binaries); /* the highest number that one has had */
const struct binary *binaries_get(const struct binaries *binaries, unsigned number); /* or NULL */

/* A binary goes in two steps. Once closed, its file is no longer held, and would be found as
 * another binary. Once removed, it is freed, and another may get its number. */
void binaries_close(struct binaries *binaries, const struct binary *binary);
void binaries_remove(struct binaries *binaries, const struct binary *binary);

/* Whether any process maps the file, or a target has done so since the last call. There will be
 * the report of the next one that does. */
bool binaries_in_use(struct binaries *binaries, const struct binary *binary);

/* Whether the file is still at its path, on the mount that is our root. */
bool binaries_is_permanent(const struct binary *binary);

/* Readable when a file has been rewritten in place; -1 if we cannot be told. */
int binaries_rewrites_fd(const struct binaries *binaries);

/* Whether inotify has refused some file, so that only a look finds it rewritten. */
bool binaries_need_polling(const struct binaries *binaries);

/* The next such file, which must be closed, or NULL. */
const struct binary *binaries_take_rewritten(struct binaries *binaries);

/* The rest are silent. They fail as binary_read() does, with -E2BIG past the limit,
 * or with the error from opening the file or the process. */

/* The file behind a program's name or path: through PATH, symlinks (so venvs),
 * "#!" lines and a shared libpython. */
int binaries_of_program(struct binaries *binaries, const char *program,
                        const struct binary **binary);

/* It closes the descriptor. */
int binaries_of_file(struct binaries *binaries, int fd, const char *path,
                     const struct binary **binary);

/* The interpreter that was built or installed with this program. */
int binaries_bundled(struct binaries *binaries, const struct binary **binary);

/* The very file of a record, whose process may have ended. -ESTALE if it cannot be reached. */
int binaries_of_load(struct binaries *binaries, const struct monitor_record *record,
                     const char *path, const struct binary **binary);

/* The interpreter that a process runs, and the address of its anchor there. */
int binaries_of_process(struct binaries *binaries, pid_t pid, const struct binary **binary,
                        uint64_t *anchor);

/* Reports a failure of binaries_of_process(), with its remedy, and returns `error`. */
int binaries_explain(pid_t pid, int error);

#endif
