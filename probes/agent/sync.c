#include "agent/sync.h"

#include <vmtally/layout.h>

#include "agent/allocators.h"
#include "agent/frames.h"
#include "agent/options.h"
#include "agent/threads.h"
#include "agent/tool.h"
#include "agent/wakeup.h"
#include "agent/watch.h"
#include "agent/wraps.h"
#include "python/host.h"
#include "python/startup.h"
#include "runtime/consumer.h"
#include "runtime/handover.h"
#include "runtime/light.h"
#include "runtime/wants.h"

#define KEY "vmtally.agent" /* in the interpreter's dict */
#define NEED_A_TOOL (VMT_WANTS_EVENTS | VMT_WANT(EXCEPTION_ORIGIN))

struct vmt_wants vmt_host_served(void)
{
    struct vmt_wants served = vmt_layout_wants(&vmt_builtin_layout, VMT_WANT_IS_SERVED);

    if (!allocators_tell_of_objects())
        served = vmt_wants_without(served, VMT_WANTS_OF(VMT_WANT(NEW_OBJECTS) | VMT_WANT(CLASSES)));
    return host_lock.has_tool ? served : vmt_wants_without(served, VMT_WANTS_OF(NEED_A_TOOL));
}

uint16_t vmt_host_switch(struct vmt_wants wants, const uint16_t *semaphores)
{
    (void)semaphores;
    return vmt_wants_any(wants);
}

static bool wants_rare(const struct vmt_interpreter *shared)
{
    for (int probe = VMT_PROBE_EXCEPTION_ORIGIN + 1; probe < VMT_COUNTED_PROBES; probe++) {
        if (shared->seen[probe])
            return true;
    }
    return VMT_WANTED(&shared->counting, RARE);
}

static bool wants_gc(const struct vmt_interpreter *shared)
{
    return VMT_WANTED(&shared->counting, GC) || shared->seen[VMT_PROBE_GC_PAUSE] ||
           shared->seen[VMT_SEMAPHORE_GC_START] || shared->seen[VMT_SEMAPHORE_GC_DONE];
}

static bool wants_events(const struct vmt_interpreter *shared)
{
    struct vmt_wants asked;

    vmt_lock();
    asked = vmt_wants_asked(shared->seen);
    vmt_unlock();
    return (vmt_wants_mask(&asked) | vmt_probed_events(shared->seen)) & NEED_A_TOOL;
}

static PyObject *after_fork(PyObject *unused, PyObject *also_unused)
{
    (void)unused, (void)also_unused;
    vmt_host_sync();
    return Py_None;
}

/* CPython cannot take this back, so it waits until it is needed. */
static void watch_forks(struct interp *interp)
{
    static PyMethodDef definition = {"vmtally_after_fork", after_fork, METH_NOARGS, NULL};
    PyObject *posix = interp_loaded_module("posix");
    PyObject *watch = posix ? PyObject_GetAttrString(posix, "register_at_fork") : NULL;
    PyObject *hook = watch ? PyCMethod_New(&definition, NULL, NULL, NULL) : NULL;
    PyObject *names = hook ? Py_BuildValue("(s)", "after_in_child") : NULL;
    PyObject *result = names ? PyObject_Vectorcall(watch, &hook, 0, names) : NULL;

    interp->watches_forks = result != NULL;
    Py_XDECREF(result);
    Py_XDECREF(names);
    Py_XDECREF(hook);
    Py_XDECREF(watch);
    PyErr_Clear();
}

