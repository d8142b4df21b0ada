#include "agent/replace.h"

#include "agent/state.h"

static PyMethodDef *find_definition(const char *module, const char *name)
{
    /* `sys` has no function that sets it up. */
    PyObject *made = strcmp(module, "sys") == 0 ? Py_NewRef(interp_loaded_module(module))
                                                : interp_init_builtin(module);
    bool is_module = made && PyModule_Check(made);
    void *definition = is_module ? (void *)PyModule_GetDef(made) : made;
    PyMethodDef *method = definition ? VMT_AS(PyModuleDef, definition)->m_methods : NULL;

    while (method && method->ml_name && strcmp(method->ml_name, name) != 0)
        method++;
    if (is_module)
        Py_DECREF(made);
    PyErr_Clear();
    return method && method->ml_name ? method : NULL;
}

void replace_add_users(struct replacement *replacement, int change)
{
    replacement->users += change;
    if (change > 0 && !replacement->definition && replacement->module)
        replacement->definition = find_definition(replacement->module, replacement->name);
    if (!change || !replacement->definition)
        return;
    if (!replacement->original)
        replacement->original = replacement->definition->ml_meth;
    VMT_PUBLISH(replacement->definition->ml_meth,
                replacement->users ? replacement->ours : replacement->original);
}
