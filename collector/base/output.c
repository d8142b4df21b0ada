#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/message.h"
#include "base/output_path.h"
#include "base/text.h"
#include "base/user.h"

#define WRITE_FLAGS (O_WRONLY | O_CLOEXEC | O_NOCTTY)
#define DRAFT_NAME_SIZE 32

struct output {
    char *name; /* for messages */
    enum output_mode mode;
    struct output_path place; /* its folder is -1 for one of our own descriptors */
    int file;                 /* -1 while a write must replace the file */
    bool is_stderr;
    bool failing; /* the last write failed, and the user has been told */
};

/* The descriptor of ours that `path` names, or -1. Opening it again could fail,
 * as for a socket, or lose the offset that a shell's redirection shares. */
static int named_descriptor(const char *path)
{
    static const char *const folders[] = {"/dev/fd/", "/proc/self/fd/"};

    if (strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0)
        return STDOUT_FILENO;
    if (strcmp(path, "/dev/stderr") == 0)
        return STDERR_FILENO;
    for (size_t i = 0; i < ARRAY_LENGTH(folders); i++) {
        uint64_t number;
        const char *end = text_starts_with(path, folders[i])
                              ? text_parse_count(path + strlen(folders[i]), &number)
                              : NULL;

        if (end && !*end && number <= INT_MAX)
            return (int)number;
    }
    return -1;
}

static int use_descriptor(struct output *output, int descriptor)
{
    int flags = fcntl(descriptor, F_GETFL);

    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY)
        return -EBADF;
    output->is_stderr = descriptor == STDERR_FILENO;
    output->file = fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return output->file < 0 ? -errno : 0;
}

/* Returns a new file beside the place, or a negative errno. It is hidden, so
 * whatever reads the folder passes over it. */
static int create_draft(const struct output_path *place, char name[DRAFT_NAME_SIZE])
{
    uint64_t noise;

    if (getrandom(&noise, sizeof(noise), 0) < 0)
        return -errno;
    snprintf(name, DRAFT_NAME_SIZE, ".vmtally-%016" PRIx64, noise);

    mode_t mode = place->exists ? place->status.st_mode & DEFFILEMODE : DEFFILEMODE;
    int file = openat(place->folder, name, WRITE_FLAGS | O_CREAT | O_EXCL, mode);
    if (file < 0)
        return -errno;
    if (place->exists && output_path_trusts(place->status.st_uid))
        fchmod(file, mode); /* as it was, whatever the umask */
    return file;
}

static int check_replaceable(const struct output_path *place, const struct stat *folder)
{
    uid_t self = setfsuid((uid_t)-1);
    char name[DRAFT_NAME_SIZE];

    if (place->exists) {
        if (faccessat(place->folder, place->name, W_OK, AT_EACCESS) < 0)
            return -errno;
        if ((folder->st_mode & S_ISVTX) && self != 0 && self != place->status.st_uid &&
            self != folder->st_uid)
            return -EPERM;
    }

    int draft = create_draft(place, name);
    if (draft < 0)
        return draft;
    close(draft);
    unlinkat(place->folder, name, 0);
    return 0;
}

static int use_place(struct output *output, const char *path)
{
    struct output_path *place = &output->place;
    struct stat folder;
    int err = output_path_resolve(path, place);

    if (err)
        return err;
    if (fstat(place->folder, &folder) < 0)
        return -errno;
    if (!place->exists || S_ISREG(place->status.st_mode))
        return check_replaceable(place, &folder);
    if (S_ISDIR(place->status.st_mode))
        return -EISDIR;
    if ((folder.st_mode & S_IWOTH) && !output_path_trusts(place->status.st_uid))
        return -EXDEV;

    int follow = S_ISLNK(place->status.st_mode) ? 0 : O_NOFOLLOW;
    output->file = openat(place->folder, place->name, WRITE_FLAGS | O_APPEND | follow);
    return output->file < 0 ? -errno : 0;
}

