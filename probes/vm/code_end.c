// Where vmtally's machine code ends. See vmtally.mk and bpf/sample.bpf.c.
#include "Python.h"

PyAPI_FUNC(void) _PyVmtally_CodeEnd(void);

__attribute__((section(".text"))) void
_PyVmtally_CodeEnd(void)
{
}
