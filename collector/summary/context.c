#include "summary/context.h"

void summary_amount(const struct summary *summary, const char *counter, uint64_t amount)
{
    if (result_is_estimate(summary->result, counter))
        document_estimate(summary->document, "", amount, kind_unit(counter) == UNIT_NANOSECONDS);
    else if (kind_unit(counter) == UNIT_NANOSECONDS)
        document_time(summary->document, amount);
    else
        document_count(summary->document, amount);
}

void summary_total(const struct summary *summary, const char *format, ...)
{
    char name[2 * VMT_NAME_LIMIT];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof(name), format, arguments);
    va_end(arguments);

    uint64_t total = result_total(summary->result, name);
    if (total || coverage_has(summary->coverage, name))
        summary_amount(summary, name, total);
    else
        document_unknown(summary->document);
}
