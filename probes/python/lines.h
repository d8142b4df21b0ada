// From an instruction to its line, in a time that does not grow with the code.
// It takes no lock of CPython's.
#ifndef VMTALLY_PYTHON_LINES_H
#define VMTALLY_PYTHON_LINES_H

// What has been decoded so far, for one writer. It starts as NULL.
struct _vmtally_lines;

// The line of the code unit with this index, or 0 if it has none. `kept` may
// be NULL.
extern int vmt_line_of(struct _vmtally_lines **kept, PyCodeObject *code,
                       int index);
extern void vmt_lines_forget(struct _vmtally_lines **kept);

#endif
