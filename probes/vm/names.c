#include "Python.h"

#include "vm/names.h"

void
vmt_host_add_str(struct vmt_text_buffer *text, PyObject *str)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(str);
    const void *data = PyUnicode_DATA(str);
    if (PyUnicode_IS_ASCII(str) && memchr(data, 0, length) == NULL) {
        vmt_text_add_bytes(text, data, length);
        return;
    }
    for (Py_ssize_t i = 0; i < length; i++) {
        vmt_text_add_character(text,
                               PyUnicode_READ(PyUnicode_KIND(str), data, i));
    }
}

static void
add_method(struct vmt_text_buffer *text, PyTypeObject *type, const char *name)
{
    if (type != NULL) {
        vmt_text_add(text, type->tp_name);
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
_PyVmtally_AddName(struct vmt_text_buffer *text, PyObject *object)
{
    if (PyMethod_Check(object)) {
        object = PyMethod_GET_FUNCTION(object);
    }
    if (PyFunction_Check(object)) {
        vmt_host_add_str(text, ((PyFunctionObject *)object)->func_qualname);
    }
    else if (PyCFunction_Check(object)) {
        PyCFunctionObject *builtin = (PyCFunctionObject *)object;
        add_method(text, class_of_builtin(builtin->m_self),
                   builtin->m_ml->ml_name);
    }
    else if (Py_IS_TYPE(object, &PyMethodDescr_Type)) {
        add_method(text, PyDescr_TYPE(object),
                   ((PyMethodDescrObject *)object)->d_method->ml_name);
    }
    else if (PyType_Check(object)) {
        vmt_text_add(text, ((PyTypeObject *)object)->tp_name);
    }
    else {
        vmt_text_add(text, Py_TYPE(object)->tp_name);
    }
}
