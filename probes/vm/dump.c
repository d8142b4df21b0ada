#include "Python.h"

#include "dump.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

const char *
_PyVmtally_DumpFolder(void)
{
    const char *folder = secure_getenv("VMTALLY_DIR");
    return folder != NULL && folder[0] != '\0' ? folder : NULL;
}

// A folder in /tmp may be a link that someone else has put there.
static int
open_folder(const char *path)
{
    struct stat link;
    int flags = O_PATH | O_DIRECTORY | O_CLOEXEC;
    if (lstat(path, &link) < 0) {
        return -1;
    }
    if (!S_ISLNK(link.st_mode) || link.st_uid != geteuid()) {
        flags |= O_NOFOLLOW;
    }
    return open(path, flags);
}

static int
print_into(int fd, _PyVmtally_Printer *print, void *context)
{
    FILE *out = fdopen(fd, "w");
    if (out == NULL) {
        close(fd);
        return -1;
    }
    print(out, context);
    int failed = ferror(out);
    return fclose(out) != 0 || failed ? -1 : 0;
}

int
_PyVmtally_Dump(const char *folder, const char *suffix,
                _PyVmtally_Printer *print, void *context)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0) {
        unique = (uint64_t)clock();
    }
    char name[64];
    snprintf(name, sizeof(name), "vmtally-%d-%016" PRIx64 "%s", getpid(),
             unique, suffix);

    int dir = open_folder(folder);
    if (dir < 0) {
        return -1;
    }
    int fd = openat(
        dir, name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0666);
    int result = fd < 0 ? -1 : print_into(fd, print, context);
    int saved_errno = errno;
    if (fd >= 0 && result < 0) {
        unlinkat(dir, name, 0);
    }
    close(dir);
    errno = saved_errno;
    return result;
}
