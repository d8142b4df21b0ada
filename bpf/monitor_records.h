/* What monitor.bpf.c and the collector share. */
#ifndef MONITOR_RECORDS_H
#define MONITOR_RECORDS_H

#include <linux/types.h>

#define MONITOR_BYTES (1U << 20)
#define PATH_NAMES_SIZE 4096
#define CGROUP_NAME_SIZE 1024 /* as much as the kernel gives a tracepoint */

/* A file as uprobes know it. stat() cannot tell: a file in an overlay keeps its numbers when it
 * is copied up, and has others in each mount of the same layer. The numbers alone cannot tell
 * either, as btrfs snapshots share them. */
struct file_id {
    __u64 address; /* of the kernel's inode, which stays there while the file is open */
    __u64 number;
    __u32 device;
    __u32 generation;
};

/* A file, and what it holds now. */
struct file_version {
    struct file_id id;
    __u64 size;
    __u64 changed_ns;
};

enum monitor_kind {
    MONITOR_CODE,          /* a file was mapped as code */
    MONITOR_DATA,          /* a file's data segment was mapped, and is as large as CPython's */
    MONITOR_JOINED,        /* the process was moved into the cgroup, or within it */
    MONITOR_LEADER_EXITED, /* its first thread has exited, and others go on */
    MONITOR_REPLACED,      /* another thread has taken the place of the first, by exec */
};

/* A mapping is told of once, until the collector deletes this key. Large data and the agent are
 * told of once for each exec, so that the collector can tell which Pythons have gone without the
 * agent. */
struct load_key {
    struct file_version file;
    __u16 kind;
    __u16 exec;
    __u32 pid; /* 0 if once will do for all processes */
};

struct monitor_record {
    __u32 kind;
    __u32 pid;
    union {
        __u64 stack; /* with JOINED: where its stack starts, which an exec changes */
        __u64 exec;  /* with CODE and DATA, as is the rest: it grows with each exec */
    };
    struct file_version file;
    __u32 parent;
    __u32 names_size;
    char names[PATH_NAMES_SIZE]; /* of the file and of each folder above it, each with its NUL */
};

/* The collector asks about a file by mapping it. */
struct file_question {
    __u32 asker; /* its PID, until there is an answer */
    __u32 is_mapped;
    struct file_version file;
};

_Static_assert(sizeof(struct load_key) == 48, "load key layout");
_Static_assert(sizeof(struct monitor_record) == 64 + PATH_NAMES_SIZE, "monitor layout");
_Static_assert(sizeof(struct file_question) == 48, "question layout");

#endif
