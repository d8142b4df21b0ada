/* Gives libbpf only the kernel's types that an object names. It searches all that it is given once
 * for each of those, which with the kernel's 150,000 takes longer than the rest of a start. */
#ifndef ATTACH_KERNEL_TYPES_H
#define ATTACH_KERNEL_TYPES_H

#include <bpf/libbpf.h>

/* Open a skeleton with these options, and load it with kernel_types_load(). The object cannot use
 * the types of modules, or ask for a type's ID. */
const struct bpf_object_open_opts *kernel_types_options(void);
int kernel_types_load(struct bpf_object_skeleton *skeleton);

/* Frees what is kept for the next load. */
void kernel_types_release(void);

#endif
