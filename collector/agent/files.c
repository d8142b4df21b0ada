#include "agent/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <vmtally/wakeup.h>

#include "base/array.h"
#include "base/memory.h"
#include "base/proc.h"
#include "elf/program.h"

#define LOAD                                                                                       \
    "_imp.create_dynamic(type(sys.implementation)(name='_vmtally_attach', origin=path.decode(\n"   \
    "        sys.getfilesystemencoding(), 'surrogateescape')))"

/* An exception from a signal handler or another thread would end with the script, so the agent
 * raises it again. It can come at any call. */
#define SCRIPT                                                                                     \
    "import _imp, sys\n"                                                                           \
    "path = b'%s'\n"                                                                               \
    "try:\n"                                                                                       \
    "    held = " LOAD ".hold(None)\n"                                                             \
    "except (ImportError, MemoryError):\n"                                                         \
    "    pass\n"                                                                                   \
    "except BaseException as error:\n"                                                             \
    "    held = " LOAD ".hold(error.with_traceback(None))\n"

struct reader {
    int root; /* its root folder */
    uid_t user;
    gid_t group;
    bool everyone;
};

int files_folder(char path[PATH_MAX])
{
    int err = files_library(path);

    if (!err)
        *strrchr(path, '/') = '\0';
    return err;
}

int files_library(char path[PATH_MAX])
{
    /* As built, as installed, and in an unpacked wheel, to which uv can link a venv's files. */
    static const char *const places[] = {"agent/" VMT_AGENT_FILE,
                                         "../lib/vmtally/agent/" VMT_AGENT_FILE,
                                         "../data/lib/vmtally/agent/" VMT_AGENT_FILE};
    char beside[PATH_MAX];

    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        if (!program_beside_us(places[i], beside) && realpath(beside, path))
            return 0;
    }
    return -ENOENT;
}

/* An empty entry would stand for the current folder. A name with a colon cannot be an entry. */
void files_add_to_pythonpath(void)
{
    const char *before = getenv("PYTHONPATH");
    char folder[PATH_MAX], *path;

    if (!files_folder(folder) && !strchr(folder, ':') &&
        asprintf(&path, "%s%s%s", folder, before && *before ? ":" : "", before ? before : "") > 0) {
        setenv("PYTHONPATH", path, 1);
        free(path);
    }
}

/* Whoever can change this program is trusted already. So is the owner of a container. */
static bool is_safe(const struct reader *reader, int fd)
{
    struct stat file, program, root;
    mode_t access, writers;

    if (fstat(fd, &file) || stat("/proc/self/exe", &program) || fstat(reader->root, &root))
        return false;
    if (file.st_uid != 0 && file.st_uid != geteuid() && file.st_uid != reader->user &&
        file.st_uid != program.st_uid && file.st_uid != root.st_uid)
        return false;
    writers =
        file.st_gid == program.st_gid && program.st_mode & S_IWGRP ? S_IWOTH : S_IWOTH | S_IWGRP;
    if (file.st_mode & writers && !(S_ISDIR(file.st_mode) && file.st_mode & S_ISVTX))
        return false;
    access = S_ISDIR(file.st_mode) ? S_IXOTH : S_IROTH;
    if (file.st_uid == reader->user && !reader->everyone)
        access <<= 6;
    return (S_ISDIR(file.st_mode) || S_ISREG(file.st_mode)) && file.st_mode & access;
}

