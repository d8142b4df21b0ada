// The class `vmtally.region`.
#ifndef VMTALLY_PYTHON_REGION_H
#define VMTALLY_PYTHON_REGION_H

#include "runtime/regions.h"

extern PyType_Spec vmt_region_spec;

// The last region entered in the calling thread's context, borrowed; or NULL.
// It runs no Python code, allocates nothing and keeps any exception.
extern struct vmt_region *
vmt_task_region(const struct vmt_interpreter *interpreter);

#endif
