#include "Python.h"
#include "opcode.h"
#include "pycore_ceval.h"
#include "pycore_dict.h"
#include "pycore_object.h"
#include "pycore_opcode_metadata.h"

#include "vmtally/layout.h"

#include "vm/hits.h"
#include "vm/specialization.h"

#define FAMILY_SLOT(opcode, member)                   \
    (VMT_SLOT(families[0].member) +                   \
     vmt_builtin_declaration.opcodes[opcode].family * \
         (sizeof(struct vmt_family_counts) / sizeof(__u64)))

// Which class each recent version tag belonged to. A site remembers only the
// tag, and this tells a class that has changed from another class. It is kept
// while detached too, since the change may come before the attach.
static uint32_t retired[4096];

static uint32_t
fingerprint(PyTypeObject *type, uint32_t version)
{
    return (uint32_t)((uintptr_t)type >> 4) * 2654435761U ^ version;
}

void
_PyVmtally_TypeModified(PyTypeObject *type)
{
    uint32_t version = type->tp_version_tag;
    retired[version % Py_ARRAY_LENGTH(retired)] = fingerprint(type, version);
}

// Goes through the guards of an attribute instruction again, in their order.
static enum vmt_miss_reason
attribute_miss_reason(const _Py_CODEUNIT *instr, PyObject *owner)
{
    int form = instr->op.code;
    if (form == LOAD_ATTR_MODULE) {
        return PyModule_CheckExact(owner) ? VMT_MISS_MODULE_CHANGED
                                          : VMT_MISS_ANOTHER_TYPE;
    }
    if (form == LOAD_ATTR_CLASS && !PyType_Check(owner)) {
        return VMT_MISS_ANOTHER_TYPE;
    }
    PyTypeObject *type =
        form == LOAD_ATTR_CLASS ? (PyTypeObject *)owner : Py_TYPE(owner);
    uint32_t expected = read_u32((uint16_t *)&instr[2].cache);
    if (type->tp_version_tag != expected) {
        return retired[expected % Py_ARRAY_LENGTH(retired)] ==
                       fingerprint(type, expected)
                   ? VMT_MISS_CLASS_CHANGED
                   : VMT_MISS_ANOTHER_TYPE;
    }

    bool has_values = form != LOAD_ATTR_CLASS &&
                      type->tp_flags & Py_TPFLAGS_INLINE_VALUES &&
                      _PyObject_InlineValues(owner)->valid;
    switch (form) {
        case LOAD_ATTR_INSTANCE_VALUE:
            return has_values ? VMT_MISS_ATTRIBUTE_UNSET
                              : VMT_MISS_LOST_INLINE_VALUES;
        case STORE_ATTR_INSTANCE_VALUE:
            return has_values ? VMT_MISS_DICT_MATERIALIZED
                              : VMT_MISS_LOST_INLINE_VALUES;
        case LOAD_ATTR_METHOD_WITH_VALUES:
        case LOAD_ATTR_NONDESCRIPTOR_WITH_VALUES:
            return has_values ? VMT_MISS_KEYS_CHANGED
                              : VMT_MISS_LOST_INLINE_VALUES;
        case LOAD_ATTR_METHOD_LAZY_DICT:
            return VMT_MISS_DICT_MATERIALIZED;
        case LOAD_ATTR_SLOT:
            return VMT_MISS_ATTRIBUTE_UNSET;
        case LOAD_ATTR_WITH_HINT:
        case STORE_ATTR_WITH_HINT:
            // If this object has its values, the site specialized on one
            // that had lost them.
            return has_values ? VMT_MISS_LOST_INLINE_VALUES
                              : VMT_MISS_DICT_LAYOUT;
        default:
            return VMT_MISS_OTHER;
    }
}

// The object whose type a family specializes on, if there is just one.
static PyObject *
receiver_of(int family, PyObject **stack_pointer)
{
    switch (family) {
        case LOAD_ATTR:
        case STORE_ATTR:
        case FOR_ITER:
        case TO_BOOL:
        case UNPACK_SEQUENCE:
        case CONTAINS_OP:
            return stack_pointer[-1];
        case BINARY_SUBSCR:
        case STORE_SUBSCR:
        case SEND:
            return stack_pointer[-2];
        default:
            return NULL;
    }
}

static inline bool
is_counting(PyThreadState *tstate)
{
    return VMTALLY_COUNTING(tstate->interp) & VMT_WANT(SPEC);
}

