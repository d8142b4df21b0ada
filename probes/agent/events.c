#include "agent/events.h"

#include <string.h>

#include "agent/abi.h"
#include "agent/allocs.h"
#include "agent/hits.h"
#include "agent/opcodes.h"
#include "agent/origin.h"
#include "agent/poll.h"
#include "agent/stacks.h"
#include "agent/superinstructions.h"
#include "agent/threads.h"
#include "runtime/light.h"

#define POLL_EVERY 256 /* counts of one event */

#define HAVE_CALLEES (VMT_WANT(CALL) | VMT_WANT(C_RETURN) | VMT_WANT(C_RAISE))
#define HAVE_TARGETS (VMT_WANT(JUMP) | VMT_WANT(BRANCH))
#define HAVE_EXCEPTIONS                                                                            \
    ((VMT_WANTS_EXCEPTIONS & ~VMT_WANT(EXCEPTION_ORIGIN)) | VMT_WANT(STOP_ITERATION))
#define HAVE_DETAILS (HAVE_CALLEES | HAVE_EXCEPTIONS | VMT_WANT(INSTRUCTION))
/* Their offset can be that of a cache entry or of the instruction before, so the frame is asked. */
#define HAVE_ROUGH_OFFSETS (VMT_WANT(RAISE) | VMT_WANT(PY_UNWIND))

#define CALLBACK(name)                                                                             \
    PyObject *name(PyObject *self, __attribute__((unused)) PyObject *const *args,                  \
                   __attribute__((unused)) size_t nargsf, __attribute__((unused)) PyObject *names)

VMT_THREAD_LOCAL const PyObject *events_callee;

/* An extension may pass anything. */
static int small_int(PyObject *object)
{
    long value = PyLong_Check(object) ? PyLong_AsLong(object) : 0;

    if (value == -1)
        PyErr_Clear();
    return (int)value;
}

static void describe(struct vmt_hit *hit, uint32_t event, PyObject *argument)
{
    if (event & HAVE_CALLEES) {
        hit->subject = argument;
    } else if (event & HAVE_EXCEPTIONS) {
        hit->subject = argument ? (PyObject *)Py_TYPE(argument) : NULL;
    } else if (event & HAVE_TARGETS) {
        hit->number = argument ? small_int(argument) : 0;
    } else if (event == VMT_WANT(INSTRUCTION) && PyCode_Check(hit->code)) {
        hit->number = opcode_at(hit->code, hit->offset);
        hit->label = opcode_name((int)hit->number);
    }
}

/* Returns the frame of an event in this code, unless an extension has fired it. */
static inline const struct frame *follow_frame(struct interp *interp,
                                               const struct vmt_writer *writer, uint32_t event,
                                               const PyObject *code)
{
    const struct frame *frame = frame_on_top();

    if (!frame || frame_code(frame) != code)
        return NULL;
    if (writer && event & (STARTS | ENDS))
        stacks_follow(interp, writer, event, frame);
    return frame;
}

/* An exception can come before a frame's start, which then has not been announced. */
static void find_frame(struct vmt_hit *hit, uint32_t event)
{
    hit->frame = follow_frame(hit->interp, writer_here(hit->interp), event, hit->code);
    if (stacks_are_announced(hit->interp))
        hit->announced = frame_first_visible(hit->frame ? hit->frame : frame_on_top());
}

/* The arguments are the code, an offset or for LINE a line, and then the event's own. */
static struct vmt_hit make_hit(const struct callback *callback, PyObject *const *args, size_t nargs)
{
    struct interp *interp = callback->interp;
    uint32_t event = 1U << callback->event;
    bool probed = interp->shared.probed;
    struct vmt_hit hit = {.interp = interp, .code = args[0]};

    hit.offset = hit.place = small_int(args[1]);
    if (event == VMT_WANT(LINE)) {
        hit.line = hit.offset;
        hit.offset = probed ? hit_here(interp).offset : 0;
        hit.place = NO_PLACE;
    } else if (event & HAVE_ROUGH_OFFSETS &&
               (probed || VMT_WANTED(&interp->shared.counting, BY_LINE))) {
        struct vmt_hit here = hit_here(interp);

        if (here.code == hit.code)
            hit.place = here.place;
    }
    if (probed || VMT_WANTED(&interp->shared.counting, BY_STACK))
        find_frame(&hit, event);
    describe(&hit, event, nargs > 2 ? args[2] : NULL);
    return hit;
}

