/* The interpreter files of a run: what each is asked for, and what it turns out to give. */
#ifndef SOURCES_COUNTS_INTERPRETERS_H
#define SOURCES_COUNTS_INTERPRETERS_H

#include "sources/counts/plan.h"
#include "target/binaries.h"

struct interpreter_file {
    const struct binary *binary;
    struct request request;
    bool used;                  /* a target has run it */
    struct vmt_wants served;    /* by all of its processes so far */
    struct strings unavailable; /* with those wants */
    bool unavailable_is_known;
    struct strings pythons; /* for the agent: "VERSION PATH" of each that it has run in */
};

/* Start from {options}. */
struct interpreters {
    const struct decode_options *options;
    struct interpreter_file files[BINARIES_LIMIT + 1]; /* by the binary's number */
};

/* Finds or adds. */
struct interpreter_file *interpreters_get(struct interpreters *interpreters,
                                          const struct binary *binary);

void interpreter_note_block(struct interpreter_file *file, const struct snapshot *snapshot);

/* Names those that were used, and the counters that they cannot give. */
void interpreters_describe(struct interpreters *interpreters, struct result *result);

/* Describes one for the last time, and forgets it. */
void interpreters_remove(struct interpreters *interpreters, const struct binary *binary,
                         struct result *result);

void interpreters_clear(struct interpreters *interpreters);

#endif
