/* What trace.bpf.c and the collector share. */
#ifndef TRACE_H
#define TRACE_H

#include <linux/types.h>

#include <vmtally/catalogue.h>

/* A link's cookie: which file, and which enum vmt_probe or role. */
struct trace_probe {
    __u32 binary;
    __u32 role;
};

enum { TRACE_ROLE_SELECTOR = VMT_PROBE_COUNT, TRACE_ROLE_FLUSH };

union trace_cookie {
    struct trace_probe probe;
    __u64 value;
};

/* The bytes that each text of a record has for itself. */
struct trace_widths {
    __u16 file;
    __u16 function;
    __u16 detail;
    __u16 stack;
};

/* One hit in the ring buffer. The texts follow, in the order of their widths. */
struct trace_record {
    __u64 time_ns; /* CLOCK_MONOTONIC */
    __u64 dropped; /* hits lost since the start */
    __u64 number;  /* the probe's last argument */
    struct trace_probe probe;
    __u32 pid;
    __u32 tid;
    __s32 line;
    __u16 stack_size;
    __u16 stack_cut;
    struct trace_widths widths;
    char texts[];
};

_Static_assert(sizeof(struct trace_record) == 56, "record layout");

#endif
