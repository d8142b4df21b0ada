/* Where each version of CPython keeps the fields that sampling reads. */
#ifndef SAMPLE_OFFSETS_H
#define SAMPLE_OFFSETS_H

#include "sample.h"

/* By field and minor version. For 3.12 an entry is the field's offset. Later versions list their
 * offsets at the start of _PyRuntime, and an entry says where. 0 if the version lacks the field. */
extern const __u32 offsets_table[SAMPLE_FIELD_COUNT][SAMPLE_MINORS];

#endif
