/* Which Python a process or a file is, and whether it can take the agent. Nothing that is
 * read is trusted, and nothing here stops or changes a process. Silent. */
#ifndef AGENT_IDENTIFY_H
#define AGENT_IDENTIFY_H

#include <limits.h>

#include "base/proc.h"

struct python {
    uint32_t version; /* PY_VERSION_HEX; 0 before 3.9, and for PyPy */
    bool free_threaded;
    bool patched;
    bool pypy;
    char path[PATH_MAX]; /* the executable, or libpython */
    /* Addresses, for a process: */
    uint64_t runtime; /* of _PyRuntime */
    uint64_t agent;   /* of the agent's struct vmt_wakeup_table; 0 if it has not been loaded */
};

/* These fail with -ENOEXEC if there is no Python. `fd` may be O_PATH. */
int identify_file(int fd, const char *path, struct python *python);
int identify_program(const char *program, struct python *python); /* see program_resolve() */
int identify_process(pid_t pid, struct python *python);

/* How many copies of CPython have been initialized in a process. One that an extension merely links
 * to has not. */
unsigned count_running_pythons(pid_t pid);

bool path_is_agent(const char *path);
int find_wakeup_table(const struct mapping *agent, uint64_t *table);

static inline unsigned python_minor(const struct python *python)
{
    return python->version >> 16 & 0xff;
}

bool python_takes_agent(const struct python *python);
bool program_takes_agent(const char *program);

/* As in "3.14.2", "3.15.0rc1", "3.10" or "older than 3.9". */
#define PYTHON_VERSION_SIZE 24
const char *python_spell_version(uint32_t version, char text[PYTHON_VERSION_SIZE]);

/* As in "CPython 3.14.2", "free-threaded CPython 3.14.2" or "PyPy". */
#define PYTHON_NAME_SIZE 48
const char *python_name(const struct python *python, char name[PYTHON_NAME_SIZE]);

#endif
