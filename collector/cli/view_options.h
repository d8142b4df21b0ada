/* The VIEW options, -e --by --charge-to --file --native --top -f -o, as an argp child. Its input is
 * a zeroed struct view_options, which the parent sets in state->child_inputs. */
#ifndef CLI_VIEW_OPTIONS_H
#define CLI_VIEW_OPTIONS_H

#include <argp.h>

#include "present/format.h"

struct view_options {
    enum format_use use; /* set by the command before parsing */

    struct view view;            /* its selection is NULL without -e */
    const struct format *format; /* from -f, else from the extension of -o, else text */
    const char *path;            /* -o, or NULL */

    /* Private. */
    char set[VMT_SELECTION_LIMIT + 1];
    struct vmt_selection *selection;
};

extern const struct argp view_options_argp;
extern const struct argp view_options_set_argp;    /* only -e */
extern const struct argp view_options_output_argp; /* only --charge-to, --native, -f and -o */

/* Selects `set` unless -e was given. */
void view_options_default(struct view_options *options, const char *set);

/* A SET may name counters of another version, so parsing does not judge it. Each command must:
 * this refuses, as wrong usage, a term that is neither ours nor `is_known`. The selection may be
 * NULL, and the message starts with `lead`. */
void view_options_check(const struct vmt_selection *selection, const char *lead,
                        bool (*is_known)(const char *term, void *context), void *context);

/* An `is_known` whose context is a struct vmt_layout. */
bool view_options_is_declared(const char *term, void *layout);

/* The check for saved results. `other` may be NULL. */
void view_options_check_saved(const struct vmt_selection *selection, const char *lead,
                              const struct result *one, const struct result *other);

void view_options_release(struct view_options *options);

#endif
