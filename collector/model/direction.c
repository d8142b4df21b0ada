#include "model/direction.h"

#include <fnmatch.h>

#include "base/array.h"

/* The first glob that fits decides. Times and the type cache differ between equal
 * runs, and one opcode or pair rises whenever another is specialized into it. */
static const struct {
    const char *glob;
    enum direction direction;
} rules[] = {
    {"pair.*", DIRECTION_NONE},
    {"event.*", DIRECTION_COST},
    {"exception.*", DIRECTION_COST},
    {"rare.*", DIRECTION_COST},
    {"opcode.\\*", DIRECTION_COST},
    {"spec.*.hit", DIRECTION_GAIN},
    {"spec.*.success", DIRECTION_NONE},
    {"spec.*", DIRECTION_COST},
    {"miss.*", DIRECTION_COST},
    {"frame.inlined_py_calls", DIRECTION_NONE},
    {"frame.*", DIRECTION_COST},
    {"object.allocations*", DIRECTION_COST},
    {"object.dict_materialized_*", DIRECTION_COST},
    {"gc.*.collections", DIRECTION_COST},
    {"gc.*.visits", DIRECTION_COST},
};

enum direction direction_of(const char *counter)
{
    for (size_t i = 0; i < ARRAY_LENGTH(rules); i++) {
        if (fnmatch(rules[i].glob, counter, 0) == 0)
            return rules[i].direction;
    }
    return DIRECTION_NONE;
}
