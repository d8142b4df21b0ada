// Shared code reads the fields of CPython's objects through VMT_AS(), because
// the agent learns the size of an object's header only when it is loaded.
#ifndef VMTALLY_PYTHON_FIELDS_H
#define VMTALLY_PYTHON_FIELDS_H

#ifndef VMT_AS
#define VMT_AS(type, object) ((type *)(object))
#endif

#endif
