// The probes of provider `python` for imports and audit events.
// Their strings are copied to the stack, as runtime/fire.c explains.
#include "Python.h"

#include "runtime/host.h"
#include "vm/hooks/dtrace.h"

void
_PyVmtally_Import(PyObject *module, bool done, bool found)
{
    char buffer[1024];
    struct vmt_text_buffer name = VMT_TEXT(buffer);
    vmt_host_add_str(&name, module);
    if (done) {
        vmt_fire_import_done(vmt_text_end(&name), found);
    }
    else {
        vmt_fire_import_start(vmt_text_end(&name));
    }
}

void
_PyVmtally_Audit(const char *event, void *arguments)
{
    char buffer[256];
    struct vmt_text_buffer name = VMT_TEXT(buffer);
    vmt_text_add(&name, event);
    vmt_fire_audit(vmt_text_end(&name), arguments);
}
