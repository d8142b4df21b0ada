/* Holds back what would be printed over the screen, by us or by a COMMAND forked
 * meanwhile. It waits in a file, so that no writer ever blocks or loses its reader. */
#ifndef TOP_CAPTURE_H
#define TOP_CAPTURE_H

#include <stdio.h>
#include <sys/types.h>

/* Start from all zeros. */
struct capture {
    FILE *file;
    off_t shown;
    int saved[3]; /* by standard descriptor; 0 for one that was no terminal */
};

/* Points stdout and stderr at the file, and stdin at /dev/null, each if it is a
 * terminal. Reports its own failure. */
int capture_begin(struct capture *capture);

/* Gives us the descriptors back, and prints what has gathered since the last call. */
void capture_show(struct capture *capture);
void capture_release(struct capture *capture);

#endif
