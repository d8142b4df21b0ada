#include "process/threads.h"

#include <signal.h>

#include "base/hash.h"

struct thread_name {
    uint64_t id; /* the PID, and the thread's ID in the process's own namespace */
    char *text;
    enum name_origin origin;
    bool is_recent; /* it has been named since the last threads_forget_ended() */
    UT_hash_handle hh;
};

void threads_name(struct threads *threads, struct key *key, enum name_origin origin)
{
    const uint64_t id = (uint64_t)key->pid << 32 | key->tid;
    const char *offered = key->thread ?: "";
    struct thread_name *name;

    HASH_FIND(hh, threads->table, &id, sizeof(id), name);
    if (!name) {
        name = memory_alloc(1, sizeof(*name));
        *name = (struct thread_name){.id = id, .text = memory_strdup("")};
        HASH_ADD(hh, threads->table, id, sizeof(id), name);
    }
    if (origin >= name->origin && offered[0] && strcmp(offered, name->text) != 0) {
        free(name->text);
        name->text = memory_strdup(offered);
    }
    if (origin > name->origin)
        name->origin = origin;
    name->is_recent = true;
    key->thread = name->text;
}

static void forget(struct threads *threads, struct thread_name *name)
{
    HASH_DEL(threads->table, name); /* NOLINT(clang-analyzer-unix.Malloc) */
    free(name->text);
    free(name);
}

void threads_forget_ended(struct threads *threads)
{
    struct thread_name *name, *next;

    HASH_ITER (hh, threads->table, name, next) {
        /* With no signal, it only asks whether the thread is there. */
        if (name->is_recent || !tgkill((pid_t)(name->id >> 32), (pid_t)name->id, 0))
            name->is_recent = false;
        else
            forget(threads, name);
    }
}

void threads_clear(struct threads *threads)
{
    struct thread_name *name, *next;

    HASH_ITER (hh, threads->table, name, next)
        forget(threads, name);
}