static int open_path(struct output *output, const char *path)
{
    struct user_visit visit;
    int err = user_enter(&visit);

    if (err)
        return message_error(err, "cannot write %s as the user who ran sudo: %s; unset SUDO_UID",
                             path, strerror(-err));
    err = use_place(output, path);
    user_leave(&visit);

    if (err == -EXDEV)
        return message_error(
            -EPERM, "will not write %s: '%s' is another user's %s; choose another path", path,
            output->place.name, S_ISLNK(output->place.status.st_mode) ? "symlink" : "special file");
    if (visit.active && (err == -EACCES || err == -EPERM))
        return message_error(err,
                             "cannot write %s as the user who ran sudo: %s; choose another path "
                             "with -o, or write as root with `sudo env -u SUDO_UID vmtally`",
                             path, strerror(-err));
    if (err)
        return message_error(err, "cannot write %s: %s; choose another path with -o", path,
                             strerror(-err));
    return 0;
}

int output_open(const char *path, int standard, enum output_mode mode, struct output **opened)
{
    const char *standard_name = standard == STDERR_FILENO ? "stderr" : "stdout";
    int descriptor = path ? named_descriptor(path) : standard;
    struct output *output = memory_alloc(1, sizeof(*output));
    int err;

    *output = (struct output){.name = memory_strdup(path ? path : standard_name),
                              .mode = mode,
                              .place.folder = -1,
                              .file = -1};

    if (descriptor < 0)
        err = open_path(output, path ? path : "");
    else if ((err = use_descriptor(output, descriptor)))
        message_error(err, "cannot write %s: it is not open for writing", output->name);

    if (err)
        output_close(output);
    *opened = err ? NULL : output;
    return err;
}

static int write_all(int file, const char *data, size_t size)
{
    while (size > 0) {
        ssize_t written = write(file, data, size);

        if (written >= 0) {
            data += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = file, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}

/* A closed pipe or a file size limit must be an error, not the end of us. */
static int write_unsignalled(int file, const char *data, size_t size)
{
    sigset_t fatal;
    sigset_t before;

    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int err = write_all(file, data, size);
    if (err == -EPIPE || err == -EFBIG)
        sigtimedwait(&fatal, NULL, &(struct timespec){0});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return err;
}

static int write_draft(struct output *output, const char *data, size_t size)
{
    const struct output_path *place = &output->place;
    char name[DRAFT_NAME_SIZE];
    int draft = create_draft(place, name);

    if (draft < 0)
        return draft;

    /* Closing a copy brings out the errors that a network file system holds back. */
    int err = write_unsignalled(draft, data, size);
    int copy = fcntl(draft, F_DUPFD_CLOEXEC, 0);
    if (copy >= 0 && close(copy) < 0 && !err)
        err = -errno;
    if (!err && renameat(place->folder, name, place->folder, place->name) < 0)
        err = -errno;
    if (err)
        unlinkat(place->folder, name, 0);

    if (!err && output->mode == OUTPUT_STREAM)
        output->file = draft;
    else
        close(draft);
    return err;
}

static int replace(struct output *output, const char *data, size_t size)
{
    struct user_visit visit;
    int err = user_enter(&visit);

    if (!err)
        err = write_draft(output, data, size);
    user_leave(&visit);
    return err;
}

static int append(struct output *output, const char *data, size_t size)
{
    bool ours = output->place.folder >= 0;
    off_t end = ours ? lseek(output->file, 0, SEEK_CUR) : -1;
    int err = write_unsignalled(output->file, data, size);

    /* Half a record would spoil the file for its readers. */
    if (err && end >= 0 && ftruncate(output->file, end) == 0)
        lseek(output->file, end, SEEK_SET);
    return err;
}

int output_write(struct output *output, const char *data, size_t size)
{
    int err = output->file < 0 ? replace(output, data, size) : append(output, data, size);

    if (err && err != -EPIPE && !output->is_stderr) {
        if (!output->failing)
            message_error(err, "cannot write %s: %s; the result follows here instead", output->name,
                          strerror(-err));
        write_unsignalled(STDERR_FILENO, data, size);
    }
    output->failing = err != 0;
    return err;
}

void output_close(struct output *output)
{
    if (!output)
        return;
    if (output->file >= 0)
        close(output->file);
    if (output->place.folder >= 0)
        close(output->place.folder);
    free(output->name);
    free(output);
}
