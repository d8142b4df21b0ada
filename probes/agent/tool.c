#include "agent/tool.h"

#include <dlfcn.h>

#include "agent/abi.h"
#include "agent/events.h"
#include "agent/opcodes.h"
#include "agent/origin.h"
#include "agent/stacks.h"
#include "agent/superinstructions.h"
#include "agent/suspended.h"
#include "runtime/light.h"
#include "runtime/thinning.h"

#define NAME "vmtally"
#define ABOUT_CALLS (VMT_WANT(CALL) | VMT_WANT(C_RETURN) | VMT_WANT(C_RAISE))

/* The two ids that are not set aside for debuggers, coverage, profilers and optimizers. */
static const int ids[] = {4, 3};

/* The numbers differ between versions. */
#define AS_NAME(ID, name, text) #ID,
static const char *const event_names[] = {VMT_EVENTS(AS_NAME)};

static PyObject *monitoring(void)
{
    PyObject *module = PySys_GetObject("monitoring");

    return module ? module : Py_None;
}

static int raise_again(void *error)
{
    PyErr_SetRaisedException(error);
    return -1;
}

/* A signal handler can run inside one of the program's audit hooks. Its KeyboardInterrupt or
 * SystemExit is the program's, whereas any other error may be the hook's refusal. */
static bool succeeded(PyObject *result)
{
    PyObject *error = PyErr_GetRaisedException();

    if (!error || PyErr_GivenExceptionMatches(error, PyExc_Exception) || !_PyOS_IsMainThread() ||
        Py_AddPendingCall(raise_again, error))
        Py_XDECREF(error);
    Py_XDECREF(result);
    return result != NULL;
}

enum holder { NOBODY, US, ANOTHER, UNKNOWN /* as when the C stack is full */ };

static enum holder holder_of(int id)
{
    PyObject *name = PyObject_CallMethod(monitoring(), "get_tool", "i", id);
    enum holder holder = !name ? UNKNOWN : name == Py_None ? NOBODY : ANOTHER;

    if (name && PyUnicode_Check(name) && PyUnicode_CompareWithASCIIString(name, NAME) == 0)
        holder = US;
    succeeded(name);
    return holder;
}

static bool use_id(struct interp *interp, int id)
{
    PyObject *result;

    interp->tool.is_asking = true;
    result = PyObject_CallMethod(monitoring(), "use_tool_id", "is", id, NAME);
    interp->tool.is_asking = false;
    return succeeded(result);
}

static bool take_id(struct interp *interp)
{
    for (size_t i = 0; interp->tool.id == NO_ID && i < sizeof(ids) / sizeof(*ids); i++) {
        if (use_id(interp, ids[i]))
            interp->tool.id = ids[i];
    }
    return interp->tool.id != NO_ID;
}

static long bit_named(PyObject *numbers, const char *name)
{
    PyObject *number = PyObject_GetAttrString(numbers, name);
    long bit = number ? PyLong_AsLong(number) : -1;

    Py_XDECREF(number);
    return bit;
}

/* From our mask to sys.monitoring's; 0 on failure. A branch has had two events since 3.14. */
static long their_mask(uint32_t events)
{
    PyObject *numbers = PyObject_GetAttrString(monitoring(), "events");
    long mask = numbers ? 0 : -1;

    for (unsigned event = 0; mask >= 0 && event < EVENT_COUNT; event++) {
        if (!(events >> event & 1))
            continue;
        if (event != VMT_PROBE_BRANCH || abi_minor() < 14)
            mask |= bit_named(numbers, event_names[event]);
        else if ((mask |= bit_named(numbers, "BRANCH_LEFT")) >= 0)
            mask |= bit_named(numbers, "BRANCH_RIGHT");
    }
    succeeded(numbers);
    return mask < 0 ? 0 : mask;
}

static bool register_one(struct interp *interp, unsigned event, bool on)
{
    PyObject **callback = &interp->tool.callbacks[event];
    long bits = their_mask(1U << event);

    if (on && !*callback) {
        *callback = interp_new_callback(interp, events_report, event);
        if (!*callback)
            return succeeded(NULL);
    }
    do {
        if (!succeeded(PyObject_CallMethod(monitoring(), "register_callback", "ilO",
                                           interp->tool.id, bits & -bits,
                                           on ? *callback : Py_None)))
            return false;
    } while (bits &= bits - 1);
    interp->tool.registered ^= 1U << event;
    return true;
}

static bool register_all(struct interp *interp, uint32_t events, bool on)
{
    bool whole = true;

    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        if (events >> event & 1 && (interp->tool.registered >> event & 1) != on)
            whole &= register_one(interp, event, on);
    }
    return whole;
}

static bool set_events(int id, uint32_t events)
{
    long mask = their_mask(events);

    return (mask || !events) &&
           succeeded(PyObject_CallMethod(monitoring(), "set_events", "il", id, mask));
}

