// Included by Python/sysmodule.c: the functions of pystats and DXPAIRS builds.
#include "vm/sysstats.h"

#define VMTALLY_SYS_METHODS                                                   \
    {"_stats_on", _PyVmtally_StatsOn, METH_NOARGS,                            \
     PyDoc_STR("_stats_on($module, /)\n--\n\nStart counting the set 'vm'.")}, \
        {"_stats_off", _PyVmtally_StatsOff, METH_NOARGS,                      \
         PyDoc_STR("_stats_off($module, /)\n--\n\nStop counting.")},          \
        {"_stats_clear", _PyVmtally_StatsClear, METH_NOARGS,                  \
         PyDoc_STR("_stats_clear($module, /)\n--\n\n"                         \
                   "Discard the counts since the last dump.")},               \
        {"_stats_dump", _PyVmtally_StatsDump, METH_NOARGS,                    \
         PyDoc_STR("_stats_dump($module, /)\n--\n\n"                          \
                   "Write the counts out and clear them; False if none.")},   \
        {"getdxp", _PyVmtally_GetDXP, METH_NOARGS,                            \
         PyDoc_STR("getdxp($module, /)\n--\n\n"                               \
                   "Opcode pairs, then opcodes, since the previous call.")},
