#include "symbols/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd_path.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/user.h"

static bool is_python(FILE *file, const char *link)
{
    char text[PATH_MAX] = "";

    if (readlink(link, text, sizeof(text) - 1) > 0 &&
        (text_ends_with(text, ".py") || text_ends_with(text, ".pyw")))
        return true;
    return fgets(text, sizeof(text), file) && text_starts_with(text, "#!") &&
           strstr(text, "python") && fseek(file, 0, SEEK_SET) == 0;
}

/* Looks before it opens, since opening a device can have effects. */
static FILE *open_checked(const char *path)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    char link[FD_PATH_SIZE];
    struct stat status;
    FILE *file = NULL;

    if (handle < 0)
        return NULL;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        status.st_size <= SOURCE_FILE_SIZE_LIMIT) {
        file = fopen(fd_path(link, handle), "re");
        if (!file && errno == ENOMEM)
            memory_exhausted();
    }
    if (file && !is_python(file, link)) {
        fclose(file);
        file = NULL;
    }
    close(handle);
    return file;
}

FILE *source_file_open(const char *path)
{
    struct user_visit visit;
    FILE *file = user_enter(&visit) ? NULL : open_checked(path);

    user_leave(&visit);
    return file;
}
