#include "Python.h"

#include "text.h"

#define CUT_FORMAT "\xe2\x80\xa6#%08x"
#define CUT_SIZE sizeof("\xe2\x80\xa6#01234567")

static void
add(Text *text, const char *bytes, size_t size)
{
    size_t fits = Py_MIN(size, text->size - 1 - text->length);
    memcpy(text->bytes + text->length, bytes, fits);
    text->length += fits;
    if (fits < size) {
        text->cut = true;
        text->hash = _PyVmtally_Hash(text->hash, bytes + fits, size - fits);
    }
}

static void
add_character(Text *text, Py_UCS4 ch)
{
    char bytes[12];
    int size;
    if (ch == 0 || Py_UNICODE_IS_SURROGATE(ch)) {
        size = snprintf(bytes, sizeof(bytes), ch ? "\\u%04x" : "\\x%02x", ch);
    }
    else if (ch < 0x80) {
        size = 1;
        bytes[0] = (char)ch;
    }
    else {
        size = ch < 0x800 ? 2 : ch < 0x10000 ? 3 : 4;
        for (int i = size - 1; i > 0; i--, ch >>= 6) {
            bytes[i] = (char)(0x80 | (ch & 0x3f));
        }
        bytes[0] = (char)(0xff00 >> size | ch);
    }
    add(text, bytes, size);
}

void
_PyVmtally_AddBytes(Text *text, const char *utf8)
{
    add(text, utf8, strlen(utf8));
}

void
_PyVmtally_AddStr(Text *text, PyObject *str)
{
    Py_ssize_t length = PyUnicode_GET_LENGTH(str);
    const void *data = PyUnicode_DATA(str);
    if (PyUnicode_IS_ASCII(str) && memchr(data, 0, length) == NULL) {
        add(text, data, length);
        return;
    }
    for (Py_ssize_t i = 0; i < length; i++) {
        add_character(text, PyUnicode_READ(PyUnicode_KIND(str), data, i));
    }
}

void
_PyVmtally_AddWide(Text *text, const wchar_t *wide)
{
    for (; *wide; wide++) {
        add_character(text, *wide);
    }
}

static void
add_method(Text *text, PyTypeObject *type, const char *name)
{
    if (type != NULL) {
        _PyVmtally_AddBytes(text, type->tp_name);
        _PyVmtally_AddBytes(text, ".");
    }
    _PyVmtally_AddBytes(text, name);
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
_PyVmtally_AddName(Text *text, PyObject *object)
{
    if (PyMethod_Check(object)) {
        object = PyMethod_GET_FUNCTION(object);
    }
    if (PyFunction_Check(object)) {
        _PyVmtally_AddStr(text, ((PyFunctionObject *)object)->func_qualname);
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
        _PyVmtally_AddBytes(text, ((PyTypeObject *)object)->tp_name);
    }
    else {
        _PyVmtally_AddBytes(text, Py_TYPE(object)->tp_name);
    }
}

const char *
_PyVmtally_EndText(Text *text)
{
    if (text->cut) {
        size_t keep = text->size - CUT_SIZE;
        while (keep > 0 && (text->bytes[keep] & 0xc0) == 0x80) {
            keep--;
        }
        uint32_t hash = _PyVmtally_Hash(text->hash, text->bytes + keep,
                                        text->length - keep);
        text->length =
            keep + snprintf(text->bytes + keep, CUT_SIZE, CUT_FORMAT, hash);
    }
    text->bytes[text->length] = '\0';
    return text->bytes;
}
