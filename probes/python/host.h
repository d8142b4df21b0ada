// What the code in this folder asks of its host.
#ifndef VMTALLY_PYTHON_HOST_H
#define VMTALLY_PYTHON_HOST_H

#include "runtime/host.h"

// The fields of CPython's objects are read through this, because the agent
// learns the size of an object's header only when it is loaded.
#ifndef VMT_AS
#define VMT_AS(type, object) ((type *)(object))
#endif

// The module `vmtally`, for the host to offer.
extern PyModuleDef vmt_module_definition;

// The last step in making the module. Returns -1 with an exception.
extern int vmt_host_finish_module(PyObject *module);

// The module's `opname`.
extern PyObject *vmt_host_opcode_names(void);

// Where there is no GIL, these let one thread at a time use the module's
// counts. The holder may run Python code, and may lock again.
extern void vmt_host_lock(void);
extern void vmt_host_unlock(void);

// Likewise for entering or leaving a region, which runs none. False if the
// interpreter has no regions, and then nothing is locked.
extern bool vmt_host_lock_regions(void);
extern void vmt_host_unlock_regions(void);

// The calling thread's, or NULL if the host does not count in it.
extern struct vmt_interpreter *vmt_host_interpreter(void);

// Adds to a slot, at whatever Python code the thread is running.
extern void vmt_host_add_here(uint32_t slot, uint64_t weight);

#endif
