/* Holds back what would be printed over the screen, by us or by a COMMAND forked
 * meanwhile. It waits in a file, so that no writer ever blocks or loses its reader. */
#ifndef TOP_HELD_H
#define TOP_HELD_H

#include <stdio.h>
#include <sys/types.h>

/* Start from all zeros. */
struct held {
    FILE *file;
    off_t shown;
    int saved[3]; /* by standard descriptor; 0 for one that was no terminal */
};

/* Points stdout and stderr at the file, and stdin at /dev/null, each if it is a
 * terminal. Reports its own failure. */
int held_begin(struct held *held);

/* Gives us the descriptors back, and prints what has gathered since the last call. */
void held_show(struct held *held);
void held_release(struct held *held);

#endif
