#include "base/user.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"

#define NO_ID ((uid_t)~0U)

static bool id_from_environment(const char *name, uid_t *id)
{
    const char *text = getenv(name);
    uint64_t value = 0;
    const char *end = text ? text_parse_count(text, &value) : NULL;

    *id = (uid_t)value;
    return end && !*end && value < NO_ID;
}

bool user_behind_sudo(struct user *user)
{
    if (geteuid() != 0 || !id_from_environment("SUDO_UID", &user->uid) || user->uid == 0)
        return false;

    const struct passwd *entry = getpwuid(user->uid);
    if (!id_from_environment("SUDO_GID", &user->gid))
        user->gid = entry ? entry->pw_gid : user->uid;

    user->group_count = USER_GROUPS_LIMIT;
    if (!entry || getgrouplist(entry->pw_name, user->gid, user->groups, &user->group_count) < 0) {
        user->groups[0] = user->gid;
        user->group_count = 1;
    }
    return true;
}

/* glibc's setgroups() would change every thread. setfsuid() reports no failure,
 * but tells the present id when it is given an invalid one. */
static int become(const struct user *user)
{
    if (syscall(SYS_setgroups, user->group_count, user->groups) < 0)
        return -errno;
    setfsgid(user->gid);
    setfsuid(user->uid);
    return (gid_t)setfsgid(NO_ID) == user->gid && (uid_t)setfsuid(NO_ID) == user->uid ? 0 : -EPERM;
}

int user_enter(struct user_visit *visit)
{
    struct user user;

    visit->active = false;
    if (!user_behind_sudo(&user))
        return 0;

    visit->before.uid = setfsuid(NO_ID);
    visit->before.gid = setfsgid(NO_ID);
    visit->before.group_count = getgroups(USER_GROUPS_LIMIT, visit->before.groups);
    if (visit->before.group_count < 0)
        return -errno;

    int err = become(&user);
    if (err)
        become(&visit->before);
    visit->active = !err;
    return err;
}

void user_leave(const struct user_visit *visit)
{
    if (visit->active)
        become(&visit->before);
}
