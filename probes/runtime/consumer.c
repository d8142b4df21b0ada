#include "Python.h"
#include "pycore_pystate.h"

#include "consumer.h"
#include "sync.h"
#include "wants.h"

static Consumer *consumers;

// The static functions need the lock.
static void
add_process(const Consumer *consumer, Totals *totals, int sign)
{
    if (consumer->on && _PyVmtally_block != NULL) {
        _PyVmtally_AddTallies(totals, sign,
                              consumer->wants & VMT_WANT(OPCODES));
    }
}

static void
publish_wants(void)
{
    uint32_t wants = 0;
    bool in_region = false;
    for (Consumer *c = consumers; c != NULL; c = c->next) {
        wants |= c->on ? c->wants : 0;
        in_region |= c->on && c->marks_region;
    }
    _PyVmtally_SetApiWants(wants, in_region);
}

static void
switch_off(Consumer *consumer)
{
    add_process(consumer, consumer->sum, 1);
    consumer->on = false;
    publish_wants();
}

static size_t
size_in_use(const Consumer *consumer)
{
    return consumer->wants & VMT_WANT(OPCODES) ? sizeof(Totals)
                                               : offsetof(Totals, pairs);
}

static void
clear(Consumer *consumer)
{
    if (consumer->sum != NULL) {
        memset(consumer->sum, 0, size_in_use(consumer));
        add_process(consumer, consumer->sum, -1);
    }
}

int
_PyVmtally_Start(Consumer *consumer, uint32_t wants)
{
    _PyVmtally_Lock();
    if (consumer->sum == NULL &&
        (consumer->sum = calloc(1, sizeof(Totals))) != NULL) {
        consumer->next = consumers;
        consumers = consumer;
    }
    if (consumer->sum != NULL && !consumer->on) {
        consumer->wants = wants;
        consumer->on = true;
        add_process(consumer, consumer->sum, -1);
        publish_wants();
    }
    _PyVmtally_Unlock();

    PyThreadState *tstate = _PyThreadState_GET();
    _PyVmtally_Sync(tstate);
    if (consumer->on && (VMTALLY_THREAD(tstate)->tally != 0 ||
                         _PyInterpreterState_GetFinalizing(tstate->interp))) {
        return 0;
    }
    _PyVmtally_Stop(consumer);
    return -1;
}

void
_PyVmtally_Stop(Consumer *consumer)
{
    _PyVmtally_Lock();
    switch_off(consumer);
    _PyVmtally_Unlock();
    _PyVmtally_Sync(_PyThreadState_GET());
}

void
_PyVmtally_Clear(Consumer *consumer)
{
    _PyVmtally_Lock();
    clear(consumer);
    _PyVmtally_Unlock();
}

void
_PyVmtally_FreeConsumer(Consumer *consumer)
{
    _PyVmtally_Lock();
    for (Consumer **link = &consumers; *link != NULL; link = &(*link)->next) {
        if (*link == consumer) {
            *link = consumer->next;
            publish_wants();
            break;
        }
    }
    free(consumer->sum);
    consumer->sum = NULL;
    consumer->on = false;
    _PyVmtally_Unlock();
}

Totals *
_PyVmtally_Read(Consumer *consumer, bool take)
{
    Totals *reading = calloc(1, sizeof(Totals));
    _PyVmtally_Lock();
    if (reading != NULL && consumer->sum != NULL) {
        size_t size = size_in_use(consumer);
        memcpy(reading, consumer->sum, size);
        add_process(consumer, reading, 1);
        if (take) {
            // Not clear(): other interpreters have gone on counting.
            _PyVmtally_AddCounts(consumer->sum, reading, size, -1);
        }
    }
    _PyVmtally_Unlock();
    return reading;
}

void
_PyVmtally_RenewConsumers(void)
{
    for (Consumer *c = consumers; c != NULL; c = c->next) {
        clear(c);
    }
}

void
_PyVmtally_StopConsumers(void)
{
    _PyVmtally_Lock();
    for (Consumer *c = consumers; c != NULL; c = c->next) {
        switch_off(c);
    }
    _PyVmtally_Unlock();
}
