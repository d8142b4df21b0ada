/* The doctor's checks. Each tries the very thing that vmtally needs. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include <sys/types.h>

#include "doctor/diagnosis.h"

/* machine.c */
struct diagnosis check_kernel(void);
struct diagnosis check_btf(void);
struct diagnosis check_proc(void);
struct diagnosis check_privileges(void);
struct diagnosis check_lockdown(void);
struct diagnosis check_uprobes(void);
struct diagnosis check_programs(void);
struct diagnosis check_discovery(void);

/* interpreters.c */
struct diagnosis check_bundled(void);
struct diagnosis check_agent(void);
struct diagnosis check_trial(void);
struct diagnosis check_target(pid_t pid);

#endif
