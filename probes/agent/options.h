/* What the interpreter was started with. Nothing here raises. */
#ifndef AGENT_OPTIONS_H
#define AGENT_OPTIONS_H

/* Tells the runtime which file CPython is in. It is the one step that makes a system call, so it
 * belongs at load, before a sandbox can forbid that. */
void options_describe_program(void);

/* Tells the runtime the version and the script, unless that has been done. */
void options_describe_process(void);
void options_forget_process(void);

/* Obeys -X vmtally and VMTALLY, once. Returns -1 after reporting wrong usage. */
int options_start_counting(void);

#endif