static void set_hooks(struct interp *interp)
{
    const struct vmt_interpreter *shared = &interp->shared;
    bool rare = wants_rare(shared), gc = wants_gc(shared);
    bool bytes = VMT_WANTED(&shared->counting, ALLOCS);
    bool objects = bytes || VMT_WANTED(&shared->counting, CLASSES) ||
                   shared->seen[VMT_PROBE_ALLOC_OBJECT] || shared->seen[VMT_PROBE_CLASS_CREATED];
    bool loads = VMT_WANTED(&shared->counting, IMPORTS) || shared->seen[VMT_PROBE_IMPORT_LOAD];
    uint64_t failed = 0;

    if (!interp->wakeup->hooked)
        wakeup_forget_interpreters();
    wakeup_check_interpreters();
    interp->wakeup->no_tool = !host_lock.has_tool && wants_events(shared);
    interp->wakeup->hooked = shared->asked || shared->watched || rare || gc || objects || loads;
    if (interp->wakeup->hooked && !interp->watches_forks)
        watch_forks(interp);
    wraps_set(interp, shared->asked, VMT_WANTED(&shared->counting, REGIONS));
    failed |= gc_watch(interp, gc) ? 0 : VMT_WANT(GC);
    failed |= rare_watch(interp, rare) ? 0 : VMT_WANT(RARE);
    failed |= loads_watch(interp, loads) ? 0 : VMT_WANT(IMPORTS);
    contexts_watch(interp, VMT_WANTED(&shared->counting, REGION_COUNTS));
    wraps_watch_tools(interp, false);
    failed |= tool_listen(interp, shared->watched) ? 0 : shared->watched;
    wraps_watch_tools(interp, interp->tool.id != NO_ID);
    allocators_watch(interp, bytes, objects, VMT_WANTED(&shared->counting, MEMORY));
    if (failed && shared->asked)
        vmt_block_note_disturbance(VMT_WANTS_OF(failed));
}

static void retune(struct interp *interp)
{
    interp_stop_threads(interp);
    tool_tune(interp);
    interp_resume_threads(interp);
}

static void sync_once(struct interp *interp, bool announce)
{
    bool was_asked = interp->shared.asked, ending = _Py_IsInterpreterFinalizing(interp->python);

    if (!ending) {
        options_describe_process();
        host_lock.has_tool = tool_is_possible(interp);
        /* A tool can lose its events of instructions when a second one joins it in some code. */
        if (vmt_light_is_in_burst() && tool_has_company(interp))
            vmt_light_bar_bursts();
    } else {
        tool_end_burst(interp);
    }
    interp_stop_threads(interp);
    announce |= vmt_sync(&interp->shared, ending);
    if (!ending) {
        threads_update_writers(interp);
        tool_tune(interp);
    }
    interp_resume_threads(interp);
    if (!ending) {
        set_hooks(interp);
        retune(interp);
    }
    if (announce || (interp->shared.asked && !was_asked))
        vmt_flush(VMT_FLUSH_CHANGE);
}

static void sync_interp(struct interp *interp)
{
    bool forked = vmt_finish_fork();

    if (forked)
        interps_forget_starts();
    allocators_check(interp);
    __atomic_store_n(&interp->sync_requested, 0, __ATOMIC_RELAXED);
    if (forked) {
        threads_drop_others();
        /* Semaphores raised for the parent alone drop when their probe fires here. */
        vmt_fire_selectors();
    }
    if (forked || vmt_is_stale(&interp->shared))
        sync_once(interp, forked);
}

void vmt_host_sync(void)
{
    struct interp *interp = interp_here();
    int saved_errno = errno;
    PyObject *raised;

    if (!interp)
        return;
    raised = PyErr_GetRaisedException();
    vmt_host_lock();
    host_lock.again = true;
    while (host_lock.again && !host_lock.syncing) {
        host_lock.again = false;
        host_lock.syncing = true;
        sync_interp(interp);
        host_lock.syncing = false;
    }
    vmt_host_unlock();
    PyErr_SetRaisedException(raised);
    errno = saved_errno;
}

bool vmt_host_lock_regions(void)
{
    struct interp *interp = interp_here();

    /* A collector that comes later must know which threads were started in a region. */
    if (interp && !interp->has_regions) {
        vmt_host_lock();
        interp->has_regions = true;
        if (!VMT_WANTED(&interp->shared.counting, REGIONS)) {
            interp_make_stale(interp);
            vmt_host_sync();
        }
        vmt_host_unlock();
    }
    if (interp)
        threads_lock_regions(interp);
    return interp;
}

