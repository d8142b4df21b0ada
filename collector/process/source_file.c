#include "process/source_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/fd_path.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/user.h"

/* No link leads out of another root. */
static int find(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};

    if (root == AT_FDCWD)
        return open(path, (int)how.flags);
    return (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static bool is_python(const char *link, const char *text)
{
    char name[PATH_MAX] = "";

    if (readlink(link, name, sizeof(name) - 1) > 0 &&
        (text_ends_with(name, ".py") || text_ends_with(name, ".pyw")))
        return true;
    return text_starts_with(text, "#!") &&
           memmem(text, strcspn(text, "\n"), "python", strlen("python"));
}

/* Looks before it opens, since opening a device can have effects. */
static bool read_checked(int handle, struct source_file *file)
{
    char link[FD_PATH_SIZE];
    struct stat status;
    int fd;

    if (fstat(handle, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size <= 0 ||
        status.st_size > SOURCE_FILE_SIZE_LIMIT ||
        (fd = open(fd_path(link, handle), O_RDONLY | O_CLOEXEC)) < 0)
        return false;
    file->size = (size_t)status.st_size;
    file->text = memory_alloc(file->size + 1, 1);

    bool is_read = read(fd, file->text, file->size) == status.st_size && fstat(fd, &status) == 0 &&
                   is_python(link, file->text);
    close(fd);
    if (!is_read) {
        free(file->text);
        return false;
    }
    file->checksum = (uint32_t)crc32_z(0, (const Bytef *)file->text, file->size);
    file->written_ns = clock_ns_of(status.st_mtim);
    file->changed_ns = clock_ns_of(status.st_ctim);
    return true;
}

bool source_file_read(int root, const char *path, struct source_file *file)
{
    struct user_visit visit;
    int handle = user_enter(&visit) ? -1 : find(root, path);
    bool is_read = handle >= 0 && read_checked(handle, file);

    if (handle >= 0)
        close(handle);
    user_leave(&visit);
    return is_read;
}
