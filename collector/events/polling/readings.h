/* What /proc says of a thread, as the wait_record that BPF's listing would give. */
#ifndef EVENTS_POLLING_READINGS_H
#define EVENTS_POLLING_READINGS_H

#include "base/buffer.h"
#include "base/proc.h"
#include "base/proc_thread.h"
#include "event_records.h"

/* What the threads of a program have in common. */
struct program_reading {
    struct program_id id;
    struct proc_stat stat;
};

/* -ESRCH if the process has ended, and -EAGAIN if it has no memory, as just before that. */
int reading_take_program(struct program_reading *program, pid_t pid);

struct reading {
    uint64_t time_ns;
    struct thread_accounts accounts;
    struct thread_status status;
};

/* Fills in all of the record but the file of its cause. */
int reading_take(struct reading *reading, const struct proc_thread *thread,
                 const struct program_reading *program, struct wait_record *record);

/* Adds that file. `place` is as for sockets_describe(). */
void reading_add_file(const struct proc_thread *thread, uint64_t place, struct wait_record *record);

/* As stream_list(). */
int readings_list(pid_t pid, struct buffer *records);

#endif
