/* A path by which this process, and the kernel on its behalf, can reach an open file. */
#ifndef BASE_FD_PATH_H
#define BASE_FD_PATH_H

#include <stdio.h>

#define FD_PATH_SIZE 32

static inline char *fd_path(char path[FD_PATH_SIZE], int fd)
{
    snprintf(path, FD_PATH_SIZE, "/proc/self/fd/%d", fd);
    return path;
}

#endif
