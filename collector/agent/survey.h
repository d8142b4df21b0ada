/* Which Python a process or a file is, and whether it can take the agent. Nothing that is
 * read is trusted, and nothing here stops or changes a process. Silent. */
#ifndef AGENT_SURVEY_H
#define AGENT_SURVEY_H

#include <limits.h>

#include "base/proc.h"

struct python {
    uint32_t version; /* PY_VERSION_HEX; 0 before 3.11, and for PyPy */
    bool free_threaded;
    bool patched;
    bool pypy;
    char path[PATH_MAX]; /* the executable, or libpython */
};

struct survey {
    struct python python;
    uint64_t runtime;  /* the address of _PyRuntime */
    uint64_t doorbell; /* the address of the agent's; 0 if it has not been loaded */
};

/* These fail with -ENOEXEC if there is no Python. `fd` may be O_PATH. */
int survey_file(int fd, const char *path, struct python *python);
int survey_program(const char *program, struct python *python); /* see program_resolve() */
int survey_process(pid_t pid, struct survey *survey);

/* How many copies of CPython have been initialized in a process. One that an extension merely links
 * to has not. */
unsigned survey_count_running(pid_t pid);

bool path_is_agent(const char *path);
int survey_doorbell(const struct mapping *agent, uint64_t *doorbell);

static inline unsigned python_minor(const struct python *python)
{
    return python->version >> 16 & 0xff;
}

bool python_takes_agent(const struct python *python);
bool program_takes_agent(const char *program);

/* As in "CPython 3.14.2", "free-threaded CPython 3.14.2" or "PyPy". */
#define PYTHON_NAME_SIZE 48
const char *python_name(const struct python *python, char name[PYTHON_NAME_SIZE]);

#endif
