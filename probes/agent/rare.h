/* The rare events, through watchers and through the setters of __class__ and __bases__. */
#ifndef AGENT_RARE_H
#define AGENT_RARE_H

#include "agent/state.h"

/* Puts the hooks in, or takes them out. False if one could not be put in. */
bool rare_watch(struct interp *interp, bool on);

#endif
