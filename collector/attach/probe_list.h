/* Choosing the probes of one file. */
#ifndef ATTACH_PROBE_LIST_H
#define ATTACH_PROBE_LIST_H

#include <vmtally/catalogue.h>

#include "elf/binary.h"

#define PROBE_LIST_LIMIT (VMT_WANTS_LIMIT + 2)

/* Probes of one file, which are placed in this order. Start from {binary}. */
struct probe_list {
    const struct binary *binary;
    unsigned count;
    struct probe probes[PROBE_LIST_LIMIT];
    uint64_t cookies[PROBE_LIST_LIMIT];
};

/* A bit for each enum vmt_probe that the file has. */
uint64_t probe_list_present(const struct binary *binary);

/* These report a probe that the file lacks. */
int probe_list_add(struct probe_list *list, const char *provider, const char *name,
                   uint64_t cookie);
int probe_list_add_probe(struct probe_list *list, enum vmt_probe probe, uint64_t cookie);

/* For wants in the binary's numbers, with as few probes as will do. */
int probe_list_add_selectors(struct probe_list *list, struct vmt_wants wants, uint64_t cookie);
/* The same, but only for processes whose mark has this follow and this mask of wants. */
int probe_list_add_follow(struct probe_list *list, int follow, uint32_t marked,
                          struct vmt_wants wants, uint64_t cookie);

#endif
