#include "agent/environment.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <vmtally/layout1.h>

#include "agent/files.h"
#include "elf/binary.h"
#include "elf/program.h"

/* It does not know to pass over the agent's folder, whose imports would add to its counts. */
static bool is_layout1(const char *program)
{
    char path[PATH_MAX];
    int fd = program_resolve(program, path) ? -1 : open(path, O_PATH | O_CLOEXEC);
    struct binary *binary = NULL;
    bool is = fd >= 0 && !binary_read(fd, path, &binary) &&
              binary->layout->header->version == VMT1_VERSION;

    binary_free(binary);
    if (fd >= 0)
        close(fd);
    return is;
}

/* An empty entry would stand for the current folder. A name with a colon cannot be an entry. */
void environment_add_agent(const char *program)
{
    const char *before = getenv("PYTHONPATH");
    char folder[PATH_MAX], *path;

    if (!is_layout1(program) && !files_folder(folder) && !strchr(folder, ':') &&
        asprintf(&path, "%s%s%s", folder, before && *before ? ":" : "", before ? before : "") > 0) {
        setenv("PYTHONPATH", path, 1);
        free(path);
    }
}