static bool is_counted(const struct interp *interp, unsigned event)
{
    return vmt_wants_mask(&interp->shared.counting) >> event & 1;
}

/* For origin_events(). Returns whether this is an exception's origin. */
static bool follow_exception(const struct callback *callback, PyObject *const *args)
{
    if (callback->event == VMT_PROBE_RAISE)
        return origin_is_here(callback->interp, args[0], args[2]);
    origin_note_unwind(callback->interp, args[0], args[2]);
    return false;
}

static bool bears_on_origins(const struct callback *callback)
{
    return callback->interp->shared.watched & VMT_WANT(EXCEPTION_ORIGIN) &&
           1U << callback->event & origin_events(callback->interp);
}

static PyObject *report(const struct callback *callback, PyObject *const *args, size_t nargs,
                        bool is_event, bool is_origin)
{
    struct interp *interp = callback->interp;
    struct vmt_hit hit = make_hit(callback, args, nargs);

    if (is_event)
        hit_report(&hit, callback->event, is_counted(interp, callback->event));
    if (is_origin)
        hit_report(&hit, VMT_PROBE_EXCEPTION_ORIGIN,
                   is_counted(interp, VMT_PROBE_EXCEPTION_ORIGIN));
    return poll_semaphores(interp);
}

CALLBACK(events_report)
{
    const struct callback *callback = (const void *)self;
    size_t nargs = (size_t)PyVectorcall_NARGS(nargsf);
    bool is_origin = bears_on_origins(callback) && nargs > 2 && follow_exception(callback, args);

    if (nargs < 2)
        return Py_None;
    return report(callback, args, nargs, callback->interp->shared.watched >> callback->event & 1,
                  is_origin);
}

static inline bool repeat(struct interp *interp, enum vmt_probe probe)
{
    struct vmt_writer *writer = writer_here(interp);
    uint32_t weight = hit_weight(interp, probe);

    if (!writer || !vmt_light_repeat(writer, VMT_SLOT(probes) + probe, weight))
        return false;
    writer->counts->probes[probe] += weight;
    return true;
}

/* For origin_events() while rows are sampled, when most need no hit. */
static CALLBACK(count_exception_lightly)
{
    const struct callback *callback = (const void *)self;
    size_t nargs = (size_t)PyVectorcall_NARGS(nargsf);
    bool is_origin = nargs > 2 && follow_exception(callback, args);
    bool is_event = nargs > 2 && is_counted(callback->interp, callback->event);

    is_event = is_event && !repeat(callback->interp, callback->event);
    is_origin = is_origin && !repeat(callback->interp, VMT_PROBE_EXCEPTION_ORIGIN);
    return is_event || is_origin ? report(callback, args, nargs, is_event, is_origin) : Py_None;
}

static inline PyObject *add_one(const struct callback *callback, __u64 *count)
{
    return __builtin_expect(++*count % POLL_EVERY != 0, 1) ? Py_None
                                                           : poll_semaphores(callback->interp);
}

static CALLBACK(count_shared)
{
    const struct callback *callback = (const void *)self;

    return add_one(callback, callback->count);
}

static CALLBACK(count_own)
{
    const struct callback *callback = (const void *)self;
    struct vmt_writer *writer = writer_here(callback->interp);

    return writer ? add_one(callback, &writer->counts->probes[callback->event]) : Py_None;
}

static CALLBACK(count_with_origin)
{
    const struct callback *callback = (const void *)self;
    bool is_origin = PyVectorcall_NARGS(nargsf) > 2 && follow_exception(callback, args);
    struct vmt_writer *writer = writer_here(callback->interp);

    if (!writer)
        return Py_None;
    writer->counts->probes[VMT_PROBE_EXCEPTION_ORIGIN] += is_origin;
    return add_one(callback, &writer->counts->probes[callback->event]);
}

static CALLBACK(count_raise_shared)
{
    const struct callback *callback = (const void *)self;

    if (PyVectorcall_NARGS(nargsf) > 2 && origin_is_here(callback->interp, args[0], args[2]))
        callback->count[VMT_PROBE_EXCEPTION_ORIGIN - VMT_PROBE_RAISE]++;
    return add_one(callback, callback->count);
}

static CALLBACK(count_unwind_shared)
{
    const struct callback *callback = (const void *)self;

    if (PyVectorcall_NARGS(nargsf) > 2)
        origin_note_unwind(callback->interp, args[0], args[2]);
    return add_one(callback, callback->count);
}

