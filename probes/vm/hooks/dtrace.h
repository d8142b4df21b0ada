// Stands in for Include/pydtrace.h, so that CPython's GC, import and audit
// probes need no dtrace tool and obey the same rules as ours.
#ifndef VMTALLY_HOOKS_DTRACE_H
#define VMTALLY_HOOKS_DTRACE_H

#include "runtime/probes.h"

extern void _PyVmtally_Import(PyObject *module, bool done, bool found);
extern void _PyVmtally_Audit(const char *event, void *arguments);

#define VMTALLY_ENABLED(ID) VMTALLY_UNLIKELY(vmt_raised(VMT_SEMAPHORE_##ID))

#define PyDTrace_GC_START_ENABLED() VMTALLY_ENABLED(GC_START)
#define PyDTrace_GC_START vmt_fire_gc_start
#define PyDTrace_GC_DONE_ENABLED() VMTALLY_ENABLED(GC_DONE)
#define PyDTrace_GC_DONE vmt_fire_gc_done
#define PyDTrace_AUDIT_ENABLED() VMTALLY_ENABLED(AUDIT)
#define PyDTrace_AUDIT _PyVmtally_Audit

// import.c passes PyUnicode_AsUTF8(abs_name), which can raise. These leave it
// unevaluated and take abs_name itself.
#define PyDTrace_IMPORT_FIND_LOAD_START_ENABLED() VMTALLY_ENABLED(IMPORT_START)
#define PyDTrace_IMPORT_FIND_LOAD_START(utf8) \
    _PyVmtally_Import(abs_name, false, false)
#define PyDTrace_IMPORT_FIND_LOAD_DONE_ENABLED() VMTALLY_ENABLED(IMPORT_DONE)
#define PyDTrace_IMPORT_FIND_LOAD_DONE(utf8, found) \
    _PyVmtally_Import(abs_name, true, found)

#endif
