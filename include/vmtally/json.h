/* The parts of a result's JSON that both a collector and a process that counts itself write. */
#ifndef VMTALLY_JSON_H
#define VMTALLY_JSON_H

#include <stdio.h>
#include <time.h>

#include "problems.h"
#include "window.h"

/* A string, with its quotes; and the start of a string, without them. Any bytes will do. */
void text_put_json(FILE *out, const char *text);
void text_put_json_part(FILE *out, const char *text, size_t length);

void json_put_interpreter(FILE *out, const char *path, const char *version, const char *build_id);
void json_put_problem(FILE *out, enum problem_code code, const char *text);

/* These write members, each after the separator. `started` is 0 if it is not known. */
void json_put_times(FILE *out, const char *separator, time_t started, uint64_t nanoseconds);
void json_put_windows(FILE *out, const char *separator, const struct vmt_window *windows,
                      size_t count);

#endif
