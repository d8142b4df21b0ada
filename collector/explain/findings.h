/* What is slow in a result, and why: each cause with the user's own line and a measured share. */
#ifndef EXPLAIN_FINDINGS_H
#define EXPLAIN_FINDINGS_H

#include "explain/finding.h"

/* What a run should count, and by which keys, for all that can be found. Free the SET.
 * scripts/bench reads the keys from here. */
char *findings_set(bool is_deep);
#define FINDINGS_KEYS (BY_THREAD | BY_STACK | BY_DETAIL)

/* `charge_to` has the globs of the user's files, if the usual guess will not do. */
void findings_make(const struct result *result, const struct strings *charge_to,
                   struct findings *findings);
void findings_release(struct findings *findings);

/* Whether the notes say in terms of findings what this warning of the result does. */
bool findings_replace_warning(const struct problem *problem);

#endif
