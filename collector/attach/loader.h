/* What loading any of our BPF objects needs. */
#ifndef ATTACH_LOADER_H
#define ATTACH_LOADER_H

#include <stdbool.h>

/* Silences libbpf, unless `verbose`. */
void loader_set_log(bool verbose);

/* Reports why an object could not be loaded or attached, with the remedy. Returns `error`. */
int loader_explain(int error);

#endif
