/* Resolving an output path without trusting other users' symlinks. */
#ifndef BASE_OUTPUT_PATH_H
#define BASE_OUTPUT_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

/* A name in a folder that is held open, so nobody can swap what lies above it. */
struct output_path {
    int folder; /* an O_PATH descriptor, for the caller to close */
    char name[NAME_MAX + 1];
    bool exists;
    struct stat status; /* if it exists; a symlink only if it is one of /proc's own */
};

/* Whether a file of this owner was put there by us or by root. */
bool output_path_trusts(uid_t owner);

/* Follows only trusted symlinks. Returns 0 or a negative errno: -EXDEV for another
 * user's symlink, whose name is then in `place`. */
int output_path_resolve(const char *path, struct output_path *place);

#endif
