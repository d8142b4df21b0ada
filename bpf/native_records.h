/* The records of the event stream from which the collector makes C frames. */
#ifndef NATIVE_RECORDS_H
#define NATIVE_RECORDS_H

#include "event_records.h"

/* Registers go by their numbers in DWARF. */
#if defined(__TARGET_ARCH_x86) || defined(__x86_64__)
enum { FRAME_POINTER = 6, STACK_POINTER = 7, RETURN_ADDRESS = 16, REGISTERS };
#else
enum { FRAME_POINTER = 29, RETURN_ADDRESS = 30, STACK_POINTER = 31, REGISTERS };
#endif

#define C_STACK_PAGE 4096UL
#define C_STACK_PAGES 32
#define RED_ZONE 128 /* bytes below the stack pointer that a function may use */

enum c_depth { NO_C_FRAMES, INNERMOST_C_FRAME, ALL_C_FRAMES };

/* Where a thread is in its machine code, or was as it entered the kernel. */
struct machine {
    __u64 pc;
    __u64 registers[REGISTERS];
    __u64 thread_pointer;
    __u64 first_stack; /* where the first thread's starts, which an exec changes */
    __u64 vdso;
    __u32 thread; /* as the collector numbers it; only in a listing */
    __u32 parent; /* not in a listing */
};

/* It comes before the event of the same thread and time. */
struct native_record {
    __u32 kind;
    __u32 slot; /* one for each CPU and trigger, whose earlier record is then done with */
    __u64 time_ns;
    struct program_id program;
    __u32 tid;
    __u32 is_in_kernel; /* at a tick */
    __s64 call;         /* as in a wait_cause */
    struct machine machine;
    __u64 stack_start;
    __u64 stack_size;
    __u8 stack[]; /* with zeros for a page that is not in memory */
};

/* A target has mapped a file as code. It ends with the names of `path`. */
struct mapping_record {
    __u32 kind;
    __u32 padding;
    struct program_id program;
    __u64 start;
    __u64 end;
    __u64 first_page; /* of the file */
    struct file_version file;
    struct path_names path;
};

static inline __u64 c_stack_start(__u64 stack_pointer)
{
    return (stack_pointer - RED_ZONE) & -C_STACK_PAGE;
}

/* How many to copy from `start`. A C library keeps a later thread's own data just above its stack.
 */
static inline __u64 c_stack_pages(__u64 start, __u64 first_stack, __u64 thread_pointer)
{
    __u64 first = first_stack - start, later = thread_pointer - start;
    __u64 last = (first < later ? first : later) / C_STACK_PAGE;

    return last < C_STACK_PAGES ? last + 1 : C_STACK_PAGES;
}

_Static_assert(sizeof(struct native_record) == 104 + 8 * REGISTERS, "native layout");
_Static_assert(sizeof(struct mapping_record) == 96 + PATH_NAMES_SIZE, "mapping layout");

#endif
