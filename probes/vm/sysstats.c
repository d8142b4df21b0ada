#include "Python.h"
#include "opcode.h"
#include "pycore_initconfig.h"
#include "pycore_opcode_metadata.h"
#include "pycore_pystate.h"

#include "runtime/consumer.h"
#include "runtime/dump.h"
#include "runtime/sync.h"
#include "vm/sysstats.h"
#include "vmtally/problems.h"

#define CPYTHON_DUMP_FOLDER "/tmp/py_stats"

static struct vmt_consumer stats = {.marks_region = true};
static struct vmt_consumer dxp;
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
    const struct vmt_totals *totals = context;
    for (int op = 0; op < VMT_OPCODES; op++) {
        if ((_PyOpcode_Caches[op] && op != JUMP_BACKWARD) ||
            op == BINARY_SLICE || op == STORE_SLICE) {
            fprintf(out, "opcode[%s].specializable : 1\n",
                    _PyOpcode_OpName[op]);
        }
    }
#ifdef VMTALLY_REFCOUNTS
    fputs(VMT_OWN_DUMP_KEY ": 1\n", out);
#endif
    vmt_consumer_visit(&stats, totals, VMT_ALL_ZEROS, print_line, out);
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
    struct vmt_totals *totals = vmt_consumer_read(&stats, true);
    if (totals == NULL) {
        return -1;
    }
    const char *chosen = vmt_dump_folder();
    const char *folder = chosen ? chosen : CPYTHON_DUMP_FOLDER;
    int any =
        vmt_consumer_visit(&stats, totals, VMT_NO_ZEROS, is_counted, NULL);
    if (any && vmt_dump(folder, ".txt", print_dump, totals,
                        &(struct vmt_dump_file){""}) < 0) {
        // As in a pystats build, that is no error for CPython's own folder.
        bool absent = errno == ENOENT && chosen == NULL;
        if (!absent) {
            fprintf(stderr, "vmtally: cannot write to %s: %s\n", folder,
                    strerror(errno));
        }
        if (!absent || !at_exit) {
            print_dump(stderr, totals);
        }
    }
    if (stats.lost_counts) {
        fprintf(stderr, "vmtally: warning: process %d " VMT_LACKED_MEMORY "\n",
                getpid());
        stats.lost_counts = false;
    }
    free(totals);
    return any;
}

void
_PyVmtally_StartSysStats(const PyConfig *config)
{
    on_from_start = _Py_get_xoption(&config->xoptions, L"pystats") ||
                    _Py_GetEnv(config->use_environment, "PYTHONSTATS");
    if (on_from_start) {
        vmt_consumer_start(&stats, VMT_WANTS_OF(VMT_WANTS_VM));
    }
}

void
_PyVmtally_FinishSysStats(void)
{
    if (stats.sum != NULL) {
        dump(true);
    }
    vmt_consumer_free(&stats);
    vmt_consumer_free(&dxp);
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
    vmt_consumer_start(&stats, VMT_WANTS_OF(VMT_WANTS_VM));
    Py_RETURN_NONE;
}

PyObject *
_PyVmtally_StatsOff(PyObject *sys, PyObject *unused)
{
    vmt_consumer_stop(&stats);
    Py_RETURN_NONE;
}

// For `vmtally stat --regions`, which obeys clear and dump too.
static void
keep_region_counts(bool keep)
{
    struct vmt_writer *writer = _PyInterpreterState_GET()->vmtally.writer;
    vmt_keep_region_counts(writer, keep);
}

PyObject *
_PyVmtally_StatsClear(PyObject *sys, PyObject *unused)
{
    keep_region_counts(false);
    vmt_consumer_clear(&stats);
    Py_RETURN_NONE;
}

PyObject *
_PyVmtally_StatsDump(PyObject *sys, PyObject *unused)
{
    keep_region_counts(true);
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
    vmt_consumer_start(&dxp, VMT_WANTS_OF(VMT_WANT(OPCODES)));
    struct vmt_totals *totals = vmt_consumer_read(&dxp, true);
    if (totals == NULL) {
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
            vmt_add_counts(singles, counts, sizeof(singles), 1);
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
    struct vmt_totals *totals = vmt_consumer_read(&stats, false);
    if (totals == NULL) {
        return PyErr_NoMemory();
    }
    const struct vmt_layout *layout = &vmt_builtin_layout;
    PyObject *by_name = PyDict_New();
    PyObject *result = by_name ? PyDict_New() : NULL;
    for (uint32_t i = 0; result != NULL && i < layout->families.length; i++) {
        const char *name = vmt_family_name(layout, &layout->families.at[i]);
        if (layout->families.at[i].adaptive &&
            add_family(by_name, result, name, &totals->counts.families[i]) <
                0) {
            Py_CLEAR(result);
        }
    }
    if (result != NULL && vmt_consumer_visit(&stats, totals, VMT_ALL_ZEROS,
                                             add_to_family, by_name) < 0) {
        Py_CLEAR(result);
    }
    Py_XDECREF(by_name);
    free(totals);
    return result;
}
