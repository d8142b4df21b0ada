// The patched VM's part of the module `vmtally`. The GIL does all its locking.
#include "Python.h"
#include "pycore_pystate.h"

#include "vmtally/counts.h"
#include "vmtally/layout.h"

#include "vm/hits.h"

PyObject *
vmt_host_opcode_names(void)
{
    PyObject *names = PyTuple_New(VMT_OPCODES);
    for (int op = 0; names != NULL && op < VMT_OPCODES; op++) {
        const char *known = vmt_builtin_layout.opcodes.at[op].name;
        PyObject *name = known[0] ? PyUnicode_FromString(known)
                                  : PyUnicode_FromFormat("<%d>", op);
        if (name == NULL) {
            Py_CLEAR(names);
            break;
        }
        PyTuple_SET_ITEM(names, op, name);
    }
    return names;
}

int
vmt_host_finish_module(PyObject *module)
{
    return PyModule_Add(module, "opname", vmt_host_opcode_names());
}

void
vmt_host_lock(void)
{
}

void
vmt_host_unlock(void)
{
}

struct vmt_interpreter *
vmt_host_interpreter(void)
{
    return &_PyInterpreterState_GET()->vmtally.shared;
}

void
vmt_host_add_here(uint32_t slot, uint64_t weight)
{
    Hit hit = _PyVmtally_HitHere(_PyThreadState_GET());
    _PyVmtally_Add(&hit, slot, weight);
}

bool
vmt_host_lock_regions(void)
{
    // greenlet changes the context without telling CPython.
    PyThreadState *tstate = _PyThreadState_GET();
    if (VMTALLY_THREAD(tstate)->context_version != tstate->context_ver) {
        VMTALLY_CONTEXT_CHANGED(tstate);
    }
    return true;
}

void
vmt_host_unlock_regions(void)
{
}

PyMODINIT_FUNC
PyInit_vmtally(void)
{
    return PyModuleDef_Init(&vmt_module_definition);
}
