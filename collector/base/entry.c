#include "base/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/vfs.h>
#include <unistd.h>

#define LINKS_LIMIT 40 /* the kernel's */
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

struct walk {
    struct entry *entry;
    char rest[PATH_MAX]; /* what remains to be resolved */
    int links;
    bool done;
};

bool entry_trusts(uid_t owner)
{
    return owner == 0 || owner == (uid_t)setfsuid((uid_t)-1);
}

static int enter(struct entry *entry, int from, const char *name)
{
    int folder = openat(from, name, FOLDER_FLAGS);

    if (folder < 0)
        return -errno;
    if (entry->folder >= 0)
        close(entry->folder);
    entry->folder = folder;
    return 0;
}

/* Moves the next component of `rest` into the entry's name. */
static int take_name(struct walk *walk)
{
    const char *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/");

    if (length == 0)
        return -EISDIR;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(walk->entry->name, name, length) = '\0';
    memmove(walk->rest, name + length, strlen(name + length) + 1);
    return 0;
}

static int follow(struct walk *walk, int link)
{
    char target[PATH_MAX];
    size_t rest_size = strlen(walk->rest) + 1;

    if (!entry_trusts(walk->entry->status.st_uid))
        return -EXDEV;
    if (++walk->links > LINKS_LIMIT)
        return -ELOOP;

    ssize_t length = readlinkat(link, "", target, sizeof(target));
    if (length < 0)
        return -errno;
    if (length + rest_size > sizeof(walk->rest))
        return -ENAMETOOLONG;
    memmove(walk->rest + length, walk->rest, rest_size);
    memcpy(walk->rest, target, length);
    return walk->rest[0] == '/' ? enter(walk->entry, AT_FDCWD, "/") : 0;
}

/* The links in /proc are the kernel's, and their text is often no path. */
static bool is_in_proc(int file)
{
    struct statfs system;

    return fstatfs(file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int step(struct walk *walk)
{
    struct entry *entry = walk->entry;
    int err = take_name(walk);

    if (err)
        return err;

    bool last = !walk->rest[0];
    int file = openat(entry->folder, entry->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) {
        walk->done = last && errno == ENOENT;
        return walk->done ? 0 : -errno;
    }

    if (fstat(file, &entry->status) < 0)
        err = -errno;
    else if (S_ISLNK(entry->status.st_mode) && !is_in_proc(file))
        err = follow(walk, file);
    else if (last)
        walk->done = entry->exists = true;
    else if (S_ISLNK(entry->status.st_mode))
        err = enter(entry, entry->folder, entry->name);
    else
        err = enter(entry, file, ".");
    close(file);
    return err;
}

int entry_find(const char *path, struct entry *entry)
{
    struct walk walk = {.entry = entry};

    *entry = (struct entry){.folder = -1};
    if (!path[0])
        return -ENOENT;
    if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) >= (int)sizeof(walk.rest))
        return -ENAMETOOLONG;

    int err = enter(entry, AT_FDCWD, path[0] == '/' ? "/" : ".");
    while (!err && !walk.done)
        err = step(&walk);
    if (err && entry->folder >= 0) {
        close(entry->folder);
        entry->folder = -1;
    }
    return err;
}
