/* Which files each target has mapped as code, and where. BPF tells of new mappings, so they are
 * known after the process has ended. Older ones are read from /proc when they are first missed. */
#ifndef SYMBOLS_NATIVE_MAPPINGS_H
#define SYMBOLS_NATIVE_MAPPINGS_H

#include "native_records.h"
#include "process/processes.h"

/* A file and its contents, as far as both BPF and stat() can tell. An overlay may show another
 * device, and other high bits of the inode's number. */
struct file_stamp {
    uint64_t inode;
    uint64_t size;
    uint64_t changed_ns;
};

struct code_mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset;
    struct file_stamp file;
    char *path;
    bool is_unreachable; /* mapping_open() has failed */
};

/* All zeros is empty. */
struct mappings {
    struct mapped_program *by_pid;
};

void mappings_add(struct mappings *mappings, const struct mapping_record *record);
void mappings_inherit(struct mappings *mappings, const struct process_record *fork);

/* Forgets the processes that are not in the list, or all if it is NULL. */
void mappings_sweep(struct mappings *mappings, const struct processes *processes);

/* For an address in the record's process; or NULL. It lasts until the next call, but its path
 * lasts until that of any other function here. */
struct code_mapping *mappings_find(struct mappings *mappings, const struct native_record *record,
                                   uint64_t address);

/* A descriptor of the very file that the record's process has mapped, or -1. */
int mapping_open(struct code_mapping *mapping, const struct native_record *record);

#endif
