#include "agent/options.h"

#include <fcntl.h>
#include <limits.h>

#include <vmtally/selection.h>

#include "agent/abi.h"
#include "python/host.h"
#include "python/startup.h"
#include "runtime/sync.h"

static bool described, started;

void options_describe_program(void)
{
    static char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s", vmt_object_at(Py_GetVersion).dlpi_name);
    if (path[0] || readlinkat(AT_FDCWD, "/proc/self/exe", path, sizeof(path) - 1) > 0)
        vmt_describe_program(path);
}

/* The structure differs in every version, and sys.argv may have been changed. */
static PyObject *read_config(void)
{
    PyObject *config = _PyConfig_AsDict(_Py_GetConfig());

    PyErr_Clear();
    return config;
}

/* NULL unless the item is a str. */
static const char *text_of(PyObject *dict, const char *key, struct vmt_text_buffer text)
{
    PyObject *value = dict && PyDict_Check(dict) ? PyDict_GetItemString(dict, key) : NULL;

    if (!value || !PyUnicode_Check(value))
        return NULL;
    vmt_host_add_str(&text, value);
    return vmt_text_end(&text);
}

void options_describe_process(void)
{
    static char buffer[VMT_TEXT_LIMIT]; /* guarded by the host's lock */
    const char *command, *script;
    char version[sizeof(vmt_block->python)];
    PyObject *config;
    bool is_worker;

    if (described)
        return;
    described = true;
    config = read_config();
    command = text_of(config, "run_command", VMT_TEXT(buffer));
    /* How multiprocessing starts the processes that it does not fork. */
    is_worker = command && strstr(command, "from multiprocessing.");
    script = command ? "-c" : text_of(config, "run_module", VMT_TEXT(buffer));
    if (!script)
        script = text_of(config, "run_filename", VMT_TEXT(buffer));
    snprintf(version, sizeof(version), "%.*s%s", (int)strcspn(Py_GetVersion(), " "),
             Py_GetVersion(), abi_is_free_threaded() ? "t" : "");
    vmt_describe_process(version, script ? script : "-", is_worker);
    Py_XDECREF(config);
}

void options_forget_process(void)
{
    described = started = false;
}

/* The value of -X name=VALUE, "" for a bare -X name, or NULL. */
static const char *xoption(const char *name, struct vmt_text_buffer text)
{
    PyObject *options = PySys_GetObject("_xoptions");
    const char *value = text_of(options, name, text);

    if (!value && options && PyDict_Check(options) && PyDict_GetItemString(options, name))
        return "";
    return value;
}

static bool ignores_environment(void)
{
    PyObject *flags = PySys_GetObject("flags");
    PyObject *flag = flags ? PyObject_GetAttrString(flags, "ignore_environment") : NULL;
    bool ignores = flag && PyLong_AsLong(flag) > 0;

    Py_XDECREF(flag);
    PyErr_Clear();
    return ignores;
}

static int begin(const char *set, const char *by)
{
    PyObject *words = PySys_GetObject("orig_argv");
    size_t count = words && PyList_Check(words) ? (size_t)Py_SIZE(words) : 0, converted = 0;
    wchar_t **argv = calloc(count + 1, sizeof(*argv));
    int err;

    for (; argv && converted < count; converted++) {
        PyObject *word = PySequence_GetItem(words, (Py_ssize_t)converted);

        argv[converted] = word ? PyUnicode_AsWideCharString(word, NULL) : NULL;
        Py_XDECREF(word);
        if (!argv[converted])
            break;
    }
    PyErr_Clear();
    err = vmt_startup_begin(set, by, converted, argv);
    while (converted)
        PyMem_Free(argv[--converted]);
    free((void *)argv);
    return err;
}

int options_start_counting(void)
{
    char set_bytes[VMT_SELECTION_LIMIT + 32], by_bytes[32];
    const char *set;

    if (started || PyInterpreterState_Get() != PyInterpreterState_Main())
        return 0;
    started = true;
    set = xoption("vmtally", VMT_TEXT(set_bytes));
    if (!set) {
        set = getenv("VMTALLY");
        if (!set || !set[0] || ignores_environment())
            return 0;
    }
    return begin(set, xoption("vmtally_by", VMT_TEXT(by_bytes)));
}
