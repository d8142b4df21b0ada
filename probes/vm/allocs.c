// Counts new objects and allocated bytes. This runs inside the allocators, so
// it must not allocate from them.
#include "Python.h"
#include "pycore_runtime.h"

#include "vm/allocs.h"
#include "vm/hits.h"
#include "vm/stacks.h"

#define RESIZED SIZE_MAX // in place of an object's bytes

uint8_t _PyVmtally_object_listeners;

void
_PyVmtally_SetObjectListener(uint8_t listener, bool on)
{
    if (on) {
        __atomic_or_fetch(&_PyVmtally_object_listeners, listener,
                          __ATOMIC_RELAXED);
    }
    else {
        __atomic_and_fetch(&_PyVmtally_object_listeners, ~listener,
                           __ATOMIC_RELAXED);
    }
}

static Hit
hit_of(PyThreadState *tstate, PyTypeObject *type)
{
    Hit hit = _PyVmtally_HitHere(tstate);
    // A frame that overflows the stack allocates before it is announced.
    if (hit.frame != NULL && _PyVmtally_IsResume(hit.where->op.code)) {
        vmt_stacks_announce(VMTALLY_THREAD(tstate)->writer, hit.frame);
    }
    hit.subject = (PyObject *)type;
    return hit;
}

// The cache finds a type's row by its version tag, without spelling its name.
// False if there is no such key, or it takes a walk of the stack to make one.
static inline Py_ALWAYS_INLINE bool
quick_key(PyThreadState *tstate, const PyTypeObject *type,
          struct vmt_row_key *key)
{
    const struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    const struct vmt_writer *writer = thread->writer;
    _PyInterpreterFrame *frame = _PyThreadState_GetFrame(tstate);
    uint32_t wants = writer->row_wants;
    if (frame == NULL || writer->cache == NULL) {
        return false;
    }
    *key = (struct vmt_row_key){
        .where = wants & VMT_WANT(BY_LINE) ? (void *)frame->instr_ptr
                                           : (void *)frame->f_executable,
        .version = _PyFrame_GetCode(frame)->co_version,
        .region = writer->row_region,
    };
    if (type != NULL && wants & VMT_WANT(BY_DETAIL) &&
        (key->detail = type->tp_version_tag) == 0) {
        return false;
    }
    if (!(wants & (VMT_WANT(BY_STACK) | VMT_WANT(BY_THREAD)))) {
        return true;
    }
    if (!(wants & VMT_WANT(BY_STACK))) {
        key->context = thread->record;
    }
    else if (writer->stacks != NULL &&
             !_PyVmtally_IsResume(frame->instr_ptr->op.code)) {
        key->context = _PyVmtally_KnownCall(writer, frame);
    }
    return key->context != 0;
}

static Py_NO_INLINE void
add_slowly(PyThreadState *tstate, PyTypeObject *type, uint32_t slot,
           size_t weight)
{
    struct vmt_writer *writer = VMTALLY_THREAD(tstate)->writer;
    Hit hit = hit_of(tstate, type);
    struct vmt_row_entry entry = {.count = _PyVmtally_RowOf(&hit, slot)};
    vmt_rows_add(entry.count, weight);
    if (quick_key(tstate, type, &entry.key)) {
        entry.key.slot = VMT_CACHED_BY_TYPE + slot;
        if (vmt_rows_cached(writer, entry.key) == 0) {
            vmt_rows_remember(writer, entry, false);
        }
    }
}

static inline Py_ALWAYS_INLINE bool
add_quickly(PyThreadState *tstate, struct vmt_row_key key, uint32_t slot,
            size_t weight)
{
    key.slot = VMT_CACHED_BY_TYPE + slot;
    __u64 *count =
        vmt_rows_look_up(VMTALLY_THREAD(tstate)->writer->cache, &key)->count;
    if (count != NULL) {
        vmt_rows_add(count, weight);
    }
    return count != NULL;
}

// `type` is NULL for memory that is no object.
static inline Py_ALWAYS_INLINE void
count(PyThreadState *tstate, PyTypeObject *type, size_t bytes)
{
    const struct _vmtally_thread *thread = VMTALLY_THREAD(tstate);
    if (thread->writer->row_wants != 0) {
        struct vmt_row_key key;
        bool quick = quick_key(tstate, type, &key);
        if (type != NULL &&
            !(quick && add_quickly(tstate, key, VMT_SLOT(alloc.objects), 1))) {
            add_slowly(tstate, type, VMT_SLOT(alloc.objects), 1);
        }
        if (bytes != 0 &&
            !(quick &&
              add_quickly(tstate, key, VMT_SLOT(alloc.bytes), bytes))) {
            add_slowly(tstate, type, VMT_SLOT(alloc.bytes), bytes);
        }
    }
    thread->counts->alloc.objects += type != NULL;
    thread->counts->alloc.bytes += bytes;
}

void *
_PyVmtally_Allocated(void *memory, size_t size)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (memory != NULL && tstate != NULL && VMTALLY_WANTED(tstate, ALLOCS)) {
        count(tstate, NULL, size);
    }
    return memory;
}

static Py_NO_INLINE void
tell_others(PyThreadState *tstate, PyObject *object, size_t bytes)
{
    const struct _reftracer_runtime_state *tracer = &_PyRuntime.ref_tracer;
    if (tstate != NULL && bytes != RESIZED &&
        vmt_raised(VMT_PROBE_ALLOC_OBJECT)) {
        Hit hit = hit_of(tstate, Py_TYPE(object));
        hit.number = (long)bytes;
        vmt_hit_fire(&hit, VMT_PROBE_ALLOC_OBJECT);
    }
    if (tracer->tracer_func != NULL) {
        tracer->tracer_func(object, PyRefTracer_CREATE, tracer->tracer_data);
    }
}

void
_PyVmtally_WasResized(void)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (tstate != NULL) {
        VMTALLY_THREAD(tstate)->object_bytes = RESIZED;
    }
}

void
_PyVmtally_NewObject(PyObject *object)
{
    PyThreadState *tstate = _PyThreadState_GET();
    size_t bytes = 0;
    if (tstate != NULL) {
        bytes = VMTALLY_THREAD(tstate)->object_bytes;
        VMTALLY_THREAD(tstate)->object_bytes = 0;
        if (bytes != RESIZED && VMTALLY_WANTED(tstate, ALLOCS)) {
            count(tstate, Py_TYPE(object), bytes);
        }
    }
    if (VMTALLY_UNLIKELY(_PyVmtally_object_listeners &
                             VMTALLY_TRACER_LISTENS ||
                         vmt_raised(VMT_PROBE_ALLOC_OBJECT))) {
        tell_others(tstate, object, bytes);
    }
}
