// Start-up, fork, exec and exit: each process counts from zero, and its last
// counts reach the collector before its memory goes.
#include "Python.h"
#include "pycore_initconfig.h"
#include "pycore_pystate.h"

#include "block.h"
#include "consumer.h"
#include "probes.h"
#include "regions.h"
#include "startup.h"
#include "sync.h"
#include "sysstats.h"
#include "text.h"

#include <pthread.h>

// Runs after every fork(), also one that CPython is not told about.
static void
renew_in_child(void)
{
    if (_PyVmtally_block != NULL) {
        _PyVmtally_RenewBlock();
        _PyVmtally_AnnounceSoon();
    }
    _PyVmtally_RenewConsumers();
    _PyVmtally_Unlock();
}

static void
watch_forks(void)
{
    pthread_atfork(_PyVmtally_Lock, _PyVmtally_Unlock, renew_in_child);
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
    Text text = TEXT(buffer);
    _PyVmtally_AddWide(&text, name);
    _PyVmtally_SetScript(_PyVmtally_EndText(&text),
                         command && wcsstr(command, worker) != NULL);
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
    name_script(config);
    _PyVmtally_Announce(tstate);
    PyStatus status = _PyVmtally_StartFromOptions(config);
    if (_PyStatus_EXCEPTION(status)) {
        return status;
    }
    return _PyVmtally_StartSysStats(config);
}

void
_PyVmtally_FiniInterp(PyInterpreterState *interp)
{
    _PyVmtally_ForgetRegions(interp);
    if (interp == &_PyRuntime._main_interpreter) {
        _PyVmtally_FinishFromOptions();
        _PyVmtally_FinishSysStats();
        _PyVmtally_StopConsumers();
    }
    _PyVmtally_Leave(interp);
}

void
_PyVmtally_AfterFork(PyThreadState *tstate)
{
    // Semaphores raised for the parent alone drop when their probe fires here.
    _PyVmtally_FireSelectors();
    _PyVmtally_Announce(tstate);
}

void
_PyVmtally_BeforeExit(void)
{
    _PyVmtally_FinishFromOptions();
    _PyVmtally_Flush(VMT_FLUSH_FINAL);
}

void
_PyVmtally_BeforeExec(void)
{
    _PyVmtally_SaveFromOptions();
    _PyVmtally_Flush(VMT_FLUSH_FINAL);
}

void
_PyVmtally_ExecFailed(void)
{
    int saved_errno = errno;
    _PyVmtally_UnsaveFromOptions();
    _PyVmtally_Flush(VMT_FLUSH_CHANGE);
    errno = saved_errno;
}

// For exit() without Py_Finalize(). It takes no lock, because exit() may come
// from a signal handler; at worst BPF fails to read a block that was just
// freed.
__attribute__((destructor)) static void
flush_at_exit(void)
{
    if (_PyVmtally_block != NULL) {
        _PyVmtally_FireFlush(_PyVmtally_block, VMT_FLUSH_FINAL);
    }
}
