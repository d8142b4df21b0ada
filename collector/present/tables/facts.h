/* What a document says of a result before its tables. */
#ifndef PRESENT_TABLES_FACTS_H
#define PRESENT_TABLES_FACTS_H

#include "present/document.h"

/* The command, the time, the selection and the like, each fact's name after `prefix`. */
void facts_add(struct document *document, const struct result *result, const char *prefix);

/* The first few of those. */
void facts_add_brief(struct document *document, const struct result *result, const char *prefix);

/* Says why some groups are in no table by function, line or detail. */
void facts_add_placeless(struct document *document, const struct result *result);

#endif
