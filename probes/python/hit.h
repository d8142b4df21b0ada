// One occurrence of something, on its way to a counter, a row or a probe.
// Nothing here allocates or raises.
#ifndef VMTALLY_PYTHON_HIT_H
#define VMTALLY_PYTHON_HIT_H

#include "python/host.h"
#include "runtime/fire.h"
#include "runtime/rows.h"

#ifdef WITH_VMTALLY
#include "pycore_frame.h"
#endif

struct vmt_hit {
    // Where it is. `frame` is NULL if an extension has fired the event.
#ifdef WITH_VMTALLY
    PyThreadState *tstate;
    _PyInterpreterFrame *frame;
    const _Py_CODEUNIT *where; // in `frame`: the instruction that has the line
#else
    struct interp *interp;
    struct writer_state *state;
    const struct frame *frame;     // also NULL if none is needed
    const struct frame *announced; // see agent/stacks.h; or NULL
    int place; // the offset of the instruction that has the line, or NO_PLACE
#endif
    int offset;          // in bytes, as sys.monitoring gives it
    int line;            // used when there is no such instruction
    bool subject_is_key; // a str stands for itself, not for its type
    bool label_varies;
    bool is_sample; // of memory, whose thread may lack the GIL
    PyObject *code; // a code object, anything like one, or NULL
    // The detail text is these three in a row, each of which may be NULL.
    const char *label; // a constant, unless `label_varies`
    const char *suffix;
    PyObject *subject;
    long number;
};

// The fields of its code; NULL if an extension has given us something else.
static inline const PyCodeObject *
vmt_hit_code(const struct vmt_hit *hit)
{
    bool is_code = hit->code != NULL && PyCode_Check(hit->code);
    return is_code ? VMT_AS(PyCodeObject, hit->code) : NULL;
}

// A class is known by its version, which spares spelling its name. Renaming it
// gives it another.
static inline uint32_t
vmt_hit_detail(struct vmt_writer *writer, const struct vmt_hit *hit)
{
    uint32_t version = hit->subject && PyType_Check(hit->subject)
                           ? VMT_AS(PyTypeObject, hit->subject)->tp_version_tag
                           : 0;
    if ((hit->subject && !version) || hit->suffix || hit->label_varies) {
        return vmt_rows_detail(hit);
    }
    struct vmt_row_entry entry = {.key = {.where = hit->label,
                                          .version = 1,
                                          .slot = VMT_CACHED_LABEL,
                                          .detail = version}};
    entry.value = vmt_rows_cached(writer, entry.key);
    if (entry.value == 0) {
        entry.value = vmt_rows_detail(hit);
        vmt_rows_remember(writer, entry, false);
    }
    return (uint32_t)entry.value;
}

// The count of its row, for a writer that keeps rows. Never NULL. The host
// fills in the key's instruction, version, slot and context.
static inline __attribute__((always_inline)) __u64 *
vmt_hit_row(struct vmt_writer *writer, const struct vmt_hit *hit,
            struct vmt_row_key key)
{
    key.region = writer->row_region;
    if (!(writer->row_wants & VMT_WANT(BY_LINE))) {
        key.where = hit->code;
    }
    if (writer->row_wants & VMT_WANT(BY_DETAIL) &&
        (hit->label || hit->subject)) {
        key.detail = vmt_hit_detail(writer, hit);
    }
    return vmt_rows_count_of(writer, key, hit);
}

// Fires the probe if it is attached.
static inline void
vmt_hit_fire(const struct vmt_hit *hit, enum vmt_probe probe)
{
    if (__builtin_expect(vmt_raised(probe), 0)) {
        vmt_fire(hit, probe, hit->offset, hit->number);
    }
}

// Likewise for the probes of provider `python` that this event stands for.
extern void vmt_hit_fire_python(const struct vmt_hit *hit, int event);

#endif