/* It can interrupt a thread that holds any lock, so it does not wait for the lock. */
static void try_sync(void)
{
    if (!host_try_lock()) {
        let_others_run();
        return;
    }
    vmt_host_sync();
    vmt_host_unlock();
}

/* Runs after every fork(), also one that CPython is not told about. */
static void renew_in_child(void)
{
    if (host_lock.owner != PyThread_get_thread_ident())
        memset(&host_lock, 0, sizeof(host_lock));
    wakeup_after_fork();
    threads_after_fork();
    vmt_after_fork();
    vmt_consumers_zero();
}

static bool began;

static void begin_process(void)
{
    frames_begin();
    options_describe_program();
    began = threads_begin() && pthread_atfork(NULL, NULL, renew_in_child) == 0;
}

/* The interpreter's dict is among the last things to go, after the last Python code has run. */
static void end_interp(PyObject *capsule)
{
    struct interp *interp = PyCapsule_GetPointer(capsule, KEY);

    interp->ended = true;
    allocators_check(interp);
    wakeup_check_interpreters();
    wakeup_close(interp);
    if (interp->python == PyInterpreterState_Main()) {
        vmt_startup_finish();
        vmt_consumers_stop();
        options_forget_process();
    }
    tool_forget(interp);
    wraps_set(interp, false, false);
    wraps_watch_tools(interp, false);
    gc_watch(interp, false);
    rare_watch(interp, false);
    loads_watch(interp, false);
    contexts_watch(interp, false);
    allocators_watch(interp, false, false, false);
    threads_leave(interp);
    vmt_leave(&interp->shared);
    if (interp->python == PyInterpreterState_Main())
        wakeup_watch_restart();
    interp_release(interp);
}

static PyObject *find_capsule(void)
{
    PyObject *dict = PyInterpreterState_GetDict(PyInterpreterState_Get());

    return dict ? PyDict_GetItemString(dict, KEY) : NULL;
}

void *sync_other_copy(const void *module_init)
{
    PyObject *capsule = find_capsule();
    void *first = capsule ? PyCapsule_GetContext(capsule) : NULL;

    return first == module_init ? NULL : first;
}

static struct interp *adopt(void *module_init)
{
    PyObject *dict = PyInterpreterState_GetDict(PyInterpreterState_Get());
    struct interp *interp = dict && !find_capsule() ? interp_take() : NULL;
    PyObject *capsule = interp ? PyCapsule_New(interp, KEY, NULL) : NULL;

    if (capsule && PyDict_SetItemString(dict, KEY, capsule) == 0) {
        PyCapsule_SetContext(capsule, module_init);
        PyCapsule_SetDestructor(capsule, end_interp);
        wakeup_open(interp, try_sync);
    } else if (interp) {
        interp_release(interp);
        interp = NULL;
    }
    Py_XDECREF(capsule);
    PyErr_Clear();
    return interp;
}

struct interp *sync_adopt(void *module_init)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct interp *interp;

    pthread_once(&once, begin_process);
    vmt_host_lock();
    interp = interp_here();
    if (!interp && began)
        interp = adopt(module_init);
    if (!interp && vmt_block)
        vmt_block_note_loss(vmt_block->asked);
    vmt_host_sync();
    vmt_host_unlock();
    return interp;
}

/* For exit() without Py_Finalize(). It takes no lock, because exit() may come from a signal
 * handler; at worst BPF fails to read a block that was just freed. */
__attribute__((destructor)) static void flush_at_exit(void)
{
    /* CPython has run again without us. A block that has obeyed no request says so. */
    if (!vmt_block && wakeup_has_restarted())
        vmt_block_open("", "", NULL, 0);
    else
        wakeup_check_interpreters();
    if (vmt_block)
        vmt_hand_over(VMT_FLUSH_FINAL);
}
