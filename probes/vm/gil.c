// All counting happens with the GIL held: a wait when it has ended, and a hold
// just before it does. These are wall-clock times.
#include "Python.h"
#include "pycore_time.h"

#include "runtime/thread_pools.h"
#include "vm/gil.h"
#include "vm/hits.h"

#define HOLD_STEP_NS 1000000
#define NAME_EVERY 1024 // holds; more often at first

PyTime_t
_PyVmtally_Now(void)
{
    PyTime_t now;
    (void)PyTime_MonotonicRaw(&now);
    return now;
}

static bool
names_holders(PyThreadState *tstate)
{
    return VMTALLY_WANTED(tstate, BY_DETAIL) || vmt_raised(VMT_PROBE_GIL_WAIT);
}

// Of the latest holds, the thread that had the most time since then.
static const char *
longest_holder(const struct _vmtally_interp *state, PyTime_t since)
{
    const struct _vmtally_hold *holds = state->holds, *longest = NULL;
    PyTime_t most = 0;
    for (const struct _vmtally_hold *one = holds; one < holds + VMTALLY_HOLDS;
         one++) {
        PyTime_t sum = 0;
        for (int i = 0; one->ended > since && i < VMTALLY_HOLDS; i++) {
            if (holds[i].thread == one->thread && holds[i].ended > since) {
                sum += holds[i].ended - Py_MAX(holds[i].began, since);
            }
        }
        if (sum > most) {
            most = sum;
            longest = one;
        }
    }
    // A hold is noted just before it ends, so a very short wait can miss it.
    return (longest ? longest : &holds[state->newest_hold])->name;
}

static void
count_wait(PyThreadState *tstate, PyTime_t since, PyTime_t now)
{
    Hit hit = _PyVmtally_HitHere(tstate);
    if (names_holders(tstate)) {
        hit.label = longest_holder(&tstate->interp->vmtally, since);
        hit.label = hit.label[0] ? hit.label : NULL;
        hit.label_varies = true;
    }
    hit.number = now - since;
    if (VMTALLY_WANTED(tstate, GIL)) {
        _PyVmtally_Count(&hit, VMT_SLOT(gil.waits));
        _PyVmtally_Add(&hit, VMT_SLOT(gil.wait_ns), hit.number);
        _PyVmtally_Count(&hit, VMT_SLOT(gil.waits_under_10us) +
                                   vmt_bucket_of(hit.number));
    }
    vmt_hit_fire(&hit, VMT_PROBE_GIL_WAIT);
}

void
_PyVmtally_HasGIL(PyThreadState *tstate, PyTime_t since)
{
    struct _vmtally_gil_user *user = &VMTALLY_THREAD(tstate)->gil;
    PyTime_t watched = tstate->interp->vmtally.gil_watched;
    since = user->yielded > watched ? user->yielded : since;
    user->yielded = 0;
    user->began = user->counted = _PyVmtally_Now();
    if (since != 0) {
        count_wait(tstate, Py_MAX(since, watched), user->began);
    }
}

static const char *
name_of(PyThreadState *tstate)
{
    struct _vmtally_gil_user *user = &VMTALLY_THREAD(tstate)->gil;
    uint32_t holds = user->holds++;
    if ((holds & (holds - 1)) == 0 || holds % NAME_EVERY == 0) {
        char buffer[VMTALLY_NAME_SIZE];
        struct vmt_text_buffer text = VMT_TEXT(buffer);
        vmt_host_add_thread_name(&(Hit){.tstate = tstate}, &text);
        if (text.length == 0 && user->name[0] == '\0') {
            text.length = snprintf(buffer, sizeof(buffer), "thread %lu",
                                   tstate->native_thread_id);
        }
        vmt_pool_name(&text);
        if (text.length != 0) {
            memcpy(user->name, vmt_text_end(&text), sizeof(buffer));
        }
    }
    return user->name;
}

// For the counters of a holder, whose detail is its own name.
static Hit
hit_of_holder(PyThreadState *tstate)
{
    Hit hit = _PyVmtally_HitHere(tstate);
    hit.label = names_holders(tstate) ? name_of(tstate) : NULL;
    hit.label_varies = true;
    return hit;
}

static void
count_hold(const Hit *hit, PyTime_t now)
{
    struct _vmtally_gil_user *user = &VMTALLY_THREAD(hit->tstate)->gil;
    PyTime_t since =
        Py_MAX(user->counted, hit->tstate->interp->vmtally.gil_watched);
    if (user->counted != 0 && VMTALLY_WANTED(hit->tstate, GIL)) {
        _PyVmtally_Add(hit, VMT_SLOT(gil.hold_ns), now - since);
    }
    user->counted = now;
}

void
_PyVmtally_KeepsGIL(PyThreadState *tstate)
{
    PyTime_t now = _PyVmtally_Now();
    if (now - VMTALLY_THREAD(tstate)->gil.counted >= HOLD_STEP_NS) {
        Hit hit = hit_of_holder(tstate);
        count_hold(&hit, now);
    }
}

void
_PyVmtally_DropsGIL(PyThreadState *tstate)
{
    struct _vmtally_interp *state = &tstate->interp->vmtally;
    struct _vmtally_gil_user *user = &VMTALLY_THREAD(tstate)->gil;
    Hit hit = hit_of_holder(tstate);
    count_hold(&hit, _PyVmtally_Now());
    if (hit.label != NULL) {
        state->newest_hold = (state->newest_hold + 1) % VMTALLY_HOLDS;
        struct _vmtally_hold *hold = &state->holds[state->newest_hold];
        hold->began = user->began;
        hold->ended = user->counted;
        hold->thread = tstate->id;
        memcpy(hold->name, user->name, sizeof(hold->name));
    }
    user->counted = 0;
}

void
_PyVmtally_YieldsGIL(PyThreadState *tstate)
{
    if (VMTALLY_WANTED(tstate, GIL)) {
        Hit hit = hit_of_holder(tstate);
        _PyVmtally_Count(&hit, VMT_SLOT(gil.forced_switches));
    }
    VMTALLY_THREAD(tstate)->gil.yielded = _PyVmtally_Now();
}

void
_PyVmtally_RestartGIL(PyThreadState *tstate,
                      const struct vmt_interpreter *before, bool is_new)
{
    struct _vmtally_interp *state = &tstate->interp->vmtally;
    bool was_on =
        VMT_WANTED(&before->counting, GIL) || before->seen[VMT_PROBE_GIL_WAIT];
    if (!_PyVmtally_on.gil || (was_on && !is_new)) {
        return;
    }
    state->gil_watched = _PyVmtally_Now();
    VMTALLY_THREAD(tstate)->gil.began = VMTALLY_THREAD(tstate)->gil.counted =
        state->gil_watched;
}
