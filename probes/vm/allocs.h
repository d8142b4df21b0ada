// What the allocators call while bytes are counted. Both return the memory.
#ifndef VMTALLY_VM_ALLOCS_H
#define VMTALLY_VM_ALLOCS_H

#include "pycore_pystate.h"

extern void *_PyVmtally_Allocated(void *memory, size_t size);

// The bytes wait for _PyVmtally_NewObject(), which knows the type.
static inline void *
_PyVmtally_AllocatedForObject(void *memory, size_t size)
{
    PyThreadState *tstate = _PyThreadState_GET();
    if (memory != NULL && tstate != NULL) {
        VMTALLY_THREAD(tstate)->object_bytes = size;
    }
    return memory;
}

#endif
