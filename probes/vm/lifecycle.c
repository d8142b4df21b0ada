// Start-up, fork, exec and exit: each process counts from zero, and its last
// counts reach the collector before its memory goes.
#include "Python.h"
#include "pycore_ceval.h"
#include "pycore_initconfig.h"
#include "pycore_pystate.h"

#include "python/lines.h"
#include "python/startup.h"
#include "runtime/consumer.h"
#include "runtime/handover.h"
#include "runtime/regions.h"
#include "runtime/sync.h"
#include "vm/gil.h"
#include "vm/switches.h"
#include "vm/sync.h"
#include "vm/sysstats.h"
#include "vmtally/selection.h"

#include <pthread.h>

// Runs after every fork(), also one that CPython is not told about. Such a
// child announces itself if it goes on to run Python code.
static void
renew_in_child(void)
{
    PyThreadState *tstate = _PyThreadState_GET();
    vmt_after_fork();
    vmt_consumers_zero();
    if (vmt_block != NULL && tstate != NULL) {
        _Py_set_eval_breaker_bit(tstate, _PY_VMTALLY_SYNC_BIT);
    }
}

static void
watch_forks(void)
{
    pthread_atfork(NULL, NULL, renew_in_child);
}

static void
name_script(const PyConfig *config)
{
    // How multiprocessing starts the processes that it does not fork.
    static const wchar_t worker[] = L"from multiprocessing.";
    const wchar_t *command = config->run_command;
    const wchar_t *name = command                ? L"-c"
                          : config->run_module   ? config->run_module
                          : config->run_filename ? config->run_filename
                                                 : L"-";
    char buffer[VMT_TEXT_LIMIT];
    struct vmt_text_buffer text = VMT_TEXT(buffer);
    vmt_text_add_wide(&text, name);
    vmt_describe_process(PY_VERSION, vmt_text_end(&text),
                         command && wcsstr(command, worker) != NULL);
}

static bool
is_agent_folder(const wchar_t *entry, size_t length)
{
    static const wchar_t name[] = L"/agent";
    const size_t name_length = Py_ARRAY_LENGTH(name) - 1;
    if (length < name_length ||
        wmemcmp(entry + length - name_length, name, name_length) != 0) {
        return false;
    }
    char buffer[PATH_MAX];
    struct vmt_text_buffer path = VMT_TEXT(buffer);
    for (size_t i = 0; i < length; i++) {
        vmt_text_add_character(&path, entry[i]);
    }
    vmt_text_add(&path, "/vmtally.so");
    struct stat status;
    return stat(vmt_text_end(&path), &status) == 0;
}

// A collector puts the agent on a command's PYTHONPATH, for the stock
// interpreters in its tree. We have no use for it, and importing from there
// would add to the counts.
static void
pass_over_agent(wchar_t *path)
{
    // A launcher may have put other entries before it.
    for (wchar_t *entry = path; entry != NULL && *entry != L'\0';) {
        size_t length = wcscspn(entry, L":");
        wchar_t *rest = entry + length + (entry[length] == L':');
        if (!is_agent_folder(entry, length)) {
            entry = rest;
            continue;
        }
        // The last one takes its colon along, or an empty entry would be left.
        entry -= entry > path && entry[length] == L'\0';
        wmemmove(entry, rest, wcslen(rest) + 1);
    }
}

// The value of -X name=VALUE, "" for a bare -X name, or NULL.
static const char *
xoption(const PyConfig *config, const wchar_t *name,
        struct vmt_text_buffer text)
{
    const wchar_t *option = _Py_get_xoption(&config->xoptions, name);
    if (option == NULL) {
        return NULL;
    }
    const wchar_t *value = wcschr(option, L'=');
    vmt_text_add_wide(&text, value ? value + 1 : L"");
    return vmt_text_end(&text);
}

static int
start_from_options(const PyConfig *config)
{
    char set_bytes[VMT_SELECTION_LIMIT + 32], by_bytes[32];
    const char *set = xoption(config, L"vmtally", VMT_TEXT(set_bytes));
    if (set == NULL) {
        set = _Py_GetEnv(config->use_environment, "VMTALLY");
    }
    if (set == NULL) {
        return 0;
    }
    return vmt_startup_begin(
        set, xoption(config, L"vmtally_by", VMT_TEXT(by_bytes)),
        config->orig_argv.length, config->orig_argv.items);
}

PyStatus
_PyVmtally_InitInterp(PyThreadState *tstate)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);

    if (!_Py_IsMainInterpreter(tstate->interp)) {
        _PyVmtally_Sync(tstate);
        return _PyStatus_OK();
    }
    const PyConfig *config = &tstate->interp->config;
    pass_over_agent(config->pythonpath_env);
    name_script(config);
    _PyVmtally_Announce(tstate);
    if (start_from_options(config) < 0) {
        return _PyStatus_EXIT(2);
    }
    _PyVmtally_StartSysStats(config);
    return _PyStatus_OK();
}

void
_PyVmtally_FiniInterp(PyInterpreterState *interp)
{
    vmt_regions_forget(&interp->vmtally.shared);
    if (interp == &_PyRuntime._main_interpreter) {
        vmt_startup_finish();
        _PyVmtally_FinishSysStats();
        vmt_consumers_stop();
        _PyVmtally_SampleAllocators(false);
    }
    vmt_lines_forget(&interp->vmtally.lines);
    vmt_update_writer(&interp->vmtally.writer, NULL);
    vmt_leave(&interp->vmtally.shared);
}

void
_PyVmtally_EndThread(PyThreadState *tstate)
{
    VMTALLY_IF_GIL(_PyVmtally_DropsGIL(tstate));
    vmt_regions_end_thread(&VMTALLY_THREAD(tstate)->region_state);
}

void
_PyVmtally_BeforeExit(void)
{
    VMTALLY_IF_GIL(_PyVmtally_KeepsGIL(_PyThreadState_GET()));
    vmt_startup_finish();
    vmt_flush(VMT_FLUSH_FINAL);
}

void
_PyVmtally_BeforeExec(void)
{
    VMTALLY_IF_GIL(_PyVmtally_KeepsGIL(_PyThreadState_GET()));
    vmt_startup_save();
    vmt_flush(VMT_FLUSH_FINAL);
}

void
_PyVmtally_ExecFailed(void)
{
    int saved_errno = errno;
    vmt_startup_unsave();
    vmt_flush(VMT_FLUSH_CHANGE);
    errno = saved_errno;
}

// For exit() without Py_Finalize(). It takes no lock, because exit() may come
// from a signal handler; at worst BPF fails to read a block that was just
// freed.
__attribute__((destructor)) static void
flush_at_exit(void)
{
    if (vmt_block != NULL) {
        vmt_hand_over(VMT_FLUSH_FINAL);
    }
}