/* For a row that has been counted in before; the keys are those of hit_report(). */
static inline __attribute__((always_inline)) PyObject *
count_in_row(PyObject *self, PyObject *const *args, size_t nargsf, struct vmt_writer *writer,
             ptrdiff_t place, uint32_t context, bool is_shared)
{
    const struct callback *callback = (const void *)self;
    struct vmt_row_key key = {.where = (const char *)args[0] + place, .slot = callback->event};
    __u64 *count = NULL;

    if ((is_shared || writer) && writer->cache && PyCode_Check(args[0])) {
        key.version = VMT_AS(PyCodeObject, args[0])->co_version;
        key.region = is_shared ? 0 : writer->row_region;
        key.context = context;
        count = vmt_rows_look_up(writer->cache, &key)->count;
    }
    if (__builtin_expect(!count, 0))
        return events_report(self, args, nargsf, NULL);
    ++*count;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    return add_one(callback,
                   is_shared ? callback->count : &writer->counts->probes[callback->event]);
}

static CALLBACK(count_by_function_shared)
{
    const struct callback *callback = (const void *)self;

    if (!PyVectorcall_NARGS(nargsf))
        return Py_None;
    return count_in_row(self, args, nargsf, callback->interp->writer_state.writer, 0, 0, true);
}

static inline struct start *start_of(struct interp *interp, const PyObject *code)
{
    uintptr_t bits = (uintptr_t)code / 16;

    return &interp->starts[(bits ^ bits / STARTS_KEPT) % STARTS_KEPT];
}

static __attribute__((noinline)) CALLBACK(count_other_start)
{
    struct interp *interp = ((const struct callback *)self)->interp;
    const struct vmt_row_key key = {args[0], VMT_AS(PyCodeObject, args[0])->co_version,
                                    VMT_PROBE_PY_START};
    __u64 *count = (__u64 *)(uintptr_t)vmt_rows_cached(interp->writer_state.writer, key);

    if (!count)
        return events_report(self, args, nargsf, NULL);
    *start_of(interp, args[0]) = (struct start){args[0], key.version, count};
    vmt_rows_add(count, 1);
    return add_one((const void *)self, ((const struct callback *)self)->count);
}

/* Calls by function are counted most, and each load that leads to the row shows in their time. */
static CALLBACK(count_start_shared)
{
    const struct callback *callback = (const void *)self;
    const struct start *start;

    if (__builtin_expect(!PyVectorcall_NARGS(nargsf) || !PyCode_Check(args[0]), 0))
        return events_report(self, args, nargsf, NULL);
    start = start_of(callback->interp, args[0]);
    if (__builtin_expect(start->code != args[0] ||
                             start->version != VMT_AS(PyCodeObject, args[0])->co_version,
                         0))
        return count_other_start(self, args, nargsf, NULL);
    vmt_rows_add(start->count, 1);
    return add_one(callback, callback->count);
}

static CALLBACK(count_by_function)
{
    const struct callback *callback = (const void *)self;

    if (!PyVectorcall_NARGS(nargsf))
        return Py_None;
    return count_in_row(self, args, nargsf, writer_here(callback->interp), 0, 0, false);
}

static inline ptrdiff_t place_of(const struct callback *callback, PyObject *const *args)
{
    ptrdiff_t place = small_int(args[1]);

    return callback->event == VMT_PROBE_LINE ? 2 * place + 1 : place;
}

static CALLBACK(count_by_line)
{
    const struct callback *callback = (const void *)self;

    if (PyVectorcall_NARGS(nargsf) < 2)
        return Py_None;
    return count_in_row(self, args, nargsf, writer_here(callback->interp), place_of(callback, args),
                        0, false);
}

/* In these two, a context of 0 finds no row. */
static CALLBACK(count_by_thread)
{
    const struct callback *callback = (const void *)self;
    struct vmt_writer *writer = writer_here(callback->interp);

    if (PyVectorcall_NARGS(nargsf) < 2 || !writer)
        return Py_None;
    return count_in_row(self, args, nargsf, writer,
                        writer->row_wants & VMT_WANT(BY_LINE) ? place_of(callback, args) : 0,
                        (uint32_t)vmt_rows_cached(writer, stacks_thread_key()), false);
}

