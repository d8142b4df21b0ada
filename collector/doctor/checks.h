/* The doctor's checks. Each tries the very thing that vmtally needs. */
#ifndef DOCTOR_CHECKS_H
#define DOCTOR_CHECKS_H

#include <sys/types.h>

#include "doctor/finding.h"

/* machine.c */
struct finding check_kernel(void);
struct finding check_btf(void);
struct finding check_proc(void);
struct finding check_privileges(void);
struct finding check_lockdown(void);
struct finding check_uprobes(void);
struct finding check_programs(void);
struct finding check_discovery(void);

/* interpreters.c */
struct finding check_bundled(void);
struct finding check_agent(void);
struct finding check_trial(void);
struct finding check_target(pid_t pid);

#endif
