/* Each hook passes on to the one that it found, and keeps that one's context. So a thread of
 * another interpreter, which can read a hook while it is half changed, gets a valid call either
 * way.
 *
 * tracemalloc also puts hooks on top of those that it finds, but then restores them blindly, and
 * evicts a reference tracer for good. So ours step aside while it starts or stops. */
#include "agent/allocators.h"

#include "agent/abi.h"
#include "agent/allocs.h"
#include "python/host.h"

#define DOMAINS 2 /* from PYMEM_DOMAIN_MEM */

static unsigned users[HEARD_COUNT];

static struct {
    PyMemAllocatorEx below;
    bool is_in; /* in the chain, if perhaps no longer on top */
} domains[DOMAINS];

static struct {
    PyRefTracer below;
    bool is_in;
} tracer;

static void *counted(void *memory, size_t size)
{
    if (memory && users[HEARD_BYTES])
        allocs_count_bytes(size);
    return memory;
}

#define DEFINE_HOOKS(name, index)                                                                  \
    static void *name##_malloc(void *context, size_t size)                                         \
    {                                                                                              \
        return counted(domains[index].below.malloc(context, size), size);                          \
    }                                                                                              \
    static void *name##_calloc(void *context, size_t count, size_t size)                           \
    {                                                                                              \
        return counted(domains[index].below.calloc(context, count, size), count * size);           \
    }                                                                                              \
    static void *name##_realloc(void *context, void *old, size_t size)                             \
    {                                                                                              \
        return counted(domains[index].below.realloc(context, old, size), size);                    \
    }
DEFINE_HOOKS(memory, 0)
DEFINE_HOOKS(object, 1)

static const PyMemAllocatorEx hooks[DOMAINS] = {
    {.malloc = memory_malloc, .calloc = memory_calloc, .realloc = memory_realloc},
    {.malloc = object_malloc, .calloc = object_calloc, .realloc = object_realloc},
};

static int trace(PyObject *object, unsigned event, void *context)
{
    PyRefTracer below = tracer.below;

    if (event == PyRefTracer_CREATE && users[HEARD_OBJECTS])
        allocs_count_object(object, users[HEARD_BYTES]);
    return below && event <= PyRefTracer_DESTROY ? below(object, event, context) : 0;
}

static bool is_on_top(unsigned domain)
{
    PyMemAllocatorEx top;

    PyMem_GetAllocator(PYMEM_DOMAIN_MEM + domain, &top);
    return top.malloc == hooks[domain].malloc;
}

/* One that is no longer on top cannot be taken out, and must not go in twice. */
static void set_domain(unsigned domain, bool on)
{
    PyMemAllocatorEx ours = hooks[domain], *below = &domains[domain].below, top;

    PyMem_GetAllocator(PYMEM_DOMAIN_MEM + domain, &top);
    domains[domain].is_in &= top.malloc != below->malloc;
    if (on == domains[domain].is_in || (!on && top.malloc != ours.malloc))
        return;
    if (on)
        *below = top;
    ours.ctx = below->ctx;
    ours.free = below->free;
    PyMem_SetAllocator(PYMEM_DOMAIN_MEM + domain, on ? &ours : below);
    domains[domain].is_in = on;
}

static void set_tracer(bool on)
{
    void *context = NULL;
    PyRefTracer top;

    if (!allocators_tell_of_objects())
        return;
    top = PyRefTracer_GetTracer(&context);
    tracer.is_in &= top != NULL;
    if (on == tracer.is_in || (!on && top != trace))
        return;
    if (on)
        tracer.below = top;
    PyRefTracer_SetTracer(on ? trace : tracer.below, context);
    tracer.is_in = on;
}

static void set_hooks(bool on)
{
    for (unsigned domain = 0; domain < DOMAINS; domain++)
        set_domain(domain, on && users[HEARD_BYTES]);
    set_tracer(on && users[HEARD_OBJECTS]);
}

static void fall_short(const struct interp *interp, uint64_t wants)
{
    struct vmt_wants lost = vmt_wants_common(interp->shared.counting, VMT_WANTS_OF(wants));

    if (vmt_wants_any(lost))
        vmt_block_note_disturbance(lost);
}

void allocators_check(const struct interp *interp)
{
    void *context;

    if (interp->hears[HEARD_BYTES] && domains[0].is_in && !(is_on_top(0) && is_on_top(1)))
        fall_short(interp, VMT_WANT(ALLOCS));
    if (interp->hears[HEARD_OBJECTS] && tracer.is_in && PyRefTracer_GetTracer(&context) != trace)
        fall_short(interp, VMT_WANT(ALLOCS) | VMT_WANT(CLASSES));
}

/* The two functions take their arguments in different ways, and neither has more than these. */
typedef PyObject *(*switch_function)(PyObject *module, void *first, Py_ssize_t second);

static struct {
    PyMethodDef *definition;
    PyCFunction original;
} switches[2];

static PyObject *step_aside(unsigned which, PyObject *module, void *first, Py_ssize_t second)
{
    const struct interp *interp = interp_here();
    PyObject *result;

    vmt_host_take_turn();
    /* Without a GIL, other threads allocate meanwhile. */
    if (interp && abi_is_free_threaded() &&
        PyThreadState_Next(PyInterpreterState_ThreadHead(interp->python)))
        fall_short(interp, VMT_WANT(ALLOCS) | VMT_WANT(CLASSES));
    set_hooks(false);
    result = ((switch_function)(void (*)(void))switches[which].original)(module, first, second);
    set_hooks(true);
    vmt_host_end_turn();
    return result;
}

static PyObject *start_tracemalloc(PyObject *module, void *args, Py_ssize_t nargs)
{
    return step_aside(0, module, args, nargs);
}

static PyObject *stop_tracemalloc(PyObject *module, void *unused)
{
    return step_aside(1, module, unused, 0);
}

/* In the module's definition, so that it holds for a module that is imported later. */
static void find_switches(void)
{
    PyObject *made = interp_init_builtin("_tracemalloc");
    bool is_module = made && PyModule_Check(made);
    void *definition = is_module ? (void *)PyModule_GetDef(made) : made;

    for (PyMethodDef *method = definition ? VMT_AS(PyModuleDef, definition)->m_methods : NULL;
         method && method->ml_name; method++) {
        bool stops = strcmp(method->ml_name, "stop") == 0;

        if (stops || strcmp(method->ml_name, "start") == 0) {
            switches[stops].original = method->ml_meth;
            switches[stops].definition = method;
        }
    }
    if (is_module)
        Py_DECREF(made);
    PyErr_Clear();
}

static void set_switches(bool on)
{
    const PyCFunction ours[] = {_PyCFunction_CAST(start_tracemalloc),
                                _PyCFunction_CAST(stop_tracemalloc)};

    if (on && !switches[0].definition)
        find_switches();
    for (unsigned i = 0; i < 2; i++) {
        if (switches[i].definition)
            VMT_PUBLISH(switches[i].definition->ml_meth, on ? ours[i] : switches[i].original);
    }
}

void allocators_watch(struct interp *interp, bool bytes, bool objects)
{
    const bool hears[HEARD_COUNT] = {bytes, objects && allocators_tell_of_objects()};

    for (enum heard what = 0; what < HEARD_COUNT; what++) {
        users[what] += hears[what] - interp->hears[what];
        interp->hears[what] = hears[what];
    }
    set_switches(users[HEARD_BYTES] || users[HEARD_OBJECTS]);
    set_hooks(true);
    allocators_check(interp);
}
