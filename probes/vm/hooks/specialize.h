// Included by Python/specialize.c: gives its statistics macros a meaning.
#include "vm/specialization.h"

#undef STAT_INC
#define STAT_INC(opcode, outcome) VMTALLY_SPECIALIZER_##outcome(opcode)

#define VMTALLY_SPECIALIZER_success(opcode) \
    VMTALLY_INC(spec, _PyThreadState_GET(), VMTALLY_FAMILY(opcode).success)

#define VMTALLY_SPECIALIZER_failure(opcode)         \
    do {                                            \
        if (VMTALLY_UNLIKELY(_PyVmtally_on.spec)) { \
            _PyVmtally_Failure(opcode);             \
        }                                           \
    } while (0)

#define SPECIALIZATION_FAIL(opcode, kind)           \
    do {                                            \
        if (VMTALLY_UNLIKELY(_PyVmtally_on.spec)) { \
            _PyVmtally_FailureKind(opcode, kind);   \
        }                                           \
    } while (0)
