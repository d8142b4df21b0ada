/* The user on whose behalf vmtally runs under sudo. */
#ifndef BASE_USER_H
#define BASE_USER_H

#include <stdbool.h>
#include <sys/types.h>

#define USER_GROUPS_LIMIT 1024

struct user {
    uid_t uid;
    gid_t gid;
    int group_count;
    gid_t groups[USER_GROUPS_LIMIT];
};

/* True, with `user` filled in, if we are root and sudo was called by someone else. */
bool user_behind_sudo(struct user *user);

/* Gives this thread that user's rights to files, and no more, until user_leave().
 * Does nothing without sudo. Returns 0 or a negative errno. */
struct user_visit {
    bool active;
    struct user before;
};
int user_enter(struct user_visit *visit);
void user_leave(const struct user_visit *visit);

#endif
