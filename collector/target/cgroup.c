#include "target/cgroup.h"

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/message.h"
#include "base/proc.h"

#define MACHINE_CGROUP_NAMESPACE 0xEFFFFFFBU

/* A cgroup's ID is the inode of its folder. 0 if `path` is not one. */
static uint64_t id_of_folder(const char *path)
{
    struct statfs system;
    struct stat status;

    if (statfs(path, &system) || system.f_type != CGROUP2_SUPER_MAGIC || stat(path, &status) ||
        !S_ISDIR(status.st_mode))
        return 0;
    return status.st_ino;
}

static const char *mount_point(void)
{
    return id_of_folder("/sys/fs/cgroup") ? "/sys/fs/cgroup" : "/sys/fs/cgroup/unified";
}

static uint64_t id_of_name(const char *name)
{
    char path[PATH_MAX];

    if (snprintf(path, sizeof(path), "%s/%s", mount_point(), name) >= PATH_MAX)
        return 0;
    return id_of_folder(path);
}

int cgroup_find(const char *path, uint64_t *id)
{
    *id = id_of_folder(path);
    if (!*id && path[0])
        *id = id_of_name(path);
    if (*id)
        return 0;
    if (!id_of_name(""))
        return message_error(-ENOENT, "--cgroup needs the unified cgroup hierarchy (cgroup2), "
                                      "mounted at /sys/fs/cgroup");
    return message_error(-ENOENT,
                         "there is no cgroup '%s'; give a folder under %s, or the path after '0::' "
                         "in /proc/PID/cgroup",
                         path, mount_point());
}

static int name_of_process(pid_t pid, char name[PATH_MAX])
{
    return proc_field(proc_living_thread(pid), "cgroup", "0::", name, PATH_MAX);
}

bool cgroup_may_hold(uint64_t id, pid_t pid)
{
    char name[PATH_MAX], *slash;

    if (name_of_process(pid, name))
        return true;
    while (id_of_name(name) != id) {
        slash = strrchr(name, '/');
        if (!slash)
            return false;
        *slash = '\0';
    }
    return true;
}

static bool search_hierarchy(uint64_t id, char name[PATH_MAX])
{
    char *roots[] = {(char *)mount_point(), NULL};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    const FTSENT *entry;
    bool found = false;

    while (walk && !found && (entry = fts_read(walk))) {
        found = entry->fts_info == FTS_D && id_of_folder(entry->fts_path) == id;
        if (found)
            snprintf(name, PATH_MAX, "%s",
                     entry->fts_level ? entry->fts_path + strlen(roots[0]) : "/");
    }
    if (walk)
        fts_close(walk);
    return found;
}

/* The kernel's names start at the machine's root, so in a namespace they are not ours. */
static bool recall(const struct monitor *monitor, uint64_t id, char name[PATH_MAX])
{
    struct stat status;

    return monitor && !stat("/proc/self/ns/cgroup", &status) &&
           status.st_ino == MACHINE_CGROUP_NAMESPACE && monitor_removed_cgroup(monitor, id, name);
}

void cgroup_name(const struct monitor *monitor, uint64_t id, pid_t pid, char name[PATH_MAX])
{
    if (!name_of_process(pid, name) && (!id || id_of_name(name) == id || !id_of_name("")))
        return;
    if (!id || !(search_hierarchy(id, name) || recall(monitor, id, name)))
        snprintf(name, PATH_MAX, "cgroup:%" PRIu64, id);
}
