/* Shorter paths, for the formats that have no tooltip to keep the whole one in. */
#ifndef PRESENT_TABLES_PATHS_H
#define PRESENT_TABLES_PATHS_H

#include "present/document.h"

/* A library's file loses the folders above its package, as in ".../django/db/utils.py", and a
 * file under the current folder becomes relative. Two files never get the same name. */
void paths_shorten(struct document *document);

#endif