static CALLBACK(count_by_stack)
{
    const struct callback *callback = (const void *)self;
    struct vmt_writer *writer = writer_here(callback->interp);
    const struct frame *frame;

    if (PyVectorcall_NARGS(nargsf) < 2 || !writer)
        return Py_None;
    frame = follow_frame(callback->interp, writer, 1U << callback->event, args[0]);
    return count_in_row(self, args, nargsf, writer, place_of(callback, args),
                        frame && writer->stacks ? stacks_known_call(writer, frame) : 0, false);
}

static CALLBACK(announce)
{
    const struct callback *callback = (const void *)self;
    struct interp *interp = callback->interp;

    if (PyVectorcall_NARGS(nargsf))
        follow_frame(interp, writer_here(interp), 1U << callback->event, args[0]);
    return interp->stacks.events & ~interp->tool.enabled ? poll_semaphores(interp) : Py_None;
}

static CALLBACK(ignore)
{
    (void)self;
    return Py_None;
}

/* Undoes the side effects of an event, and then counts it. */
static CALLBACK(undo_effects)
{
    const struct callback *callback = (const void *)self;
    struct interp *interp = callback->interp;
    size_t nargs = (size_t)PyVectorcall_NARGS(nargsf);
    uint32_t event = 1U << callback->event;

    if (nargs > 2 && event == VMT_WANT(CALL)) {
        events_callee = args[2];
        /* Without a GIL, the thread that is to switch the event off may be waiting for a CPU. */
        if (vmt_light_guard_stack() && abi_is_free_threaded())
            let_others_run();
    }
    if (nargs > 1 && VMT_WANTED(&interp->shared.counting, ALLOCS)) {
        allocs_take_back(writer_state_here(interp), args[1]);
        if (nargs > 2 && event & HAVE_TARGETS)
            allocs_take_back(writer_state_here(interp), args[2]);
    }
    if (nargs && interp->split_code && event & SUPERINSTRUCTION_EVENTS) {
        PyObject *done = superinstructions_note(interp, args[0]);

        if (!(interp->tool.enabled & event))
            return Py_NewRef(done);
    }
    return callback->then(self, args, nargsf, names);
}

static vectorcallfunc choose(const struct callback *callback)
{
    const struct interp *interp = callback->interp;
    uint32_t wants = vmt_wants_mask(&interp->shared.counting), event = 1U << callback->event;
    bool shared = interp->writer_state.writer != NULL;

    if (!(interp->shared.watched & event) && !bears_on_origins(callback))
        return wants & VMT_WANT(BY_STACK) && event & (STARTS | ENDS) ? announce : ignore;
    if (bears_on_origins(callback) && VMT_WANTED(&interp->shared.counting, LIGHT) &&
        !interp->shared.probed)
        return count_exception_lightly;
    if (!(wants & event) || interp->shared.probed & event)
        return events_report;
    if (bears_on_origins(callback)) {
        if (wants & VMT_WANTS_ROWS || interp->shared.probed)
            return events_report;
        if (!shared)
            return count_with_origin;
        return event == VMT_WANT(RAISE) ? count_raise_shared : count_unwind_shared;
    }
    if (!(wants & VMT_WANTS_ROWS))
        return shared ? count_shared : count_own;
    if (wants & VMT_WANT(BY_DETAIL) && event & HAVE_DETAILS)
        return events_report;
    if (wants & VMT_WANT(BY_LINE) && event & HAVE_ROUGH_OFFSETS)
        return events_report;
    if (wants & VMT_WANT(BY_STACK))
        return stacks_are_announced(interp) ? count_by_stack : events_report;
    if (wants & VMT_WANT(BY_THREAD))
        return count_by_thread;
    if (wants & VMT_WANT(BY_LINE))
        return count_by_line;
    if (!shared)
        return count_by_function;
    return event == VMT_WANT(PY_START) ? count_start_shared : count_by_function_shared;
}

void events_tune(struct callback *callback)
{
    const struct interp *interp = callback->interp;
    const struct vmt_writer *writer = interp->writer_state.writer;
    bool has_effects = VMT_WANTED(&interp->shared.counting, ALLOCS) ||
                       (callback->event == VMT_PROBE_CALL && vmt_light_is_asked()) ||
                       (interp->split_code && 1U << callback->event & SUPERINSTRUCTION_EVENTS);

    callback->count = writer ? &writer->counts->probes[callback->event] : NULL;
    callback->then = choose(callback);
    if (callback->then == count_start_shared) /* the rows that it points into may have gone */
        memset(callback->interp->starts, 0, sizeof(callback->interp->starts));
    callback->call = has_effects ? undo_effects : callback->then;
}
