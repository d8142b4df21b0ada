/* The files that the process itself writes. */
#ifndef RUNTIME_DUMP_H
#define RUNTIME_DUMP_H

#include <stdio.h>

typedef void vmt_printer(FILE *out, void *context);

/* $VMTALLY_DIR, or NULL. */
const char *vmt_dump_folder(void);

struct vmt_dump_file {
    char name[64]; /* empty if there is no file */
};

/* Prints into a new file with a random name. On failure it sets errno and
 * leaves no file behind. */
int vmt_dump(const char *folder, const char *suffix, vmt_printer *print, void *context,
             struct vmt_dump_file *file);
void vmt_dump_remove(const char *folder, struct vmt_dump_file *file);

#endif