/* An O_PATH descriptor, or -1 unless every step of the way is safe. No symlink is. */
static int open_safely(const struct reader *reader, const char *path)
{
    char steps[PATH_MAX], *rest = steps, *step;
    int fd = fcntl(reader->root, F_DUPFD_CLOEXEC, 0);

    snprintf(steps, sizeof(steps), "%s", path);
    while (fd >= 0 && is_safe(reader, fd)) {
        int folder = fd;

        step = strtok_r(rest, "/", &rest);
        if (!step)
            return fd;
        fd = openat(folder, step, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(folder);
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

bool files_are_safe(const char *path, uid_t user, bool everyone)
{
    struct reader reader = {open("/", O_PATH | O_CLOEXEC), .user = user, .everyone = everyone};
    int fd = open_safely(&reader, path);

    close(reader.root);
    return fd >= 0 && !close(fd);
}

static uint64_t random_number(void)
{
    uint64_t number = 0;

    return getrandom(&number, sizeof(number), 0) < 0 ? 0 : number;
}

int files_write(int folder, const char *name, const void *bytes, size_t size, bool replace)
{
    char draft[32];
    int fd, err = 0;

    if (!replace && !faccessat(folder, name, F_OK, AT_SYMLINK_NOFOLLOW))
        return 0;
    snprintf(draft, sizeof(draft), ".vmtally-%016" PRIx64, random_number());
    fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return -errno;
    errno = ENOSPC;
    if (write(fd, bytes, size) != (ssize_t)size || fchmod(fd, 0644))
        err = -errno;
    if (close(fd) && !err)
        err = -errno;
    if (!err && (replace ? renameat(folder, draft, folder, name)
                         : linkat(folder, draft, folder, name, 0) && errno != EEXIST))
        err = -errno;
    unlinkat(folder, draft, 0);
    return err;
}

struct library {
    char path[PATH_MAX];
    struct stat status;
    void *bytes;
};

static int library_read(struct library *library)
{
    int err = files_library(library->path), fd;

    if (err)
        return err;
    fd = open(library->path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;
    library->bytes =
        fstat(fd, &library->status) ? NULL : memory_alloc(1, (size_t)library->status.st_size);
    if (!library->bytes ||
        read(fd, library->bytes, (size_t)library->status.st_size) != library->status.st_size) {
        free(library->bytes);
        err = -EIO;
    }
    close(fd);
    return err;
}

int files_copy_library(int folder, bool replace)
{
    struct library library;
    int err = library_read(&library);

    if (err)
        return err;
    err =
        files_write(folder, VMT_AGENT_FILE, library.bytes, (size_t)library.status.st_size, replace);
    free(library.bytes);
    return err;
}

static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3; /* FNV */
    return hash;
}

static bool can_map_code(int fd)
{
    struct statvfs mount;

    return !fstatvfs(fd, &mount) && !(mount.f_flag & ST_NOEXEC);
}

/* Our own library, if the process sees that very file and may use it; else -1. */
static int open_in_place(const struct reader *reader, const struct library *library)
{
    int fd = open_safely(reader, library->path);
    struct stat status;

    if (fd >= 0 && (fstat(fd, &status) || status.st_dev != library->status.st_dev ||
                    status.st_ino != library->status.st_ino || !can_map_code(fd))) {
        close(fd);
        return -1;
    }
    return fd;
}

/* Anyone may have made a folder of that name before us. */
static int own_folder(int parent, const char *name)
{
    struct stat status;
    int fd;

    if (mkdirat(parent, name, 0700) && errno != EEXIST)
        return -errno;
    fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && !fstat(fd, &status) && status.st_uid == (uid_t)setfsuid((uid_t)-1) &&
        !(status.st_mode & (S_IWGRP | S_IWOTH)) && !fchmod(fd, 0755))
        return fd;
    if (fd >= 0)
        close(fd);
    return -EEXIST;
}

static int write_script(int folder, const char *library)
{
    char literal[4 * PATH_MAX], *end = literal, *script;
    int err;

    for (const unsigned char *at = (const unsigned char *)library; *at; at++)
        end += sprintf(end, *at < ' ' || *at > '~' || strchr("'\\", *at) ? "\\x%02x" : "%c", *at);
    script = memory_printf(SCRIPT, literal);
    err = files_write(folder, VMT_ATTACH_SCRIPT, script, strlen(script), false);
    free(script);
    return err;
}

/* The folder is named for what it holds, so that later runs use it again. */
static int deliver_in(int parent, const char *place, const struct library *library,
                      struct delivery *delivery)
{
    bool copy = delivery->library_fd < 0;
    uint64_t hash = hash_bytes((uint64_t)setfsuid((uid_t)-1), SCRIPT, sizeof(SCRIPT));
    char name[32];
    int folder = -EEXIST, err = 0;

    hash = copy ? hash_bytes(hash, library->bytes, (size_t)library->status.st_size)
                : hash_bytes(hash, library->path, strlen(library->path));
    for (int tries = 0; folder == -EEXIST && tries < 2; tries++, hash = random_number()) {
        snprintf(name, sizeof(name), "vmtally-%016" PRIx64, hash);
        folder = own_folder(parent, name);
    }
    if (folder < 0)
        return folder;
    snprintf(delivery->script, PATH_MAX, "%s/%s/" VMT_ATTACH_SCRIPT, place, name);
    if (copy) {
        snprintf(delivery->library, PATH_MAX, "%s/%s/" VMT_AGENT_FILE, place, name);
        err = files_write(folder, VMT_AGENT_FILE, library->bytes, (size_t)library->status.st_size,
                          false);
    }
    if (!err)
        err = write_script(folder, delivery->library);
    if (!err && copy &&
        (delivery->library_fd = openat(folder, VMT_AGENT_FILE, O_PATH | O_NOFOLLOW | O_CLOEXEC)) <
            0)
        err = -errno;
    close(folder);
    return err;
}

static int try_place(const struct reader *reader, const char *place, const struct library *library,
                     struct delivery *delivery)
{
    int parent = open_safely(reader, place), err = -EROFS;

    if (parent < 0)
        return err;
    if (delivery->library_fd >= 0 || can_map_code(parent))
        err = deliver_in(parent, place, library, delivery);
    /* A file system of a user namespace takes no files from a user that it does not know. */
    if (err == -EOVERFLOW) {
        setfsgid(reader->group);
        setfsuid(reader->user);
        err = deliver_in(parent, place, library, delivery);
        setfsuid(geteuid());
        setfsgid(getegid());
    }
    close(parent);
    return err;
}

/* The last of the four on the line is the one that files are opened with. */
static int file_system_id(pid_t pid, const char *label, unsigned *id)
{
    char ids[64];
    int err = proc_field(pid, "status", label, ids, sizeof(ids));
    const char *last = err ? NULL : strrchr(ids, '\t');

    if (!last)
        return err ? err : -EBADMSG;
    *id = (unsigned)strtoul(last, NULL, 10);
    return 0;
}

static int reader_open(struct reader *reader, pid_t pid)
{
    char root[32];
    int err = file_system_id(pid, "Uid:", &reader->user);

    if (!err)
        err = file_system_id(pid, "Gid:", &reader->group);
    if (err)
        return err;
    snprintf(root, sizeof(root), "/proc/%d/root", proc_living_thread(pid));
    reader->root = open(root, O_PATH | O_CLOEXEC);
    return reader->root < 0 ? -errno : 0;
}

int files_deliver(pid_t pid, struct delivery *delivery)
{
    static const char *const places[] = {"/run", "/tmp", "/var/tmp", "/dev/shm"};
    struct reader reader = {0};
    struct library library;
    int err = library_read(&library);

    if (err)
        return err;
    err = reader_open(&reader, pid);
    if (!err) {
        memcpy(delivery->library, library.path, PATH_MAX);
        delivery->library_fd = open_in_place(&reader, &library);
        err = -EROFS;
        for (size_t i = 0; err && i < ARRAY_LENGTH(places); i++)
            err = try_place(&reader, places[i], &library, delivery) ? -EROFS : 0;
        if (err && delivery->library_fd >= 0)
            close(delivery->library_fd);
        close(reader.root);
    }
    free(library.bytes);
    return err;
}
