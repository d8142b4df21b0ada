#include "Python.h"
#include "opcode.h"
#include "pycore_initconfig.h"
#include "pycore_opcode_metadata.h"
#include "pycore_pystate.h"

#include "consumer.h"
#include "dump.h"
#include "sysstats.h"

#define CPYTHON_DUMP_FOLDER "/tmp/py_stats"

static Consumer stats = {.marks_region = true};
static Consumer dxp;
static bool on_from_start;

static int
print_line(const struct vmt_counter *counter, void *out)
{
    bool per_opcode = strncmp(counter->pystats, "opcode[", 7) == 0;
    if (counter->pystats[0] != '\0' && (counter->value != 0 || !per_opcode)) {
        fprintf(out, "%s: %llu\n", counter->pystats, counter->value);
    }
    return 0;
}

static void
print_dump(FILE *out, void *context)
{
    const Totals *totals = context;
    for (int op = 0; op < VMT_OPCODES; op++) {
        if ((_PyOpcode_Caches[op] && op != JUMP_BACKWARD) ||
            op == BINARY_SLICE || op == STORE_SLICE) {
            fprintf(out, "opcode[%s].specializable : 1\n",
                    _PyOpcode_OpName[op]);
        }
    }
    vmt_counters_visit_all(&vmt_builtin_schema, &totals->counts,
                           &totals->pairs, print_line, out);
}

static int
is_counted(const struct vmt_counter *counter, void *unused)
{
    return counter->value != 0 && counter->pystats[0] != '\0';
}

// Returns whether there was anything to dump, or -1 if there is no memory.
static int
dump(bool at_exit)
{
    Totals *totals = _PyVmtally_Read(&stats, true);
    if (totals == NULL) {
        return -1;
    }
    const char *chosen = _PyVmtally_DumpFolder();
    const char *folder = chosen ? chosen : CPYTHON_DUMP_FOLDER;
    int any = vmt_counters_visit(&vmt_builtin_schema, &totals->counts,
                                 &totals->pairs, is_counted, NULL);
    if (any && _PyVmtally_Dump(folder, ".txt", print_dump, totals,
                               &(DumpFile){""}) < 0) {
        bool absent = errno == ENOENT;
        if (!absent) {
            fprintf(stderr, "vmtally: cannot write to %s: %s\n", folder,
                    strerror(errno));
        }
        if (!absent || !at_exit) {
            print_dump(stderr, totals);
        }
    }
    free(totals);
    return any;
}

PyStatus
_PyVmtally_StartSysStats(const PyConfig *config)
{
    on_from_start = _Py_get_xoption(&config->xoptions, L"pystats") ||
                    _Py_GetEnv(config->use_environment, "PYTHONSTATS");
    if (on_from_start && _PyVmtally_Start(&stats, VMT_WANTS_VM) < 0) {
        return _PyStatus_NO_MEMORY();
    }
    return _PyStatus_OK();
}

void
_PyVmtally_FinishSysStats(void)
{
    if (stats.sum != NULL) {
        dump(true);
    }
    _PyVmtally_FreeConsumer(&stats);
    _PyVmtally_FreeConsumer(&dxp);
}

// Whatever sees sys._stats_on expects this key too, but PyConfig is ABI.
int
_PyVmtally_AddConfigKeys(PyObject *config)
{
    return PyDict_SetItemString(config, "_pystats",
                                on_from_start ? Py_True : Py_False);
}

PyObject *
_PyVmtally_StatsOn(PyObject *sys, PyObject *unused)
{
    if (_PyVmtally_Start(&stats, VMT_WANTS_VM) < 0) {
        return PyErr_NoMemory();
    }
    Py_RETURN_NONE;
}

PyObject *
_PyVmtally_StatsOff(PyObject *sys, PyObject *unused)
{
    _PyVmtally_Stop(&stats);
    Py_RETURN_NONE;
}

// For `vmtally stat --regions`, which obeys clear and dump too.
static void
settle_regions(bool keep)
{
    _PyVmtally_Lock();
    if (_PyVmtally_block != NULL) {
        _PyVmtally_SettleRegions(_PyInterpreterState_GET(), keep);
    }
    _PyVmtally_Unlock();
}

PyObject *
_PyVmtally_StatsClear(PyObject *sys, PyObject *unused)
{
    settle_regions(false);
    _PyVmtally_Clear(&stats);
    Py_RETURN_NONE;
}

