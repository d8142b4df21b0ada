/* The agent knows every counter by name, as the collector does, and serves only some. */
#ifndef AGENT_CPYTHON_TABLES_H
#define AGENT_CPYTHON_TABLES_H

#include_next <cpython_tables.h> /* the generated one */

#undef VMT_PYTHON_VERSION
#define VMT_PYTHON_VERSION "" /* it depends on the process */

#undef VMT_SERVES
#define VMT_SERVES(want)                                                                           \
    ((VMT_WANTS_EVENTS | VMT_WANT(EXCEPTION_ORIGIN) | VMT_WANT(RARE) | VMT_WANT(GC) |              \
      VMT_WANT(ALLOCS) | VMT_WANT(NEW_OBJECTS) | VMT_WANT(IMPORTS) | VMT_WANT(CLASSES) |           \
      VMT_WANT(REGION_COUNTS) | VMT_WANT(REGION_NAMES) | VMT_WANT(LIGHT) | VMT_WANT(MEMORY) |      \
      VMT_WANTS_MODES) >>                                                                          \
         (want) &                                                                                  \
     1)

/* Nothing tells an extension of the first five, and only 3.13 and later of new objects. */
#define VMT_IS(name, other) (__builtin_strcmp(name, other) == 0)
#define VMT_ALSO_NEEDS(name)                                                                       \
    (VMT_IS(name, "visits") || VMT_IS(name, "statements") ||                                       \
             VMT_IS(name, "set_eval_frame_func") || VMT_IS(name, "watched_dict_modification") ||   \
             VMT_IS(name, "watched_globals_modification")                                          \
         ? VMT_WANT_BIT_OBJECTS                                                                    \
     : VMT_IS(name, "objects") ? VMT_WANT_BIT_NEW_OBJECTS                                          \
                               : VMT_NO_WANT)

#endif
