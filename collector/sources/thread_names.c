/* Names the threads that are sampled. The kernel has 15 bytes of a name, and before 3.14 none, so
 * we read `threading`'s own soon after a thread has started. */
#include <sys/param.h>

#include "base/clock.h"
#include "inspect/reader.h"
#include "inspect/thread_names.h"
#include "process/programs.h"
#include "sources/source.h"

#define SHORTEST_PERIOD (50 * MILLISECOND)
#define REST_PER_WORK 500

struct names_source {
    struct source_head head;
    uint64_t due;
    uint64_t work_ns; /* of a look, lately */
};

/* A new thread may not have told `threading` of itself yet, so its process is read twice. */
struct named_program {
    uint64_t serials[2]; /* at the last look, and at the one before */
};

struct naming {
    struct threads *threads;
    uint32_t pid;
};

static void offer(void *context, uint32_t tid, const char *name)
{
    const struct naming *naming = context;

    threads_name(naming->threads, &(struct key){.pid = naming->pid, .tid = tid, .thread = name},
                 NAMED_FROM_OUTSIDE);
}

static void look_at(struct names_source *names, struct process *process)
{
    struct named_program *program = source_state(&names->head, process, sizeof(*program));
    uint64_t serial;

    reader_begin(&process->program.id, &process->program.python);
    serial = thread_names_serial();
    if (serial && (serial != program->serials[0] || serial != program->serials[1]))
        thread_names_visit(
            offer, &(struct naming){&names->head.run->processes.threads, (uint32_t)process->pid});
    *program = (struct named_program){{serial, program->serials[0]}};
}

static uint64_t due(void *self)
{
    const struct names_source *names = self;

    return names->due;
}

static void update(void *self, bool last)
{
    struct names_source *names = self;
    uint64_t now = clock_now(), before_ns;

    if (names->due == NEVER || (!last && now < names->due))
        return;
    before_ns = clock_own_cpu();
    FOR_EACH_PROCESS (&names->head.run->processes) {
        if (program_is_running(&process->program) && process->program.is_readable)
            look_at(names, process);
    }
    names->work_ns = (15 * names->work_ns + clock_own_cpu() - before_ns) / 16;
    names->due = last ? NEVER : now + MAX(SHORTEST_PERIOD, names->work_ns * REST_PER_WORK);
}

const struct source source_thread_names = {
    .size = sizeof(struct names_source),
    .due = due,
    .update = update,
};
