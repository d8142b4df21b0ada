/* The text format, for documents that are neither results nor comparisons. */
#ifndef FORMAT_TEXT_H
#define FORMAT_TEXT_H

#include "present/formats/tables.h"

extern const struct table_style text_style;

#endif
