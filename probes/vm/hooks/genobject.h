// Included by Objects/genobject.c. Later releases close a suspended generator
// without running it only if no tool listens for PY_UNWIND. We count as one.
#define _PyEval_NoToolsForUnwind(tstate) \
    (_PyEval_NoToolsForUnwind(tstate) && \
     !(VMTALLY_THREAD(tstate)->watched & VMT_WANT(PY_UNWIND)))
