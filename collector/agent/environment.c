#include "agent/environment.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/files.h"

/* An empty entry would stand for the current folder. A name with a colon cannot be an entry. */
void environment_add_agent(void)
{
    const char *before = getenv("PYTHONPATH");
    char folder[PATH_MAX], *path;

    if (!files_folder(folder) && !strchr(folder, ':') &&
        asprintf(&path, "%s%s%s", folder, before && *before ? ":" : "", before ? before : "") > 0) {
        setenv("PYTHONPATH", path, 1);
        free(path);
    }
}
