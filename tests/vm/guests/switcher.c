/* The least that a stack switcher for CPython must do, as greenlet and fibers do it.
 * Stack().start(f) runs f() on a second stack, and Stack().switch() goes to the other of the two.
 * With -DGR_FRAME it shows the suspended frames, as only greenlet does.
 */
#include <Python.h>
#include <ucontext.h>

#if PY_VERSION_HEX < 0x030d0000
#define FRAME cframe
#else
#define FRAME current_frame
#endif

static struct stack {
    ucontext_t registers;
    PyThreadState state;
} stacks[2];

static int running;
static PyObject *function;
static PyFrameObject *suspended;

static void copy_state(PyThreadState *to, const PyThreadState *from)
{
    to->FRAME = from->FRAME;
    to->datastack_chunk = from->datastack_chunk;
    to->datastack_top = from->datastack_top;
    to->datastack_limit = from->datastack_limit;
}

static PyObject *switch_stacks(PyObject *self, PyObject *unused)
{
    struct stack *from = &stacks[running], *to = &stacks[running ^= 1];

    Py_XSETREF(suspended, PyThreadState_GetFrame(PyThreadState_Get()));
    copy_state(&from->state, PyThreadState_Get());
    copy_state(PyThreadState_Get(), &to->state);
    swapcontext(&from->registers, &to->registers);
    return Py_NewRef(Py_None);
}

static void run(void)
{
    PyObject_CallNoArgs(function);
    abort();
}

static PyObject *start(PyObject *self, PyObject *argument)
{
    static char memory[1 << 20];

    function = Py_NewRef(argument);
#if PY_VERSION_HEX < 0x030d0000
    stacks[1].state.cframe = &PyThreadState_Get()->root_cframe;
#endif
    getcontext(&stacks[1].registers);
    stacks[1].registers.uc_stack = (stack_t){.ss_sp = memory, .ss_size = sizeof(memory)};
    makecontext(&stacks[1].registers, run, 0);
    return switch_stacks(self, NULL);
}

__attribute__((unused)) static PyObject *get_frame(PyObject *self, void *unused)
{
    return Py_NewRef(suspended ? (PyObject *)suspended : Py_None);
}

static int is_gc(PyObject *self)
{
    return 1;
}

static int traverse(PyObject *self, visitproc visit, void *context)
{
    return 0;
}

PyMODINIT_FUNC PyInit_switcher(void)
{
    static PyMethodDef methods[] = {
        {"start", start, METH_O}, {"switch", switch_stacks, METH_NOARGS}, {0}};
    static PyGetSetDef getters[] = {
#ifdef GR_FRAME
        {"gr_frame", get_frame},
#endif
        {0}};
    static PyType_Slot slots[] = {{Py_tp_methods, methods},
                                  {Py_tp_getset, getters},
                                  {Py_tp_is_gc, is_gc},
                                  {Py_tp_traverse, traverse},
                                  {0}};
    static PyType_Spec spec = {"switcher.Stack", .flags = Py_TPFLAGS_HAVE_GC, .slots = slots};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "switcher"};
    PyObject *module = PyModule_Create(&definition);

    PyModule_AddObject(module, "Stack", PyType_FromSpec(&spec));
#ifdef Py_GIL_DISABLED
    PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
    return module;
}
