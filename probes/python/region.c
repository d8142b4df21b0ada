// A task's region is kept in a context variable, so it comes and goes with the
// task, and the tasks that it starts inherit it. Leaving one does not set the
// variable back: a closed region stands for the one that it was entered in.
#include "Python.h"

#include "vmtally/counts.h"

#include "python/host.h"
#include "python/region.h"

static const char capsule_name[] = "vmtally.region";

typedef struct {
    PyObject_HEAD PyObject *name;
    bool per_task;
    bool shared;
    struct vmt_entries entries;
} RegionObject;

struct vmt_region *
vmt_task_region(const struct vmt_interpreter *interpreter)
{
    PyObject *raised = PyErr_GetRaisedException(), *value = NULL;
    PyContextVar_Get(interpreter->task_variable, NULL, &value);
    // The program can find the variable, and set it to anything.
    struct vmt_region *region = PyCapsule_IsValid(value, capsule_name)
                                    ? PyCapsule_GetPointer(value, capsule_name)
                                    : NULL;
    Py_XDECREF(value);
    PyErr_SetRaisedException(raised);
    return region;
}

static void
release_capsule(PyObject *capsule)
{
    vmt_region_release(PyCapsule_GetPointer(capsule, capsule_name));
}

// The variable is never freed. Copying the context makes sure that the thread
// has one, so that setting the variable is not taken for a change of task.
static bool
prepare_context(struct vmt_interpreter *interpreter)
{
    if (interpreter->task_variable == NULL) {
        PyObject *variable = PyContextVar_New(capsule_name, NULL),
                 *none = NULL;
        if (!__atomic_compare_exchange_n(&interpreter->task_variable, &none,
                                         variable, false, __ATOMIC_RELEASE,
                                         __ATOMIC_ACQUIRE)) {
            Py_XDECREF(variable);
        }
    }
    PyObject *copy =
        interpreter->task_variable ? PyContext_CopyCurrent() : NULL;
    Py_XDECREF(copy);
    return copy != NULL;
}

static bool
enter_in_task(struct vmt_interpreter *interpreter, RegionObject *self,
              const char *name)
{
    if (!prepare_context(interpreter) || !vmt_host_lock_regions()) {
        return false;
    }
    if (interpreter->key == NULL) {
        PyObject *variable = interpreter->task_variable;
        vmt_regions_show_variable(
            interpreter, PyInterpreterState_Get(),
            (struct vmt_task_variable){(uintptr_t)variable,
                                       PyObject_Hash(variable),
                                       (uintptr_t)capsule_name});
    }
    struct vmt_region *region = vmt_region_enter_task(&self->entries, name);
    vmt_host_unlock_regions();
    PyObject *capsule =
        region ? PyCapsule_New(region, capsule_name, release_capsule) : NULL;
    if (capsule == NULL) {
        vmt_region_release(region);
        return false;
    }
    PyObject *token = PyContextVar_Set(interpreter->task_variable, capsule);
    Py_DECREF(capsule);
    Py_XDECREF(token);
    return token != NULL;
}

static bool
is_counted(const struct vmt_interpreter *interpreter)
{
    return interpreter && VMT_WANTED(&interpreter->counting, REGION_COUNTS);
}

static PyObject *
region_enter(PyObject *op, PyObject *unused)
{
    RegionObject *self = (RegionObject *)op;
    struct vmt_interpreter *interpreter = vmt_host_interpreter();
    char buffer[VMT_REGION_NAME_SIZE];
    struct vmt_text_buffer name = VMT_TEXT(buffer);
    vmt_host_add_str(&name, self->name);
    if (interpreter != NULL && self->per_task) {
        if (!enter_in_task(interpreter, self, vmt_text_end(&name))) {
            PyErr_Clear();
            vmt_regions_note_loss(interpreter);
        }
    }
    else if (vmt_host_lock_regions()) {
        vmt_region_enter(&self->entries, vmt_text_end(&name), self->shared);
        vmt_host_unlock_regions();
    }
    if (is_counted(interpreter)) {
        vmt_host_add_here(VMT_SLOT(region.entries), 1);
    }
    return Py_NewRef(op);
}

