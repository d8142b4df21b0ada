/* The BPF side of the event stream: its programs and its ring. Only this module sees them. */
#ifndef EVENTS_STREAM_H
#define EVENTS_STREAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"
#include "filter.h"
#include "native_records.h"

/* What the sources ask of the stream. */
struct stream_plan {
    unsigned triggers;    /* a bit for each enum trigger; none if they do without the stream */
    unsigned depth;       /* how many frames an event needs: 0, 1 or EVENT_DEPTH */
    enum c_depth c_depth; /* the innermost alone is only for ticks */
    uint64_t period_ns;   /* of the ticks */
    bool marks_counting;  /* ticks need EVENT_IS_COUNTING */
    bool regions;         /* events need their region, and count only inside one */
};

typedef int record_visitor(void *context, void *record, size_t size);

/* A run without BPF has NULL, which can be switched, delivers nothing and has lost nothing. */
struct stream;

/* With TRIGGER_LISTING alone there is no ring, and it serves only for stream_list().
 * Reports its own failure. Call stream_close() even then; NULL is fine. */
int stream_open(const struct stream_plan *plan, record_visitor *visit, void *context,
                struct stream **stream);
void stream_close(struct stream *stream);

struct filter *stream_filter(struct stream *stream);
void stream_switch(struct stream *stream, bool on);

/* Has a perf event run the tick trigger. The link owns `fd`. On failure it is NULL, with errno. */
struct bpf_link *stream_attach_tick(struct stream *stream, int fd);

/* Appends a wait_record for each thread of a process, and for none if it has gone. With
 * ALL_C_FRAMES, a struct machine follows each. Silent. */
int stream_list(struct stream *stream, pid_t pid, struct buffer *records);

bool stream_lists_machines(const struct stream *stream);

/* How many wait_records have not been sent since the last call. */
uint64_t stream_take_lost_waits(struct stream *stream);

/* Readable when records should not wait. Others may be waiting at any time. */
int stream_fd(const struct stream *stream);
void stream_deliver(struct stream *stream);

/* The weight of the events that have found no room in the ring since the last call. */
uint64_t stream_take_dropped(struct stream *stream, enum trigger trigger);

#endif
