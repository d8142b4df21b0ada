/* Objects lose their inline values at one line, and miss at others. This joins the two by the name
 * of the class. The detail of a loss is as in "Square.colour", and that of a miss as in
 * "LOAD_ATTR_WITH_HINT Square". */
#ifndef EXPLAIN_CLASSES_H
#define EXPLAIN_CLASSES_H

#include "base/interner.h"

struct class_counts {
    uint64_t misses;

    /* The first row with the highest count, by the index that it was added with. */
    struct class_row {
        size_t index;
        uint64_t count;
    } most_misses, most_losses;
};

/* All zeros is empty. */
struct classes {
    struct interner names;
    struct class_counts *items; /* by the number of the name */
};

void classes_release(struct classes *classes);

/* NULL if the detail of the miss names no class. */
const char *classes_name_in_miss(const char *detail);

void classes_add_miss(struct classes *classes, const char *name, struct class_row row);
void classes_add_loss(struct classes *classes, const char *detail, struct class_row row);

/* These give zeros for a class that was never added. */
struct class_counts classes_named(const struct classes *classes, const char *name);
struct class_counts classes_of_loss(const struct classes *classes, const char *detail);

#endif
