#include "base/output_path.h"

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
    struct output_path *place;
    char rest[PATH_MAX]; /* what remains to be resolved */
    int links;
    bool done;
};

bool output_path_trusts(uid_t owner)
{
    return owner == 0 || owner == (uid_t)setfsuid((uid_t)-1);
}

static int enter(struct output_path *place, int from, const char *name)
{
    int folder = openat(from, name, FOLDER_FLAGS);

    if (folder < 0)
        return -errno;
    if (place->folder >= 0)
        close(place->folder);
    place->folder = folder;
    return 0;
}

/* Moves the next component of `rest` into the place's name. */
static int take_name(struct walk *walk)
{
    const char *name = walk->rest + strspn(walk->rest, "/");
    size_t length = strcspn(name, "/");

    if (length == 0)
        return -EISDIR;
    if (length > NAME_MAX)
        return -ENAMETOOLONG;
    *(char *)mempcpy(walk->place->name, name, length) = '\0';
    memmove(walk->rest, name + length, strlen(name + length) + 1);
    return 0;
}

static int follow(struct walk *walk, int link)
{
    char target[PATH_MAX];
    size_t rest_size = strlen(walk->rest) + 1;

    if (!output_path_trusts(walk->place->status.st_uid))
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
    return walk->rest[0] == '/' ? enter(walk->place, AT_FDCWD, "/") : 0;
}

/* The links in /proc are the kernel's, and their text is often no path. */
static bool is_in_proc(int file)
{
    struct statfs system;

    return fstatfs(file, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static int step(struct walk *walk)
{
    struct output_path *place = walk->place;
    int err = take_name(walk);

    if (err)
        return err;

    bool last = !walk->rest[0];
    int file = openat(place->folder, place->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (file < 0) {
        walk->done = last && errno == ENOENT;
        return walk->done ? 0 : -errno;
    }

    if (fstat(file, &place->status) < 0)
        err = -errno;
    else if (S_ISLNK(place->status.st_mode) && !is_in_proc(file))
        err = follow(walk, file);
    else if (last)
        walk->done = place->exists = true;
    else if (S_ISLNK(place->status.st_mode))
        err = enter(place, place->folder, place->name);
    else
        err = enter(place, file, ".");
    close(file);
    return err;
}

int output_path_resolve(const char *path, struct output_path *place)
{
    struct walk walk = {.place = place};

    *place = (struct output_path){.folder = -1};
    if (!path[0])
        return -ENOENT;
    if (snprintf(walk.rest, sizeof(walk.rest), "%s", path) >= (int)sizeof(walk.rest))
        return -ENAMETOOLONG;

    int err = enter(place, AT_FDCWD, path[0] == '/' ? "/" : ".");
    while (!err && !walk.done)
        err = step(&walk);
    if (err && place->folder >= 0) {
        close(place->folder);
        place->folder = -1;
    }
    return err;
}
