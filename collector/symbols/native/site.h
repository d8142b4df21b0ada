/* What a library says of one address in its code. */
#ifndef SYMBOLS_NATIVE_SITE_H
#define SYMBOLS_NATIVE_SITE_H

#include <stdbool.h>
#include <stdint.h>

#include "native_records.h"

#define EVAL_LOOP "_PyEval_EvalFrameDefault"
#define UNKNOWN_FUNCTION "[unknown]"
#define FUNCTION_NAME_SIZE 160

/* What a rule can start from, beside a register. The CFA is the caller's stack pointer. */
enum { BASE_CFA = REGISTERS, BASE_ZERO, BASE_UNKNOWN };

/* How to get one of the caller's values: `base` + `offset`, or the word there + `addend`. */
struct rule {
    uint8_t base;
    bool loads;
    int16_t addend;
    int32_t offset;
};

struct site {
    bool is_interpreter; /* the library holds CPython */
    bool has_rules;
    bool is_signal; /* the caller has been interrupted, and has made no call */
    struct rule cfa;
    struct rule registers[REGISTERS];
    char function[FUNCTION_NAME_SIZE]; /* without a symbol, its address in the library */
};

#endif