static PyObject *
region_exit(PyObject *op, PyObject *const *args, Py_ssize_t nargs)
{
    RegionObject *self = (RegionObject *)op;
    if (is_counted(vmt_host_interpreter()) && vmt_host_lock_regions()) {
        struct vmt_region_times times = vmt_region_take_times(&self->entries);
        vmt_host_unlock_regions();
        if (times.cpu_ns > 0) {
            vmt_host_add_here(VMT_SLOT(region.cpu_ns), times.cpu_ns);
        }
        if (times.has_wall) {
            vmt_host_add_here(VMT_SLOT(region.wall_ns), times.wall_ns);
            vmt_host_add_here(VMT_SLOT(region.wall_under_10us) +
                                  vmt_bucket_of(times.wall_ns),
                              1);
        }
    }
    if (vmt_host_lock_regions()) {
        vmt_region_exit(&self->entries);
        vmt_host_unlock_regions();
    }
    Py_RETURN_NONE;
}

// Unlike a `with` block, this adds no frame and no line of Python to the
// counts.
static PyObject *
region_run(PyObject *self, PyObject *const *args, Py_ssize_t nargs,
           PyObject *keywords)
{
    if (nargs == 0) {
        PyErr_SetString(PyExc_TypeError, "run() needs a function to call");
        return NULL;
    }
    PyObject *entered = region_enter(self, NULL);
    if (entered == NULL) {
        return NULL;
    }
    PyObject *result =
        PyObject_Vectorcall(args[0], args + 1, (size_t)nargs - 1, keywords);
    PyObject *raised = PyErr_GetRaisedException();
    PyObject *left = region_exit(self, NULL, 0);
    Py_XDECREF(left);
    Py_DECREF(entered);
    PyErr_SetRaisedException(raised);
    return result;
}

static PyObject *
region_new(PyTypeObject *type, PyObject *args, PyObject *kwargs)
{
    static char *keywords[] = {"name", "per_task", "shared", NULL};
    PyObject *name;
    int per_task = 0, shared = 0;
    if (!PyArg_ParseTupleAndKeywords(args, kwargs, "U|$pp:region", keywords,
                                     &name, &per_task, &shared)) {
        return NULL;
    }
    if (per_task && shared) {
        PyErr_SetString(PyExc_ValueError, "a task's region cannot be shared");
        return NULL;
    }
    // An exact str cannot be part of a cycle.
    if ((name = PyUnicode_FromObject(name)) == NULL) {
        return NULL;
    }
    RegionObject *region = PyObject_New(RegionObject, type);
    if (region == NULL) {
        Py_DECREF(name);
        return NULL;
    }
    region->name = name;
    region->per_task = per_task;
    region->shared = shared;
    region->entries = (struct vmt_entries){NULL, NULL};
    return (PyObject *)region;
}

static void
region_dealloc(PyObject *op)
{
    RegionObject *self = (RegionObject *)op;
    PyTypeObject *type = Py_TYPE(op);
    while (self->entries.of_tasks != NULL && vmt_host_lock_regions()) {
        vmt_region_exit(&self->entries);
        vmt_host_unlock_regions();
    }
    Py_DECREF(self->name);
    PyObject_Free(op);
    Py_DECREF(type);
}

static PyMethodDef region_methods[] = {
    {"run", _PyCFunction_CAST(region_run), METH_FASTCALL | METH_KEYWORDS,
     PyDoc_STR("run($self, function, /, *args, **kwargs)\n--\n\n"
               "Call the function inside the region.")},
    {"__enter__", region_enter, METH_NOARGS},
    {"__exit__", _PyCFunction_CAST(region_exit), METH_FASTCALL},
    {NULL},
};

static PyType_Slot region_slots[] = {
    {Py_tp_doc,
     "region(name, *, per_task=False, shared=False)\n--\n\n"
     "Mark a `with` block for --regions and --by region.\n\n"
     "It belongs to the thread, or with per_task to the asyncio task.\n"
     "A shared one also holds the threads that have none of their own."},
    {Py_tp_new, region_new},
    {Py_tp_dealloc, region_dealloc},
    {Py_tp_methods, region_methods},
    {0},
};

PyType_Spec vmt_region_spec = {
    .name = "vmtally.region",
    .basicsize = sizeof(RegionObject),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE,
    .slots = region_slots,
};
