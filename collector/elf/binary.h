/* A file that holds the probes: an interpreter's executable, or its libpython.
 * Nothing in the file is trusted. */
#ifndef ELF_BINARY_H
#define ELF_BINARY_H

#include <vmtally/layout.h>

#include <stddef.h>
#include <stdint.h>

#define BINARY_PROBES_LIMIT 512

struct probe {
    char provider[32];
    char name[64];
    uint64_t offset;    /* in the file */
    uint64_t semaphore; /* in the file; 0 if it has none */
};

struct binary {
    int fd;          /* so that the file stays ours when its path is deleted or replaced */
    unsigned number; /* from 1, in the order of finding; see binaries.h */
    char *path;      /* for messages; it may mean nothing in our mount namespace */
    char build_id[129];
    uint64_t anchor;      /* its address, less a code mapping's start, plus that mapping's offset */
    struct probe *probes; /* every site of every provider */
    size_t probe_count;
    const struct probe *flush;
    const struct vmt_layout *layout;
};

/* Reads the regular file behind `fd`, which may be O_PATH and stays the caller's. Silent.
 *   -ENOEXEC  no CPython is in it      -ENODATA  a CPython without our probes
 *   -EPROTO   another layout version   -EBADMSG  damaged probes or declaration */
int binary_read(int fd, const char *path, struct binary **binary);
void binary_free(struct binary *binary);

/* Words to follow the name of a file or a process: the cause and the remedy. */
const char *binary_strerror(int error);

/* The selector that adds a want to those of a follow probe; see protocol.h. False if the binary
 * has none. */
bool binary_followed(const struct binary *binary, int follow, unsigned want, struct probe *probe);

const struct probe *binary_probe(const struct binary *binary, const char *provider,
                                 const char *name);

#endif
