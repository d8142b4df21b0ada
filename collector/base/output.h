/* Where results go. Each function reports its own failure.
 *
 * A file is made with the rights of the user behind sudo, if there is one, and
 * never through a symlink that belongs to anyone but that user or root. Devices,
 * FIFOs, "-", /dev/stdout and /dev/fd/N are written in place. No descriptor
 * survives an exec. */
#ifndef BASE_OUTPUT_H
#define BASE_OUTPUT_H

#include <stddef.h>

enum output_mode {
    OUTPUT_WHOLE,  /* each write replaces the file atomically */
    OUTPUT_STREAM, /* the first write, even of 0 bytes, replaces it; later ones append */
};

struct output;

/* Checks that `path` can be written, and leaves it as it is until the first write.
 * Without a path, the descriptor `standard` is used. Returns 0 or a negative errno. */
int output_open(const char *path, int standard, enum output_mode mode, struct output **output);

/* If the write fails, as on a full disk, the data goes to stderr and the error is
 * still returned. A reader that has gone gives -EPIPE, with no message and no signal. */
int output_write(struct output *output, const char *data, size_t size);

void output_close(struct output *output);

#endif
