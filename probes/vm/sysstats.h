// What a pystats build and an old -DDXPAIRS build offer in sys.
#ifndef VMTALLY_VM_SYSSTATS_H
#define VMTALLY_VM_SYSSTATS_H

// Obeys -X pystats and PYTHONSTATS.
extern void _PyVmtally_StartSysStats(const PyConfig *config);
extern void _PyVmtally_FinishSysStats(void);

extern PyObject *_PyVmtally_StatsOn(PyObject *sys, PyObject *unused);
extern PyObject *_PyVmtally_StatsOff(PyObject *sys, PyObject *unused);
extern PyObject *_PyVmtally_StatsClear(PyObject *sys, PyObject *unused);
extern PyObject *_PyVmtally_StatsDump(PyObject *sys, PyObject *unused);
extern PyObject *_PyVmtally_GetDXP(PyObject *sys, PyObject *unused);

#endif
