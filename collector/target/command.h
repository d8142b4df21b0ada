/* COMMAND: forked before we hold anything that it should not inherit, and held
 * until the probes are in place. Functions report their own failures. */
#ifndef TARGET_COMMAND_H
#define TARGET_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

struct command {
    char *const *words;
    pid_t pid; /* 0 if there is none */
    int gate;
    bool released;
    bool refused; /* it could not be run; its status says why, as a shell's would */
};

int command_hold(struct command *command, char *const *words, bool with_agent);
int command_release(struct command *command);

/* Waits for it, first ending it if it is still held. Returns its status as a shell would. */
int command_wait(struct command *command);

#endif
