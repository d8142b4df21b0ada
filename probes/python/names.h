// Python objects as text. Nothing here allocates or raises.
#ifndef VMTALLY_PYTHON_NAMES_H
#define VMTALLY_PYTHON_NAMES_H

#include "runtime/host.h"

// A function's or a class's own name; for other objects, their type's.
extern void vmt_add_name(struct vmt_text_buffer *text, PyObject *object);

#endif
