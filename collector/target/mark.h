/* The mark that switches on one process tree and nothing else; see protocol.h. */
#ifndef TARGET_MARK_H
#define TARGET_MARK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A follow probe that no running process answers to, if there is one. Sharing one is
 * harmless to counts, but keeps the other tree switched on for as long as we run. */
int mark_choose_follow(void);

bool mark_has(pid_t pid, int follow);

/* Adds to the process's mark. Returns 0 or a negative errno. */
int mark_add(pid_t pid, int follow, uint32_t wants);

#endif
