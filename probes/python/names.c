#include "Python.h"

#include "python/fields.h"
#include "python/names.h"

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

void
vmt_add_name(struct vmt_text_buffer *text, PyObject *object)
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
