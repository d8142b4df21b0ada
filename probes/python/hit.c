// Puts a hit into words for the runtime.
#include "Python.h"

#include "python/hit.h"
#include "runtime/wants.h"

static void
add_type(struct vmt_text_buffer *text, PyTypeObject *type)
{
    vmt_text_add(text, VMT_AS(PyTypeObject, type)->tp_name);
}

static void
add_method(struct vmt_text_buffer *text, PyTypeObject *type, const char *name)
{
    if (type != NULL) {
        add_type(text, type);
        vmt_text_add(text, ".");
    }
    vmt_text_add(text, name);
}

static PyTypeObject *
class_of_builtin(PyObject *self)
{
    if (self == NULL || PyModule_Check(self)) {
        return NULL;
    }
    return PyType_Check(self) ? (PyTypeObject *)self : Py_TYPE(self);
}

// A function's or a class's own name; for other objects, their type's.
static void
add_name(struct vmt_text_buffer *text, PyObject *object)
{
    if (PyMethod_Check(object)) {
        object = VMT_AS(PyMethodObject, object)->im_func;
    }
    if (PyFunction_Check(object)) {
        vmt_host_add_str(text,
                         VMT_AS(PyFunctionObject, object)->func_qualname);
    }
    else if (PyCFunction_Check(object)) {
        PyCFunctionObject *builtin = VMT_AS(PyCFunctionObject, object);
        add_method(text, class_of_builtin(builtin->m_self),
                   builtin->m_ml->ml_name);
    }
    else if (Py_IS_TYPE(object, &PyMethodDescr_Type)) {
        add_method(text, VMT_AS(PyDescrObject, object)->d_type,
                   VMT_AS(PyMethodDescrObject, object)->d_method->ml_name);
    }
    else if (PyType_Check(object)) {
        add_type(text, (PyTypeObject *)object);
    }
    else {
        add_type(text, Py_TYPE(object));
    }
}

bool
vmt_host_has_code(const struct vmt_hit *hit)
{
    return hit->code != NULL;
}

int
vmt_host_first_line(const struct vmt_hit *hit)
{
    return vmt_hit_code(hit) ? vmt_hit_code(hit)->co_firstlineno : 0;
}

void
vmt_host_add_file(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (vmt_hit_code(hit) != NULL) {
        vmt_host_add_str(text, vmt_hit_code(hit)->co_filename);
    }
    else if (hit->code != NULL) {
        vmt_text_add(text, "<extension>");
    }
}

void
vmt_host_add_function(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (vmt_hit_code(hit) != NULL) {
        vmt_host_add_str(text, vmt_hit_code(hit)->co_qualname);
    }
    else if (hit->code != NULL) {
        add_name(text, hit->code);
    }
}

void
vmt_host_add_detail(const struct vmt_hit *hit, struct vmt_text_buffer *text)
{
    if (hit->label != NULL) {
        vmt_text_add(text, hit->label);
    }
    if (hit->suffix != NULL) {
        vmt_text_add(text, ".");
        vmt_text_add(text, hit->suffix);
    }
    if (hit->subject != NULL) {
        vmt_text_add(text, hit->label != NULL ? " " : "");
        if (hit->subject_is_key && PyUnicode_Check(hit->subject)) {
            vmt_host_add_str(text, hit->subject);
        }
        else {
            add_name(text, hit->subject);
        }
    }
}

// The strings are copied to the stack, as runtime/fire.c explains.
static __attribute__((noinline)) void
fire_place(const struct vmt_hit *hit, vmt_place_probe *probe)
{
    char file_bytes[1024], name_bytes[512];
    struct vmt_text_buffer file = VMT_TEXT(file_bytes);
    struct vmt_text_buffer name = VMT_TEXT(name_bytes);
    vmt_host_add_file(hit, &file);
    vmt_host_add_str(&name, vmt_hit_code(hit)->co_name);
    probe(vmt_text_end(&file), vmt_text_end(&name), vmt_host_line(hit));
}

void
vmt_hit_fire_python(const struct vmt_hit *hit, int event)
{
    uint32_t bit = 1U << event;
    if (vmt_hit_code(hit) == NULL) {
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
