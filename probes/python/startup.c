#include "Python.h"
#include "pycore_initconfig.h"
#include "pycore_time.h"

#include "consumer.h"
#include "result.h"
#include "startup.h"
#include "text.h"

static struct {
    Consumer consumer;
    struct vmt_selection *selection;
    char *command;
    char *folder; // made absolute, since the program may change directory
    DumpFile saved;
} run;

// The value of -X name=VALUE, "" for a bare -X name, or NULL.
static const char *
xoption(const PyConfig *config, const wchar_t *name, Text text)
{
    const wchar_t *option = _Py_get_xoption(&config->xoptions, name);
    if (option == NULL) {
        return NULL;
    }
    const wchar_t *value = wcschr(option, L'=');
    _PyVmtally_AddWide(&text, value ? value + 1 : L"");
    return _PyVmtally_EndText(&text);
}

// -X vmtally_by keeps rows that nobody reads. It is there so that the cost of
// keeping them can be measured under valgrind, where no collector can attach.
static int
row_wants(const PyConfig *config, uint32_t *wants)
{
    char buffer[32];
    const char *by = xoption(config, L"vmtally_by", TEXT(buffer));
    *wants = by == NULL                    ? 0
             : strcmp(by, "function") == 0 ? VMT_WANT(BY_FUNCTION)
             : strcmp(by, "line") == 0     ? VMT_WANT(BY_LINE)
                                           : 0;
    return by != NULL && *wants == 0 ? -1 : 0;
}

PyStatus
_PyVmtally_StartFromOptions(const PyConfig *config)
{
    char buffer[VMT_SELECTION_LIMIT + 32], error[512];
    const char *set = xoption(config, L"vmtally", TEXT(buffer));
    if (set == NULL) {
        set = _Py_GetEnv(config->use_environment, "VMTALLY");
        if (set == NULL) {
            return _PyStatus_OK();
        }
    }
    uint32_t rows;
    if (row_wants(config, &rows) < 0) {
        fputs("vmtally: -X vmtally_by takes 'function' or 'line'\n", stderr);
        return _PyStatus_EXIT(2);
    }
    if (vmt_selection_parse(&vmt_builtin_schema, set[0] ? set : DEFAULT_SET,
                            &run.selection, error, sizeof(error)) < 0) {
        fprintf(stderr, "vmtally: %s\n", error);
        return _PyStatus_EXIT(2);
    }
    const char *folder = _PyVmtally_DumpFolder();
    if (folder != NULL) {
        char *here = folder[0] == '/' ? NULL : getcwd(NULL, 0);
        if (asprintf(&run.folder, "%s%s%s", here ? here : "", here ? "/" : "",
                     folder) < 0) {
            run.folder = NULL;
        }
        free(here);
    }
    run.command = _PyVmtally_CommandAsJSON(&config->orig_argv);
    uint32_t wants = vmt_selection_wants(run.selection) | rows;
    if (run.command == NULL || _PyVmtally_Start(&run.consumer, wants) < 0) {
        return _PyStatus_NO_MEMORY();
    }
    return _PyStatus_OK();
}

// The consumer began with the block or soon after, and so does a forked child.
static void
describe_run(Result *result)
{
    PyTime_t now;
    (void)PyTime_MonotonicRaw(&now);
    _PyVmtally_Lock();
    const struct vmt_block *block = _PyVmtally_block;
    result->seconds = (double)(now - (PyTime_t)block->born_ns) / 1e9;
    result->started = time(NULL) - (time_t)result->seconds;
    result->exact = block->failures == 0;
    uint32_t others = VMT_WANTS_INSTRUMENTED & ~run.consumer.wants;
    for (int event = 0; event < VMT_PROBE_EXCEPTION_ORIGIN; event++) {
        result->other_events |=
            others >> event & 1 && block->switched_on[event];
    }
    _PyVmtally_Unlock();
}

static void
write_result(void)
{
    Totals *totals = _PyVmtally_Read(&run.consumer, false);
    if (totals == NULL) {
        fputs("vmtally: there is no memory to write the result\n", stderr);
        return;
    }
    Result result = {totals, run.selection, run.command};
    describe_run(&result);
    if (run.folder == NULL) {
        _PyVmtally_PrintTable(stderr, &result);
    }
    else if (_PyVmtally_Dump(run.folder, ".json", _PyVmtally_PrintJSON,
                             &result, &run.saved) < 0) {
        fprintf(stderr, "vmtally: cannot write to VMTALLY_DIR (%s): %s\n",
                run.folder, strerror(errno));
        _PyVmtally_PrintTable(stderr, &result);
    }
    free(totals);
}

void
_PyVmtally_SaveFromOptions(void)
{
    if (run.consumer.on && run.folder != NULL) {
        write_result();
    }
}

void
_PyVmtally_FinishFromOptions(void)
{
    if (run.consumer.on) {
        write_result();
    }
    _PyVmtally_FreeConsumer(&run.consumer);
    vmt_selection_free(run.selection);
    free(run.command);
    free(run.folder);
    memset(&run, 0, sizeof(run));
}

void
_PyVmtally_UnsaveFromOptions(void)
{
    if (run.saved.name[0] != '\0') {
        _PyVmtally_RemoveDump(run.folder, &run.saved);
    }
}
