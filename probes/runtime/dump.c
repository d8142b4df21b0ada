#include "runtime/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

const char *vmt_dump_folder(void)
{
    const char *folder = secure_getenv("VMTALLY_DIR");
    return folder != NULL && folder[0] != '\0' ? folder : NULL;
}

/* A folder in /tmp may be a link that someone else has put there. */
static int open_folder(const char *path)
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

static int print_into(int fd, vmt_printer *print, void *context)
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

void vmt_dump_remove(const char *folder, struct vmt_dump_file *file)
{
    int saved_errno = errno;
    int dir = open_folder(folder);
    if (dir >= 0) {
        unlinkat(dir, file->name, 0);
        close(dir);
    }
    file->name[0] = '\0';
    errno = saved_errno;
}

int vmt_dump(const char *folder, const char *suffix, vmt_printer *print, void *context,
             struct vmt_dump_file *file)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) < 0) {
        unique = (uint64_t)clock();
    }
    struct vmt_dump_file created;
    snprintf(created.name, sizeof(created.name), "vmtally-%d-%016" PRIx64 "%s", getpid(), unique,
             suffix);

    int dir = open_folder(folder);
    if (dir < 0) {
        return -1;
    }
    int fd = openat(dir, created.name, O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0666);
    close(dir);
    if (fd < 0) {
        return -1;
    }
    if (print_into(fd, print, context) < 0) {
        vmt_dump_remove(folder, &created);
        return -1;
    }
    *file = created;
    return 0;
}
