/* A stream into memory. glibc's open_memstream() drops in silence what it has no memory for. */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stdio.h>

/* It must not move while it is open. */
struct buffer {
    FILE *stream;
    char *bytes; /* all that was printed, as of the last flush; a NUL follows */
    size_t size;

    /* Private. */
    size_t capacity;
};

void buffer_open(struct buffer *buffer);
void buffer_flush(struct buffer *buffer);

/* Drops the bytes of a buffer that has just been flushed. */
void buffer_empty(struct buffer *buffer);

/* Takes one that is all zeros, too. */
void buffer_close(struct buffer *buffer);

#endif
