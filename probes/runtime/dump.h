// The files that the VM itself writes.
#ifndef VMTALLY_VM_DUMP_H
#define VMTALLY_VM_DUMP_H

typedef void _PyVmtally_Printer(FILE *out, void *context);

// $VMTALLY_DIR, or NULL.
extern const char *_PyVmtally_DumpFolder(void);

typedef struct {
    char name[64]; // empty if there is no file
} DumpFile;

// Prints into a new file with a random name. On failure it sets errno and
// leaves no file behind.
extern int _PyVmtally_Dump(const char *folder, const char *suffix,
                           _PyVmtally_Printer *print, void *context,
                           DumpFile *file);
extern void _PyVmtally_RemoveDump(const char *folder, DumpFile *file);

#endif
