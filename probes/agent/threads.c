#include "agent/threads.h"

#include "agent/abi.h"
#include "python/host.h"
#include "python/lines.h"
#include "python/region.h"

pthread_key_t threads_key;

/* Guards the list, the writers in it against their threads' ends, and every open region. Nothing
 * that can wait for CPython is done under it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct thread *threads;
static uint64_t newest;

static void update_writer(struct writer_state *state, const struct vmt_interpreter *counting)
{
    vmt_lines_forget(&state->lines);
    memset(state->allocations, 0, sizeof(state->allocations));
    vmt_update_writer(&state->writer, counting);
}

static void drop(struct thread **link)
{
    struct thread *thread = *link;

    VMT_PUBLISH(*link, thread->next);
    if (thread->writer_state.writer || thread->writer_state.lines)
        update_writer(&thread->writer_state, NULL);
    vmt_regions_end_thread(&thread->region_state);
    free(thread);
}

static bool is_caller(const struct thread *thread)
{
    return pthread_equal(thread->owner, pthread_self());
}

static bool is_left_behind(const struct thread *thread)
{
    return thread->left_behind;
}

static void drop_where(bool (*holds)(const struct thread *thread))
{
    pthread_mutex_lock(&mutex);
    for (struct thread **link = &threads; *link;) {
        if (holds(*link))
            drop(link);
        else
            link = &(*link)->next;
    }
    pthread_mutex_unlock(&mutex);
}

static void end_thread(void *unused)
{
    (void)unused;
    drop_where(is_caller);
}

bool threads_begin(void)
{
    return pthread_key_create(&threads_key, end_thread) == 0;
}

static uint64_t new_id(void)
{
    return __atomic_add_fetch(&newest, 1, __ATOMIC_RELAXED);
}

/* Needs the mutex. */
static struct thread *find_or_add(struct interp *interp)
{
    struct thread *first = pthread_getspecific(threads_key), *thread = first;

    while (thread && thread->interp != interp)
        thread = thread->sibling;
    if (thread)
        return thread;
    for (thread = first; thread && thread->interp;)
        thread = thread->sibling;
    if (!thread) {
        thread = calloc(1, sizeof(*thread));
        if (!thread || (!first && pthread_setspecific(threads_key, thread))) {
            free(thread);
            return NULL;
        }
        if (first) {
            thread->sibling = first->sibling;
            first->sibling = thread;
        }
        thread->owner = pthread_self();
        thread->next = threads;
        VMT_PUBLISH(threads, thread);
    }
    thread->interp = interp;
    thread->hits = thread->context_version = thread->name[0] = 0;
    thread->generation = interp->generation - 1;
    thread->id = new_id();
    thread->lineage = (struct vmt_lineage){{{0}}};
    return thread;
}

/* Needs the mutex. A thread outlives its PyThreadState, whose address the caller's may now have. */
static void set_own_key(struct thread *thread)
{
    const void *key = PyThreadState_Get();

    if (thread->region_state.key == key)
        return;
    for (struct thread *other = threads; other; other = other->next) {
        if (other->region_state.key == key)
            vmt_regions_set_key(&other->region_state, NULL);
    }
    vmt_regions_set_key(&thread->region_state, key);
}

static struct vmt_thread identify(struct interp *interp, struct thread *thread)
{
    return (struct vmt_thread){
        &interp->shared, thread ? thread->id : 0, __atomic_load_n(&newest, __ATOMIC_RELAXED),
        thread ? &thread->lineage : NULL, thread ? &thread->region_state : NULL};
}

/* Needs the mutex. A change of context that is noticed late leaves the counts right, because each
 * count looks first. But some CPU time has then gone to the wrong region. */
static void follow_context(struct interp *interp, struct thread *thread, bool is_late)
{
    const struct vmt_thread self = identify(interp, thread);

    if (!thread || !thread_has_changed_context(interp, thread))
        return;
    is_late &= thread->context_version != 0; /* or this is the first look */
    thread->context_version = FRAME_FIELD(uint64_t, PyThreadState_Get(), context_version);
    if (is_late && thread->region_state.timed &&
        VMT_WANTED(&interp->shared.counting, REGION_COUNTS))
        vmt_block_note_unseen_tasks();
    if (vmt_regions_follow_task(&self, vmt_task_region(&interp->shared)))
        thread->generation = interp->generation - 1;
}

void threads_follow_context(struct interp *interp)
{
    if (!interp->shared.task_variable)
        return;
    pthread_mutex_lock(&mutex);
    follow_context(interp, find_or_add(interp), false);
    pthread_mutex_unlock(&mutex);
}

struct thread *threads_bind(struct interp *interp)
{
    int saved_errno = errno;
    struct thread *thread;

