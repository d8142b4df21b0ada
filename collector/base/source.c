#include "base/source.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd_path.h"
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
static int open_checked(const char *path, FILE **file)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    char link[FD_PATH_SIZE];
    struct stat status;
    int err = 0;

    if (handle < 0)
        return 0;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
        status.st_size <= SOURCE_SIZE_LIMIT) {
        *file = fopen(fd_path(link, handle), "re");
        err = !*file && errno == ENOMEM ? -ENOMEM : 0;
    }
    if (*file && !is_python(*file, link)) {
        fclose(*file);
        *file = NULL;
    }
    close(handle);
    return err;
}

int source_open(const char *path, FILE **file)
{
    struct user_visit visit;

    *file = NULL;

    int err = user_enter(&visit) ? 0 : open_checked(path, file);
    user_leave(&visit);
    return err;
}