// What one miss adds to; 0 if it does not.
typedef struct {
    uint32_t form, reason, deopt;
} MissSlots;

// For rows, probes and the rare deopt.
static Py_NO_INLINE void
report_miss(PyThreadState *tstate, _PyInterpreterFrame *frame,
            PyObject *receiver, MissSlots slots)
{
    int form = frame->instr_ptr->op.code;
    Hit hit = _PyVmtally_HitAt(tstate, frame, frame->instr_ptr);
    hit.label = vmt_builtin_declaration.opcodes[form].name;
    hit.number = form;
    if (receiver != NULL) {
        hit.subject = form == LOAD_ATTR_CLASS && PyType_Check(receiver)
                          ? receiver
                          : (PyObject *)Py_TYPE(receiver);
    }
    const uint32_t each[] = {slots.form, slots.reason, slots.deopt};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(each); i++) {
        if (each[i] != 0 && is_counting(tstate)) {
            _PyVmtally_Count(&hit, each[i]);
        }
    }
    vmt_hit_fire(&hit, VMT_PROBE_MISS);
    if (slots.deopt != 0) {
        vmt_hit_fire(&hit, VMT_PROBE_DEOPT);
    }
}

void
_PyVmtally_Miss(PyThreadState *tstate, _PyInterpreterFrame *frame,
                PyObject **stack_pointer)
{
    const _Py_CODEUNIT *instr = frame->instr_ptr;
    int form = instr->op.code;
    int family = _PyOpcode_Deopt[form];
    // A RESUME_CHECK that misses only because we asked to sync is our doing.
    if (family == RESUME &&
        (_Py_atomic_load_uintptr_relaxed(&tstate->eval_breaker) ^
         _PyFrame_GetCode(frame)->_co_instrumentation_version) ==
            _PY_VMTALLY_SYNC_BIT) {
        return;
    }
    PyObject *receiver = receiver_of(family, stack_pointer);
    MissSlots slots = {.form = VMT_SLOT(misses) + form};
    if (family == LOAD_ATTR || family == STORE_ATTR) {
        slots.reason = FAMILY_SLOT(family, miss_reasons) +
                       attribute_miss_reason(instr, receiver);
    }
    // The generic form runs next, and specializes again if its counter is up.
    if (family != RESUME && backoff_counter_triggers(instr[1].counter)) {
        slots.deopt = FAMILY_SLOT(family, deopt);
    }
    uint32_t wants = VMTALLY_COUNTING(tstate->interp);
    if ((wants & (VMT_WANT(SPEC) | VMT_WANTS_ROWS)) != VMT_WANT(SPEC) ||
        vmt_raised(VMT_PROBE_MISS) || slots.deopt != 0) {
        report_miss(tstate, frame, receiver, slots);
        return;
    }
    __u64 *counts = (__u64 *)VMTALLY_THREAD(tstate)->counts;
    counts[slots.form]++;
    if (slots.reason != 0) {
        counts[slots.reason]++;
    }
}

static Hit
failure_hit(PyThreadState *tstate, int opcode)
{
    const struct vmt_layout *layout = &vmt_builtin_layout;
    Hit hit = _PyVmtally_HitHere(tstate);
    hit.label = layout->opcodes.at[opcode].name;
    hit.suffix = vmt_failure_kind_name(layout, vmt_family_of(layout, opcode),
                                       VMTALLY_THREAD(tstate)->failure_kind);
    hit.number = opcode;
    return hit;
}

void
_PyVmtally_FailureKind(int opcode, int kind)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if ((unsigned)kind >= VMT_FAILURE_KINDS ||
        vmt_builtin_declaration.opcodes[opcode].family == VMT_NO_FAMILY) {
        return;
    }
    VMTALLY_THREAD(tstate)->failure_kind = kind;
    if (is_counting(tstate)) {
        Hit hit = failure_hit(tstate, opcode);
        _PyVmtally_Count(&hit, FAMILY_SLOT(opcode, failure_kinds) + kind);
    }
}

void
_PyVmtally_Failure(int opcode)
{
    PyThreadState *tstate = _PyThreadState_GET();
    Hit hit = failure_hit(tstate, opcode);
    VMTALLY_THREAD(tstate)->failure_kind = 0;
    if (is_counting(tstate)) {
        _PyVmtally_Count(&hit, FAMILY_SLOT(opcode, failure));
    }
    vmt_hit_fire(&hit, VMT_PROBE_SPECIALIZE_FAILURE);
}
