/* Finds the Pythons among the targets that ran without the agent, from the news of mappings. */
#ifndef AGENT_MISSED_H
#define AGENT_MISSED_H

#include <stdbool.h>

#include "agent/survey.h"
#include "base/gap.h"
#include "news_record.h"

/* A warning that names the interpreter and the remedy. `launched` as below. */
#define MISSED_WORDS_SIZE (PATH_MAX + 512)
const char *missed_words(const struct python *python, bool launched, char why[MISSED_WORDS_SIZE]);

struct missed;

/* `launched` if the agent's folder is on the targets' PYTHONPATH. NULL without memory. */
struct missed *missed_new(bool launched, gap_visitor *visit, void *context);
void missed_free(struct missed *missed);

/* For the mapping of the agent, or of a file without probes. Returns whether the file is a Python
 * that can take the agent. */
bool missed_note(struct missed *missed, const struct news_record *record, const char *path);

/* Tells of those that have ended, or have had time enough; with `last`, of all. */
void missed_report(struct missed *missed, bool last);

#endif
