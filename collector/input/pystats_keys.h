/* From pystats' keys to our counters. */
#ifndef INPUT_PYSTATS_KEYS_H
#define INPUT_PYSTATS_KEYS_H

#include "input/failure_kinds.h"
#include "input/fault.h"
#include "model/result.h"

struct pystats_keys {
    struct result *result;
    struct fault *fault;
    struct result *pending;     /* values by key, for keys whose meaning depends on others */
    bool is_other_python;       /* an opcode is unknown, so numbered failure kinds are too */
    struct failure_kinds kinds; /* unless a summary names them */
};

struct pystats_keys pystats_keys_start(struct result *result, struct fault *fault);

/* The key is shorter than VMT_NAME_LIMIT, and has no blanks around it. */
void pystats_keys_add(struct pystats_keys *keys, const char *key, uint64_t value);

/* Completes the result, unless there was a fault, and releases `keys`. */
void pystats_keys_finish(struct pystats_keys *keys);

#endif