/* CPython brings code up to date when it next runs, or when its own events change. */
static bool update_code(struct interp *interp, PyObject *code)
{
    long any = their_mask(VMT_WANT(PY_YIELD));

    return succeeded(PyObject_CallMethod(monitoring(), "set_local_events", "iOl", interp->tool.id,
                                         code, any)) &&
           succeeded(PyObject_CallMethod(monitoring(), "set_local_events", "iOi", interp->tool.id,
                                         code, 0));
}

static bool update_suspended(struct interp *interp, PyObject *code)
{
    if (interp->split_code)
        superinstructions_note(interp, code);
    return update_code(interp, code);
}

/* It runs no Python code. sys.monitoring takes the events of a call only together. Without
 * PY_START, it drops the LINE of a body that is on its `def` line once the function is warm. */
static bool enable(struct interp *interp, uint32_t events)
{
    uint32_t changed, exact;

    events |= events & ABOUT_CALLS & ~VMT_WANT(CALL) ? ABOUT_CALLS : 0;
    events |= events & VMT_WANT(LINE) ? VMT_WANT(PY_START) : 0;
    exact = vmt_light_exact_events(events);
    if (events == interp->tool.enabled && exact == interp->tool.exact)
        return true;
    if (interp->split_code)
        superinstructions_end(interp, set_events(interp->tool.id, 0) ? update_code : NULL);
    if (!set_events(interp->tool.id,
                    events |
                        (superinstructions_begin(interp, events) ? SUPERINSTRUCTION_EVENTS : 0)))
        return false;
    /* On 3.12 all the old events have been taken out above. */
    changed = abi_minor() == 12 ? exact : exact ^ interp->tool.exact;
    interp->tool.enabled = events;
    interp->tool.exact = exact;
    /* Code is brought up to date before it gives one of STARTS. */
    return !(changed & ~STARTS) || suspended_update(interp, update_suspended) || succeeded(NULL) ||
           !events;
}

/* The callbacks that these events need. */
static uint32_t callbacks_for(uint32_t events)
{
    return events | (superinstructions_are_split(events) ? SUPERINSTRUCTION_EVENTS : 0);
}

static void give_up_id(struct interp *interp)
{
    if (enable(interp, 0) && register_all(interp, VMT_WANTS_EVENTS, false) &&
        succeeded(PyObject_CallMethod(monitoring(), "free_tool_id", "i", interp->tool.id)))
        interp->tool.id = NO_ID;
}

void tool_note_disturbance(struct interp *interp)
{
    interp->tool.is_disturbed = true;
    if (interp->shared.asked)
        vmt_block_note_disturbance(VMT_WANTS_OF(interp->shared.watched));
}

/* A program can free any id, which before 3.14 leaves its events on. If it has then given the id to
 * a tool of its own, we must leave that alone. */
static bool has_id(struct interp *interp)
{
    enum holder holder;

    if (interp->tool.id == NO_ID)
        return false;
    holder = holder_of(interp->tool.id);
    if (holder == UNKNOWN || (holder == US && !interp->tool.is_disturbed))
        return true;
    tool_note_disturbance(interp);
    if (holder == US || (holder == NOBODY && use_id(interp, interp->tool.id)))
        give_up_id(interp);
    superinstructions_end(interp, NULL);
    interp->tool.id = NO_ID;
    interp->tool.is_disturbed = false;
    interp->tool.registered = interp->tool.enabled = interp->tool.exact = 0;
    return false;
}

bool tool_is_possible(struct interp *interp)
{
    return has_id(interp) || holder_of(ids[0]) == NOBODY || holder_of(ids[1]) == NOBODY;
}

/* Calls in a hook give no event that could guard the stack, and yet are not inlined. CPython builds
 * the arguments only if there is a hook, and runs none if that fails. */
static bool has_audit_hook(void)
{
    bool has = PySys_Audit(NAME, "O", NULL) < 0;

    PyErr_Clear();
    return has;
}

bool tool_has_company(const struct interp *interp)
{
    PyObject *all = PyObject_CallMethod(monitoring(), "_all_events", NULL), *tools;
    long ours = interp->tool.id == NO_ID ? 0 : 1L << interp->tool.id;
    bool has = false;

    for (Py_ssize_t at = 0; all && PyDict_Next(all, &at, NULL, &tools);)
        has |= PyLong_AsLong(tools) != ours;
    succeeded(all);
    return has || has_audit_hook();
}

void tool_end_burst(struct interp *interp)
{
    if (interp->tool.enabled & ~interp->tool.exact & VMT_WANT(CALL))
        enable(interp, interp->tool.enabled & ~VMT_WANT(CALL));
}

