/* How the agent gets into a COMMAND and its descendants: its folder goes on PYTHONPATH. */
#ifndef AGENT_ENVIRONMENT_H
#define AGENT_ENVIRONMENT_H

/* In the process that is about to become COMMAND. */
void environment_add_agent(void);

#endif
