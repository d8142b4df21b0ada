/* A collector may ask many threads to run the script that loads the agent. */
#ifndef AGENT_SCRIPT_H
#define AGENT_SCRIPT_H

/* For a thread that has come to the script's end. It calls `start`, and then withdraws the other
 * threads' requests. One that wakes meanwhile runs the script too, so it cannot get ahead of the
 * agent, and gives no events while it does. */
void script_finish(void (*start)(void));

#endif