/* Registering runs the program's audit hooks, and may interrupt one. So bursts never register. */
static bool listen_for(struct interp *interp, uint32_t events, uint32_t muted)
{
    uint32_t callbacks = events && vmt_light_is_asked() ? VMT_WANTS_EVENTS : callbacks_for(events);
    bool whole;

    if (!has_id(interp) && (!events || !take_id(interp)))
        return !events;
    opcodes_learn();
    whole = register_all(interp, callbacks, true);
    whole &= enable(interp, events & ~muted);
    register_all(interp, ~callbacks, false);
    if (!events)
        give_up_id(interp);
    return whole;
}

static bool has_jit(void)
{
    PyObject *jit = PySys_GetObject("_jit"), *answer = NULL;
    /* 3.13 has this if it is built with the JIT, and no function in `sys`. */
    PyObject *(*get_optimizer)(void) = dlsym(RTLD_DEFAULT, "_Py_GetOptimizer");
    bool is;

    if (jit)
        answer = PyObject_CallMethod(jit, "is_enabled", NULL);
    else if (get_optimizer)
        answer = get_optimizer();
    is = answer && answer != PyBool_FromLong(false);
    Py_XDECREF(answer);
    PyErr_Clear();
    return is;
}

/* The events that keep CPython's JIT out, if allocations need a place. Its code does not keep its
 * frames at the instruction that runs, but it leaves instrumented code alone. It compiles loops,
 * and from 3.15 also what follows the start or resumption of a function. */
static uint32_t jit_events(const struct interp *interp)
{
    const struct vmt_wants *counting = &interp->shared.counting;
    bool needs_place =
        (VMT_WANTED(counting, ALLOCS) && vmt_wants_mask(counting) & VMT_WANTS_ROWS) ||
        interp->shared.seen[VMT_PROBE_ALLOC_OBJECT];

    if (!needs_place || !has_jit())
        return 0;
    return VMT_WANT(JUMP) | (abi_minor() >= 15 ? VMT_WANT(PY_START) | VMT_WANT(PY_RESUME) : 0);
}

static void note_wrong_places(const struct interp *interp)
{
    if (VMT_WANTED(&interp->shared.counting, ALLOCS) && jit_events(interp))
        vmt_block_note_disturbance(VMT_WANTS_OF(VMT_WANT(ALLOCS)));
}

bool tool_listen(struct interp *interp, uint32_t watched)
{
    uint32_t events = watched & VMT_WANTS_EVENTS, for_stacks;
    bool rests = vmt_exceptions_rest(), whole;

    if (watched & VMT_WANT(EXCEPTION_ORIGIN))
        events |= origin_events(interp);
    for_stacks = stacks_events(interp, events);
    whole = listen_for(interp, events | for_stacks | jit_events(interp),
                       rests ? VMT_WANTS_EXCEPTIONS & ~for_stacks : 0);
    interp->tool.rests = rests;
    if (!whole)
        note_wrong_places(interp);
    return whole;
}

/* Registering can run audit hooks, and so other threads. Those must find the events on under
 * exactly one id, so it comes first, and the old callbacks go last. */
static bool move_to_other_id(struct interp *interp)
{
    struct tool *tool = &interp->tool;
    const struct tool old = *tool;
    int id = ids[old.id == ids[0]];
    bool whole;

    if (!use_id(interp, id))
        return false;
    tool->id = id;
    tool->registered = 0;
    whole = register_all(interp, old.registered, true);
    tool->id = old.id;
    whole &= enable(interp, 0);
    tool->id = id;
    whole &= enable(interp, old.enabled);
    tool->id = old.id;
    tool->registered = old.registered;
    register_all(interp, VMT_WANTS_EVENTS, false);
    succeeded(PyObject_CallMethod(monitoring(), "free_tool_id", "i", old.id));
    tool->id = id;
    tool->registered = old.registered;
    return whole && interp_is_alone(interp);
}

void tool_release_id(struct interp *interp, long id)
{
    if (id != interp->tool.id || !has_id(interp) || move_to_other_id(interp))
        return;
    if (id == interp->tool.id) {
        give_up_id(interp);
        note_wrong_places(interp);
    }
    if (interp->shared.asked)
        vmt_block_note_disturbance(VMT_WANTS_OF(interp->shared.watched));
}

void tool_tune(const struct interp *interp)
{
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        if (interp->tool.callbacks[event])
            events_tune((struct callback *)interp->tool.callbacks[event]);
    }
}

void tool_forget(struct interp *interp)
{
    superinstructions_end(interp, NULL);
    for (unsigned event = 0; event < EVENT_COUNT; event++) {
        struct callback *callback = (struct callback *)interp->tool.callbacks[event];

        if (callback)
            callback->call = events_report;
        Py_CLEAR(interp->tool.callbacks[event]);
    }
}