    pthread_mutex_lock(&mutex);
    thread = find_or_add(interp);
    if (!thread && interp->shared.asked)
        vmt_block_note_loss(interp->shared.counting);
    follow_context(interp, thread, true);
    if (thread && thread->generation != interp->generation) {
        const struct vmt_thread self = identify(interp, thread);

        thread->generation = interp->generation;
        thread->innermost = NULL;
        if (interp->per_thread && !thread->writer_state.writer)
            update_writer(&thread->writer_state, &interp->shared);
        if (thread->writer_state.writer && VMT_WANTED(&interp->shared.counting, REGIONS))
            vmt_set_region(thread->writer_state.writer, vmt_region_of(&self));
    }
    pthread_mutex_unlock(&mutex);
    errno = saved_errno;
    return thread;
}

struct vmt_writer *threads_writer_in_allocator(struct interp *interp)
{
    const struct thread *thread = pthread_getspecific(threads_key);

    if (pthread_mutex_trylock(&mutex))
        return thread && thread->interp == interp ? thread->writer_state.writer : NULL;
    pthread_mutex_unlock(&mutex);
    return writer_here(interp);
}

struct new_thread threads_prepare_child(struct interp *interp)
{
    struct vmt_thread creator;
    struct new_thread child;

    pthread_mutex_lock(&mutex);
    creator = identify(interp, find_or_add(interp));
    child.id = new_id();
    child.lineage = vmt_lineage_of_child(&creator, child.id);
    pthread_mutex_unlock(&mutex);
    return child;
}

void threads_begin_child(struct interp *interp, const struct new_thread *child)
{
    struct thread *thread;

    pthread_mutex_lock(&mutex);
    thread = find_or_add(interp);
    if (thread) {
        struct vmt_thread self;

        thread->id = child->id;
        thread->lineage = child->lineage;
        thread->generation = interp->generation - 1;
        self = identify(interp, thread);
        set_own_key(thread);
        vmt_regions_show(&self);
    }
    pthread_mutex_unlock(&mutex);
}

/* Needs the mutex. Changes of task are not followed while no time is counted, so a thread that runs
 * tasks begins at its next. */
void vmt_host_retime_threads(void)
{
    struct interp *interp = interp_here();

    for (struct thread *thread = threads; thread; thread = thread->next) {
        const struct vmt_thread other = identify(interp, thread);

        if (thread->interp != interp)
            continue;
        if (thread->region_state.timed || !thread->context_version)
            vmt_regions_retime(&other);
        vmt_regions_show(&other);
    }
}

void threads_update_writers(struct interp *interp)
{
    pthread_mutex_lock(&mutex);
    interp->per_thread = abi_is_free_threaded() || VMT_WANTED(&interp->shared.counting, REGIONS);
    interp->generation++;
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->interp == interp && (thread->writer_state.writer || thread->writer_state.lines))
            update_writer(&thread->writer_state, interp->per_thread ? &interp->shared : NULL);
    }
    update_writer(&interp->writer_state, interp->per_thread ? NULL : &interp->shared);
    if (VMT_WANTED(&interp->shared.counting, REGION_NAMES))
        vmt_host_thread(); /* so that there is one to show the region that the process started in */
    vmt_host_retime_threads();
    pthread_mutex_unlock(&mutex);
}

void threads_leave(struct interp *interp)
{
    pthread_mutex_lock(&mutex);
    for (struct thread *thread = threads; thread; thread = thread->next) {
        if (thread->interp == interp) {
            update_writer(&thread->writer_state, NULL);
            vmt_regions_end_thread(&thread->region_state);
            thread->interp = NULL;
        }
    }
    update_writer(&interp->writer_state, NULL);
    vmt_regions_forget(&interp->shared);
    pthread_mutex_unlock(&mutex);
}

/* The child may start threads of its own before any of them drops the others. */
void threads_after_fork(void)
{
    mutex = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (struct thread *thread = threads; thread; thread = thread->next)
        thread->left_behind |= !is_caller(thread);
}

void threads_drop_others(void)
{
    drop_where(is_left_behind);
}

/* Regions are changed after threads_lock_regions(), so the mutex is held. */
struct vmt_thread vmt_host_thread(void)
{
    struct interp *interp = interp_here();
    struct thread *thread = find_or_add(interp);

    if (thread)
        set_own_key(thread);
    return identify(interp, thread);
}

struct vmt_interpreter *vmt_host_interpreter(void)
{
    struct interp *interp = interp_here();

    return interp ? &interp->shared : NULL;
}

void vmt_host_regions_changed(void)
{
    __atomic_add_fetch(&interp_here()->generation, 1, __ATOMIC_RELAXED);
}

void threads_lock_regions(struct interp *interp)
{
    pthread_mutex_lock(&mutex);
    follow_context(interp, find_or_add(interp), true);
}

void vmt_host_unlock_regions(void)
{
    pthread_mutex_unlock(&mutex);
}
