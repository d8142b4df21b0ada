// The module `vmtally`.
#ifndef VMTALLY_PYTHON_MODULE_H
#define VMTALLY_PYTHON_MODULE_H

#include "python/host.h"

extern PyModuleDef vmt_module_definition;

#endif
