/* Giving the rows of two runs the same keys where they mean the same code. */
#ifndef COMPARE_MATCHING_H
#define COMPARE_MATCHING_H

#include "compare/change.h"
#include "model/view.h"

/* The keys to compare by: those of the view that both sides have. If the view names
 * none, all that they share, less pids, threads, stacks and lines, which change for no reason. */
unsigned matching_keys(const struct view *view, const struct result *base,
                       const struct result *head);

/* Makes the two sides of a comparison: through the view, with rows by `by` only and
 * the prefixes stripped. A function loses its first line, and the base's lines move
 * as far as their function has. A thread loses its tid, and the frames of a stack their
 * lines unless `by` has those too. With a `file` in the view, the totals are those of
 * the matching rows. The caller frees both sides. */
void matching_apply(const struct view *view, unsigned by, const struct strings *prefixes,
                    const struct result *const inputs[SIDES], struct result *sides[SIDES]);

#endif
