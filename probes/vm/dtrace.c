// The probes of provider `python`, which CPython has under --with-dtrace.
// Their strings are copied to the stack, as runtime/fire.c explains.
#include "Python.h"

#include "runtime/wants.h"
#include "vm/hits.h"
#include "vm/hooks/dtrace.h"

static Py_NO_INLINE void
fire_place(const Hit *hit, vmt_place_probe *probe)
{
    char file_bytes[1024], name_bytes[512];
    struct vmt_text_buffer file = VMT_TEXT(file_bytes);
    struct vmt_text_buffer name = VMT_TEXT(name_bytes);
    vmt_host_add_file(hit, &file);
    vmt_host_add_str(&name, ((PyCodeObject *)hit->code)->co_name);
    probe(vmt_text_end(&file), vmt_text_end(&name), vmt_host_line(hit));
}

void
_PyVmtally_FireLegacy(const Hit *hit, int event)
{
    uint32_t bit = 1U << event;
    if (!PyCode_Check(hit->code)) {
        return;
    }
    if (bit & VMT_EVENTS_OF_FUNCTION_ENTRY &&
        vmt_raised(VMT_SEMAPHORE_FUNCTION_ENTRY)) {
        fire_place(hit, vmt_fire_function__entry);
    }
    else if (bit & VMT_EVENTS_OF_FUNCTION_RETURN &&
             vmt_raised(VMT_SEMAPHORE_FUNCTION_RETURN)) {
        fire_place(hit, vmt_fire_function__return);
    }
    else if (bit == VMT_WANT(LINE) && vmt_raised(VMT_SEMAPHORE_LINE)) {
        fire_place(hit, vmt_fire_line);
    }
}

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
