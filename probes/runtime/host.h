/* What the runtime asks of its host: the patched VM, or the agent in a stock interpreter.
 * The runtime knows no CPython struct, and reaches CPython only through these calls. All of them
 * are cold; hot paths stay inline in the host. None may raise or run Python code. */
#ifndef RUNTIME_HOST_H
#define RUNTIME_HOST_H

#include <stdint.h>

#include <vmtally/wants.h>

#include "runtime/text.h"

/* Bursts take one part of the CPU time in so many, up to VMT_BURST_SHARE. */
extern const int vmt_host_burst_share;

/* These two are called with the lock held. */

/* The wants that this process can serve. */
struct vmt_wants vmt_host_served(void);
/* Sets whatever holds for the whole process, for these wants and this copy of the semaphores.
 * Returns a number for the new state, which is 0 if all of it is off. */
uint16_t vmt_host_switch(struct vmt_wants wants, const uint16_t *semaphores);

/* These need a thread that may run Python code, and the lock must be free. */

/* Brings the thread's interpreter up to date with vmt_sync(), and then the thread. */
void vmt_host_sync(void);
/* The thread has entered or left a region, which can change that of other threads too. */
void vmt_host_regions_changed(void);

struct vmt_thread {
    struct vmt_interpreter *interpreter;
    uint64_t id;                           /* a thread that starts later has a higher one */
    uint64_t newest;                       /* the highest id so far */
    const struct vmt_lineage *lineage;     /* NULL if the host does not know it */
    struct vmt_region_state *region_state; /* NULL for lack of memory */
};
struct vmt_thread vmt_host_thread(void);
/* Calls vmt_regions_retime() and vmt_regions_show() for the interpreter's threads. The host does so
 * at each sync too. */
void vmt_host_retime_threads(void);

/* Adds a str, which is a PyObject, without allocating. */
struct _object;
void vmt_host_add_str(struct vmt_text_buffer *text, struct _object *str);

/* One occurrence of something, on its way to a row or a probe. The host defines it.
 * The lock may be held during these calls. */
struct vmt_hit;

bool vmt_host_has_code(const struct vmt_hit *hit); /* false if no Python code was running */
void vmt_host_add_file(const struct vmt_hit *hit, struct vmt_text_buffer *text);
void vmt_host_add_function(const struct vmt_hit *hit, struct vmt_text_buffer *text);
void vmt_host_add_detail(const struct vmt_hit *hit, struct vmt_text_buffer *text);
int vmt_host_first_line(const struct vmt_hit *hit);
/* Adds nothing if the name of the hit's thread is not known. */
void vmt_host_add_thread_name(const struct vmt_hit *hit, struct vmt_text_buffer *text);

/* The frame that a hit is in. */
struct vmt_frame {
    const void *address; /* NULL unless the host has announced it: see stacks.h */
    const void *where;   /* these two as in a row's key */
    uint32_t version;
};
struct vmt_frame vmt_host_frame(const struct vmt_hit *hit);

/* The lock is free during these two, unless the hit is a sample. */
int vmt_host_line(const struct vmt_hit *hit); /* 0 if it has none */
/* Visits the hit's Python callers, innermost first, until the visitor returns false. */
void vmt_host_visit_callers(const struct vmt_hit *hit,
                            bool (*visit)(const struct vmt_hit *caller, void *context),
                            void *context);

/* These are for samples of memory. Any thread may call them, from inside any allocator. */

bool vmt_host_is_ending(void);      /* CPython has begun to finalize */
const void *vmt_host_cpython(void); /* an address in its file */
/* The next two need it not to have. The calling thread's instruction, or NULL. */
const void *vmt_host_instruction(void);
/* Gives the visitor the thread's place, and the writer whose region it is in, or NULL. */
struct vmt_writer;
typedef void vmt_place_visitor(const struct vmt_hit *hit, const struct vmt_writer *own,
                               void *context);
void vmt_host_locate(vmt_place_visitor *visit, void *context);
/* Only from CPython's own allocators: a good moment to look at the semaphores. */
void vmt_host_poll(void);

#endif