PyObject *
_PyVmtally_StatsDump(PyObject *sys, PyObject *unused)
{
    settle_regions(true);
    int any = dump(false);
    return any < 0 ? PyErr_NoMemory() : PyBool_FromLong(any);
}

static PyObject *
counts_as(PyObject *(*convert)(PyObject *), const __u64 *counts, int length)
{
    PyObject *list = PyList_New(length);
    for (int i = 0; list != NULL && i < length; i++) {
        PyObject *count = PyLong_FromUnsignedLongLong(counts[i]);
        if (count == NULL) {
            Py_CLEAR(list);
            break;
        }
        PyList_SET_ITEM(list, i, count);
    }
    if (list != NULL && convert != NULL) {
        Py_SETREF(list, convert(list));
    }
    return list;
}

PyObject *
_PyVmtally_GetDXP(PyObject *sys, PyObject *unused)
{
    Totals *totals = NULL;
    if (_PyVmtally_Start(&dxp, VMT_WANT(OPCODES)) < 0 ||
        (totals = _PyVmtally_Read(&dxp, true)) == NULL) {
        return PyErr_NoMemory();
    }
    __u64 singles[VMT_OPCODES] = {0};
    PyObject *rows = PyList_New(0);
    for (int i = 0; rows != NULL && i <= VMT_OPCODES; i++) {
        const __u64 *counts =
            i < VMT_OPCODES ? totals->pairs.counts[i] : singles;
        PyObject *row = counts_as(NULL, counts, VMT_OPCODES);
        if (row == NULL || PyList_Append(rows, row) < 0) {
            Py_CLEAR(rows);
        }
        Py_XDECREF(row);
        if (i < VMT_OPCODES) {
            _PyVmtally_AddCounts(singles, counts, sizeof(singles), 1);
        }
    }
    free(totals);
    return rows;
}

// Files "spec.LOAD_ATTR.hit" under families["load_attr"]["hit"].
static int
add_to_family(const struct vmt_counter *counter, void *families)
{
    char name[VMT_NAME_LIMIT], field[VMT_NAME_LIMIT];
    if (sscanf(counter->name, "spec.%127[^.].%127s", name, field) != 2 ||
        strchr(field, '.') != NULL) {
        return 0;
    }
    PyObject *family = PyDict_GetItemString(families, name);
    if (family == NULL) {
        return 0;
    }
    PyObject *value = PyLong_FromUnsignedLongLong(counter->value);
    int result = value ? PyDict_SetItemString(family, field, value) : -1;
    Py_XDECREF(value);
    return result;
}

// Enters a new dict for a family under its name in both letter cases.
static int
add_family(PyObject *by_name, PyObject *by_lower, const char *name,
           const struct vmt_family_counts *counts)
{
    char lower[VMT_NAME_LIMIT] = "";
    for (size_t i = 0; name[i] != '\0'; i++) {
        lower[i] = Py_TOLOWER(name[i]);
    }
    PyObject *family = Py_BuildValue(
        "{sN}", "failure_kinds",
        counts_as(PyList_AsTuple, counts->failure_kinds, VMT_FAILURE_KINDS));
    bool added = family != NULL &&
                 PyDict_SetItemString(by_name, name, family) == 0 &&
                 PyDict_SetItemString(by_lower, lower, family) == 0;
    Py_XDECREF(family);
    return added ? 0 : -1;
}

PyObject *
_PyVmtally_SpecializationStats(void)
{
    if (stats.sum == NULL) {
        Py_RETURN_NONE;
    }
    Totals *totals = _PyVmtally_Read(&stats, false);
    if (totals == NULL) {
        return PyErr_NoMemory();
    }
    const struct vmt_schema *schema = &vmt_builtin_schema;
    PyObject *by_name = PyDict_New();
    PyObject *result = by_name ? PyDict_New() : NULL;
    for (int i = 0; result != NULL && i < VMT_FAMILIES; i++) {
        const char *name = schema->opcodes[schema->families[i].opcode].name;
        if (schema->families[i].adaptive &&
            add_family(by_name, result, name, &totals->counts.families[i]) <
                0) {
            Py_CLEAR(result);
        }
    }
    if (result != NULL &&
        vmt_counters_visit_all(schema, &totals->counts, &totals->pairs,
                               add_to_family, by_name) < 0) {
        Py_CLEAR(result);
    }
    Py_XDECREF(by_name);
    free(totals);
    return result;
}
